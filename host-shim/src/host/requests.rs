//! One host, and what it does for each message from its runtime or a viewer.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;

use super::boundary::Boundary;
use super::connection::Incoming;
use super::link::{Replier, RuntimeLink};
use super::listener::HostListener;
use super::lookout::Lookout;
use super::processes::WorkerProcesses;
use super::relay::Relay;
use super::terminal::WorkerTerminal;
use super::text::Text;
use super::viewer::AttachedViewer;

use crate::protocol::viewing::ViewerEnd;
use crate::protocol::{
    Act, Ask, Attached, Attachment, Event, Exit, Reach, Refused, Reply, Request, Start, Status,
    VERSION, Welcome,
};

use crate::screen::Screen;
use crate::sys::identity::Mark;
use crate::sys::pty::Pty;

pub(super) struct Host {
    pub relay: Relay,
    pub processes: WorkerProcesses,
    pub boundary: Boundary,
    /// Set once a request has asked the host to end.
    pub closing: Option<Replier>,
    /// How the program has ended. Nobody is told while a viewer is awaited.
    pub ended: Option<Exit>,
    pid: u32,
    /// The epochs that an act must name. Each new link changes them.
    attachment: Attachment,
    link: Option<RuntimeLink>,
}

impl Host {
    /// Starts the program, and gives its end too. It fails only if the program has not run.
    pub async fn start(
        start: Start,
        mark: Mark,
        reach: Reach,
    ) -> io::Result<(Self, impl Future<Output = Option<Exit>>)> {
        Mark::check_settable()?;
        if reach == Reach::Tree {
            // A descendant that sheds its own mark, as root can, then still has a marked ancestor.
            mark.take()?;
        }
        let pty = Pty::open(start.size, start.caller.pixels)?;
        let mut processes = WorkerProcesses::new(reach);
        let launch = (start.program, start.policy, start.private);
        let boundary = Boundary::new(
            launch,
            start.caller.limits,
            pty.path.clone(),
            mark,
            processes.tree.clone(),
        )
        .await?;
        let mut command = boundary.program(start.agent.as_ref().map_or(&[], |it| &it.variables))?;
        pty.connect(&mut command.command)?;
        let (pid, ended) = processes.tree.spawn(command).await?;
        boundary.note_program(pid);
        processes.keep_going(pid);
        let lookout = start.agent.map(|agent| Lookout::new(agent.cues));
        let mut screen = Screen::new(start.size, start.scrollback);
        screen.set_pixels(start.caller.pixels);
        let relay = Relay::new(WorkerTerminal::new(pty, screen), start.await_viewer, lookout);
        let attachment = Attachment {
            attachment_ref: Arc::default(),
            attachment_epoch: 0,
            carrier_epoch: mint("ce"),
            pty_epoch: mint("pe"),
        };
        Ok((
            Self {
                relay,
                processes,
                boundary,
                closing: None,
                ended: None,
                pid,
                attachment,
                link: None,
            },
            ended,
        ))
    }

    /// Handles a message from the connection with this number.
    pub async fn on_message(&mut self, from: u64, message: Incoming, listener: &mut HostListener) {
        // A runtime that has been replaced is no longer listened to.
        let link = self.link.as_mut().filter(|link| link.connection == from);
        match (message, link) {
            (Incoming::Runtime(events, welcome), _) => {
                drop(welcome.send(Welcome::Attached(self.attach(from, events))));
            }
            (Incoming::Request(request), Some(_)) => self.on_request(request, listener).await,
            (Incoming::StatusWritten, Some(link)) => link.pacer.note_written(),
            (Incoming::Request(_) | Incoming::StatusWritten, None) => {}
            (Incoming::Viewer(options, descriptors, state), _) => {
                self.relay.add_viewer(AttachedViewer::new(from, options, *descriptors, state));
            }
            (Incoming::ViewerAsk(ask), _) => self.relay.on_viewer_ask(from, ask),
            (Incoming::Look(seen, show), _) => self.relay.watchers.add(seen, show),
            (Incoming::Gone, Some(_)) => self.unlink(),
            (Incoming::Gone, None) => self.relay.dismiss(from, ViewerEnd::Detached),
        }
    }

    pub async fn on_exit(&mut self, exit: Exit) {
        self.ended = Some(exit);
        self.close_boundary().await;
    }

    /// Tells of the program's end, once that is due.
    pub fn tell_exit(&mut self) {
        if let Some(exit) = self.ended.filter(|_| self.relay.may_end()) {
            self.relay.on_exit(exit);
            self.tell(Event::Exited(exit));
        }
    }

    /// Whether the program has ended, and left confined processes behind.
    pub fn has_stragglers(&self) -> bool {
        self.ended.is_some() && self.boundary.is_enclosed()
    }

    /// Takes the enclosure down, if no process is left in it.
    pub async fn close_boundary(&mut self) {
        if self.has_stragglers() && self.processes.tree.is_empty().await {
            self.boundary.close().await;
            self.tell_wanted();
            self.tell(Event::Changed(self.status()));
        }
    }

    pub fn tell_wanted(&self) {
        self.tell(Event::Wanted(self.boundary.wanted()));
    }

    pub fn needs_clock(&self) -> bool {
        self.relay.needs_clock() || self.link.as_ref().is_some_and(|link| link.pacer.needs_clock())
    }

    pub fn on_tick(&mut self) {
        self.relay.on_tick(|group| self.processes.tree.is_busy(group));
        if self.relay.suspension.on_tick(&self.relay.terminal.pty, self.pid as i32) {
            self.processes.resume(self.pid);
        }
    }

    /// Tells the runtime and the viewers whatever the last step has changed for them.
    pub fn publish(&mut self) {
        let has_changed = self.relay.attention.take_change();
        if let Some(link) = &mut self.link {
            if has_changed {
                link.pacer.note_change();
            }
            self.relay.lookout.iter().for_each(|it| link.pacer.note_cues(it.shown));
            // The status is read as it is queued, so it agrees with all that was queued before.
            if link.pacer.take_due() {
                self.tell(Event::Changed(self.status()));
            }
            if self.relay.attention.take_ring() {
                self.tell(Event::Bell(self.relay.terminal.screen.title().to_owned()));
            }
        }
        self.relay.publish();
    }

    /// Drops the runtime and the viewers, with nothing more said.
    pub fn hang_up(&mut self) {
        self.link = None;
        self.relay.drop_viewers();
    }

    fn attach(&mut self, connection: u64, events: mpsc::UnboundedSender<Event>) -> Attached {
        self.unlink();
        self.attachment.attachment_ref = mint("at");
        self.attachment.attachment_epoch += 1;
        self.link = Some(RuntimeLink::new(connection, events));
        Attached {
            version: VERSION,
            attachment: self.attachment.clone(),
            pid: self.pid,
            host_pid: std::process::id(),
            reach: self.processes.tree.reach(),
            status: self.status(),
            wanted: self.boundary.wanted(),
            search_path: self.boundary.search_path(),
        }
    }

    /// Forgets the runtime. The authority for its spans ends with it.
    fn unlink(&mut self) {
        self.relay.close_spans();
        self.link = None;
    }

    fn tell(&self, event: Event) {
        if let Some(link) = &self.link {
            link.tell(event);
        }
    }

    async fn on_request(&mut self, Request { id, ask }: Request, listener: &mut HostListener) {
        let Some(link) = &self.link else { return };
        let reply = match ask {
            Ask::Act { seq, basis, act } => match self.act(id, seq, &basis, act).await {
                Ok(()) => return,
                Err(refused) => Reply::Refused(refused),
            },
            Ask::Status => Reply::Status(self.status()),
            Ask::Screen => Reply::Screen(self.relay.terminal.sized_screen().text()),
            Ask::History => Reply::Screen(self.relay.terminal.sized_screen().history()),
            Ask::More(request) => return link.allow_more(request),
            Ask::CloseOutput(seq, stream) => return self.processes.close_output(seq, stream),
            Ask::CloseSpans => return self.relay.close_spans(),
            Ask::Listen(socket) => match listener.mend(socket.as_path()).await {
                Ok(()) => Reply::Listening,
                Err(_) => Reply::Refused(Refused::Kernel),
            },
            Ask::TurnAway(destination, why) => {
                self.boundary.gate.turn_away(&destination, why);
                self.tell_wanted();
                Reply::Decided
            }
            Ask::Protect => {
                let (intact, replier) = (self.boundary.protect(), link.replier(id));
                return self
                    .processes
                    .begin(async move { replier.send(Reply::Intact(intact.await)) });
            }
            // The next run may need its ports.
            Ask::Clear if self.has_stragglers() => {
                self.processes.tree.stop(Duration::ZERO).await;
                self.close_boundary().await;
                Reply::Cleared
            }
            Ask::Clear => return self.processes.clear(link.replier(id)),
            Ask::Close => return self.closing = Some(link.replier(id)),
        };
        self.tell(Event::Reply(id, reply));
    }

    /// Performs or begins an act, which then sends its own reply, or refuses it.
    async fn act(
        &mut self,
        id: u64,
        seq: u64,
        basis: &Attachment,
        act: Act,
    ) -> Result<(), Refused> {
        let link = self.link.as_mut().filter(|_| self.attachment == *basis);
        let link = link.ok_or(Refused::AttachmentStale)?;
        let (relay, processes, replier) = (&mut self.relay, &mut self.processes, link.replier(id));
        // What an ended program left running can still be stopped and frozen.
        let signals = matches!(act, Act::Stop { .. } | Act::Freeze | Act::Thaw);
        let lets_go = relay.is_frozen() && matches!(act, Act::Thaw);
        if relay.exit().is_some() && !lets_go && (!signals || processes.tree.is_empty().await) {
            return Err(Refused::Exited);
        }
        match act {
            Act::Resize(size) if !size.is_valid() => return Err(Refused::Degenerate),
            Act::Resize(size) => {
                link.resizes.admit(seq)?;
                relay.resize(size).map_err(|_| Refused::Kernel)?;
                link.tell(Event::Reply(id, Reply::Resized(size)));
            }
            Act::Send(_)
            | Act::Submit { .. }
            | Act::Span(_)
            | Act::Execute { .. }
            | Act::Open(..)
                if relay.is_frozen() =>
            {
                return Err(Refused::Frozen);
            }
            Act::Send(text) => relay.send(Text::plain(text.0), replier),
            Act::Submit { text, as_paste } => {
                let text = Text::to_submit(text.0, as_paste, &relay.terminal.screen);
                relay.send(text, replier);
            }
            Act::Span(viewer) => relay.open_span(viewer, replier)?,
            Act::Stop { grace_ms } => {
                relay.close_spans();
                // Grace would let a frozen program run again.
                let grace_ms = if relay.is_frozen() { 0 } else { grace_ms };
                processes.stop(Duration::from_millis(grace_ms), replier);
            }
            Act::Freeze | Act::Thaw => {
                link.freezes.admit(seq)?;
                let frozen = matches!(act, Act::Freeze);
                link.tell(Event::Frozen(frozen));
                relay.set_frozen(frozen);
                if frozen {
                    self.boundary.gate.on_freeze();
                }
                processes.set_frozen(frozen, replier);
            }
            Act::Execute { program, timeout_ms, outside } => {
                let (timeout, window) =
                    (timeout_ms.map(Duration::from_millis), link.open_window(id));
                if outside {
                    processes.execute(
                        seq,
                        self.boundary.outside(*program),
                        timeout,
                        window,
                        replier,
                    );
                } else {
                    let command = std::future::ready(self.boundary.inside(*program));
                    processes.execute(seq, command, timeout, window, replier);
                }
            }
            Act::Open(destination, pass) => {
                // A freeze that came after its attempt has taken it back, whether or not it stands.
                link.freezes.check(seq)?;
                self.boundary.gate.open(destination, pass);
                link.tell(Event::Wanted(self.boundary.wanted()));
                replier.send(Reply::Decided);
            }
        }
        Ok(())
    }

    fn status(&self) -> Status {
        let WorkerTerminal { pty, screen, .. } = &self.relay.terminal;
        Status {
            size: pty.size().unwrap_or(screen.size()),
            title: screen.title().to_owned(),
            bell: self.relay.attention.bell(),
            idle_s: self.relay.idle().as_secs(),
            frozen: self.relay.is_frozen(),
            commands: self.processes.running_commands(),
            exit: self.relay.exit(),
            enclosed: self.boundary.is_enclosed(),
            cues: self.relay.lookout.as_ref().map(|it| it.shown).unwrap_or_default(),
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.processes.tree.end_now();
    }
}

fn mint(prefix: &str) -> Arc<str> {
    format!("{prefix}_{:016x}", uuid::Uuid::new_v4().as_u64_pair().1).into()
}
