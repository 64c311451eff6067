//! What a host does for its runtime.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, mpsc};
use tokio::task::unconstrained;

use super::execute::{WINDOW, execute};
use super::span::{Meter, Source, Span};
use super::{Entrances, Host, mint};
use crate::protocol::{
    Act, Ask, Attached, Attachment, Executed, Program, Refused, Reply, Report, Request, Status,
    Stream, UNRECORDED, VERSION,
};
use crate::sys::process::worker_command;

/// The one runtime that is attached.
pub(super) struct Link {
    pub connection: u64,
    attachment: Attachment,
    /// Each request gets a bounded number of replies, so this queue is bounded by the runtime.
    reports: mpsc::UnboundedSender<Report>,
    /// The ledger's place of the latest resize, and of the latest freeze or thaw.
    latest_resize: u64,
    latest_latch: u64,
    windows: HashMap<u64, Weak<Semaphore>>,
}

impl Link {
    pub fn report(&self, report: Report) {
        let _ = self.reports.send(report);
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.windows.values().filter_map(Weak::upgrade).for_each(|window| window.close());
    }
}

/// Answers one request from a task, without keeping its link alive.
pub(super) struct Replier(u64, mpsc::WeakUnboundedSender<Report>);

impl Replier {
    pub fn send(&self, reply: Reply) {
        if let Some(reports) = self.1.upgrade() {
            let _ = reports.send(Report::Reply(self.0, reply));
        }
    }
}

impl Host {
    pub(super) fn attach(
        &mut self,
        connection: u64,
        reports: mpsc::UnboundedSender<Report>,
    ) -> Attached {
        self.unlink();
        self.pacer = Default::default();
        self.attachment.attachment_ref = mint("at");
        self.attachment.attachment_epoch += 1;
        let (attachment, windows) = (self.attachment.clone(), HashMap::new());
        self.link = Some(Link {
            connection,
            attachment,
            reports,
            latest_resize: 0,
            latest_latch: 0,
            windows,
        });
        Attached {
            version: VERSION,
            attachment: self.attachment.clone(),
            pid: self.pid,
            host_pid: std::process::id(),
            reach: self.tree.reach(),
            status: self.status(),
        }
    }

    /// Forgets the runtime. The authority for its spans ends with it.
    pub(super) fn unlink(&mut self) {
        self.close_spans(|_| true);
        self.link = None;
    }

    pub(super) fn reply(&self, request: u64, reply: Reply) {
        if let Some(link) = &self.link {
            link.report(Report::Reply(request, reply));
        }
    }

    pub(super) async fn on_request(
        &mut self,
        Request { id, ask }: Request,
        entrances: &mut Entrances,
    ) {
        let reply = match ask {
            Ask::Act { seq, basis, act } => match self.act(id, seq, &basis, act).await {
                Ok(None) => return,
                Ok(Some(reply)) => reply,
                Err(refused) => Reply::Refused(refused),
            },
            Ask::Status => Reply::Status(self.status()),
            Ask::Screen => Reply::Screen(self.sized_screen().text()),
            Ask::More(request) => {
                let window =
                    self.link.as_ref().and_then(|link| link.windows.get(&request)?.upgrade());
                if let Some(window) = window {
                    window.add_permits(1);
                }
                return;
            }
            Ask::CloseOutput(seq, stream) => {
                let command = self.commands.iter().rfind(|(running, _)| *running == seq);
                return command.into_iter().for_each(|(_, close)| _ = close.try_send(stream));
            }
            Ask::CloseSpans => return self.close_spans(|_| true),
            Ask::Listen(socket) => match entrances.mend(socket.as_path()).await {
                Ok(()) => Reply::Listening,
                Err(_) => Reply::Refused(Refused::Kernel),
            },
            Ask::Clear => return self.clear(id),
            Ask::Close => return self.closing = Some(id),
        };
        self.reply(id, reply);
    }

    /// Performs an act, or begins one that replies later.
    async fn act(
        &mut self,
        id: u64,
        seq: u64,
        basis: &Attachment,
        act: Act,
    ) -> Result<Option<Reply>, Refused> {
        let link = self.link.as_mut().filter(|link| link.attachment == *basis);
        let link = link.ok_or(Refused::AttachmentStale)?;
        let replier = Replier(id, link.reports.downgrade());
        let tree = self.tree.clone();
        let reach = tree.reach();
        let signalled = move |confirmed| Reply::Signalled { confirmed, reach };
        // What an ended program left running can still be stopped and frozen.
        let signals = matches!(act, Act::Stop { .. } | Act::Freeze | Act::Thaw);
        let lets_go = self.frozen && matches!(act, Act::Thaw);
        if self.exit.is_some() && !lets_go && (!signals || tree.is_empty().await) {
            return Err(Refused::Exited);
        }
        match act {
            Act::Resize(size) if !size.is_valid() => return Err(Refused::Degenerate),
            Act::Resize(size) => {
                overtake(&mut link.latest_resize, seq)?;
                self.resize(size).map_err(|_| Refused::Kernel)?;
                return Ok(Some(Reply::Resized(size)));
            }
            Act::Send(_) | Act::Span(_) | Act::Execute { .. } if self.frozen => {
                return Err(Refused::Frozen);
            }
            Act::Send(text) => self.open_span(id, Source::Text(text.0.into())),
            Act::Span(viewer) => {
                self.close_spans(|span| matches!(span.source, Source::Viewer(v) if v == viewer));
                let seat = self.seat(viewer).filter(|seat| seat.options.writer);
                let seat = seat.ok_or(Refused::ViewerGone)?;
                (seat.spans, seat.held_moved) = (seat.spans + 1, Instant::now());
                self.open_span(id, Source::Viewer(viewer));
            }
            Act::Stop { grace_ms } => {
                self.close_spans(|_| true);
                // Grace would let a frozen program run again.
                let grace = Duration::from_millis(if self.frozen { 0 } else { grace_ms });
                self.begin(async move { replier.send(signalled(tree.stop(grace).await)) });
            }
            Act::Freeze | Act::Thaw => {
                overtake(&mut link.latest_latch, seq)?;
                let freeze = matches!(act, Act::Freeze);
                link.report(Report::Frozen(freeze));
                self.frozen = freeze;
                self.close_spans(|_| freeze);
                self.begin(async move {
                    replier.send(signalled(if freeze {
                        tree.freeze().await
                    } else {
                        tree.thaw().await
                    }));
                });
            }
            Act::Execute { program, timeout_ms } => {
                let window = Arc::new(Semaphore::new(WINDOW));
                link.windows.retain(|_, window| window.strong_count() > 0);
                link.windows.insert(id, Arc::downgrade(&window));
                let (close, unread) = mpsc::channel(2);
                self.commands.retain(|(_, close)| !close.is_closed());
                self.commands.push((seq, close));
                let timeout = timeout_ms.map(Duration::from_millis);
                self.execute(&program, timeout, window, unread, replier);
            }
        }
        Ok(None)
    }

    /// Takes the first step of `work` now, since tasks on several threads start in any order.
    fn begin(&mut self, work: impl Future<Output = ()> + Send + 'static) {
        let mut work = Box::pin(work);
        let mut context = Context::from_waker(Waker::noop());
        if pin!(unconstrained(&mut work)).poll(&mut context).is_pending() {
            self.tasks.spawn(work);
        }
    }

    fn clear(&mut self, request: u64) {
        let Some(link) = &self.link else { return };
        let replier = Replier(request, link.reports.downgrade());
        let tree = self.tree.clone();
        self.begin(async move {
            if tree.is_empty().await {
                return replier.send(Reply::AlreadyClear);
            }
            tree.stop(Duration::ZERO).await;
            replier.send(Reply::Cleared);
        });
    }

    fn open_span(&mut self, request: u64, source: Source) {
        self.set_bell(false);
        self.spans.push(Span { request, source, meter: Meter::new() });
    }

    fn execute(
        &mut self,
        program: &Program,
        timeout: Option<Duration>,
        window: Arc<Semaphore>,
        unread: mpsc::Receiver<Stream>,
        replier: Replier,
    ) {
        let command = worker_command(program, self.mark, self.ruleset.clone());
        let tree = self.tree.clone();
        self.begin(async move {
            match async { execute(command?, timeout, tree, window, unread, &replier).await }.await {
                Ok(Some(end)) => replier.send(Reply::Executed(end)),
                // Its end could not be read, so there is nothing to claim.
                Ok(None) => {}
                Err(error) => {
                    replier.send(Reply::Executed(Executed::NotStarted(error.to_string())));
                }
            }
        });
    }

    pub(super) fn status(&mut self) -> Status {
        Status {
            size: self.pty.size().unwrap_or(self.screen.size()),
            title: self.screen.title().to_owned(),
            bell: self.bell,
            idle_s: self.last_output.elapsed().as_secs(),
            frozen: self.frozen,
            commands: self
                .commands
                .iter()
                .filter(|(_, close)| !close.is_closed())
                .map(|(seq, _)| *seq)
                .collect(),
            exit: self.exit,
        }
    }
}

/// Refuses an act that a later one of its sort has overtaken.
fn overtake(latest: &mut u64, seq: u64) -> Result<(), Refused> {
    if seq < *latest && seq != UNRECORDED {
        return Err(Refused::Superseded);
    }
    *latest = seq.max(*latest);
    Ok(())
}
