//! Turns a viewer's needs into recorded acts: waiting keys into a span, a new window into a SHAPE.

use std::io;
use std::time::Duration;

use futures_util::future::{OptionFuture, select_all};
use stepin::server::{Deed, PersonCall};
use stepin::viewer::{Viewer, ViewerAsk, ViewerState};
use stepin::{Answer, Code, Happened, Home, Refusal, Size, WorkerInfo};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, sleep_until, timeout};

use super::window_size;
use crate::cli::session::{Session, Start};

/// This many resizes go at once. Past that, one goes every `RESIZE_GAP`, at the size by then.
const RESIZE_BURST: u32 = 10;
const RESIZE_GAP: Duration = Duration::from_millis(50);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Keys that have waited this long are explained.
const EXPLAIN_AFTER: Duration = Duration::from_millis(500);
/// How long the host gets to let go, and the last span to be settled.
const LEAVING: Duration = Duration::from_secs(2);
const ENDINGS: [SignalKind; 4] =
    [SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit(), SignalKind::interrupt()];

type Asked = (Session, Result<Answer, Refusal>);

/// One act at a time, on a connection of its own.
struct Channel {
    idle: Option<Session>,
    busy: Option<JoinHandle<Asked>>,
    not_before: Instant,
    pause: Duration,
}

impl Channel {
    fn new(home: Home) -> Self {
        Self {
            idle: Some(Session::new(home, Start::IfCrashed)),
            busy: None,
            not_before: Instant::now(),
            pause: FIRST_PAUSE,
        }
    }

    fn is_ready(&self) -> bool {
        self.idle.is_some() && self.not_before <= Instant::now()
    }

    fn ask(&mut self, worker: &WorkerInfo, deed: Deed) {
        let call = PersonCall::Intervene {
            worker: worker.name.to_string(),
            generation: Some(worker.generation),
            id: None,
            deed,
        };
        let ask = |mut session: Session| {
            let answer = session.call(call);
            (session, answer)
        };
        self.busy = self.idle.take().map(|session| spawn_blocking(|| ask(session)));
    }

    /// Waits for the act to end. Gives the refusal if it had one, which also delays the next.
    async fn ended(&mut self) -> Option<Option<Refusal>> {
        let (session, answer) = OptionFuture::from(self.busy.as_mut()).await?.ok()?;
        (self.idle, self.busy) = (Some(session), None);
        let refusal =
            answer.map_or_else(Some, |answer| answer.recorded()?.refused_as.map(Refusal::from));
        match refusal {
            Some(_) => self.delay(),
            None => self.pause = FIRST_PAUSE,
        }
        Some(refusal)
    }

    fn delay(&mut self) {
        self.not_before = self.not_before.max(Instant::now() + self.pause);
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
    }
}

pub struct Broker {
    worker: WorkerInfo,
    spans: Channel,
    shapes: Channel,
    /// Whether the window has changed, or become the one that counts, since it was last sent.
    pub window_is_due: bool,
    last_sent: Option<Size>,
    /// When the resizes so far would all have gone, had each waited its gap.
    paced_until: Instant,
    window: Signal,
    endings: Vec<Signal>,
}

impl Broker {
    pub fn new(home: Home, worker: &WorkerInfo) -> io::Result<Self> {
        Ok(Self {
            worker: worker.clone(),
            spans: Channel::new(home.clone()),
            shapes: Channel::new(home),
            window_is_due: false,
            last_sent: None,
            paced_until: Instant::now(),
            window: signal(SignalKind::window_change())?,
            endings: ENDINGS.into_iter().map(signal).collect::<io::Result<_>>()?,
        })
    }

    /// Runs until the host lets go. Gives the viewer's last state, and any signal that ended it.
    pub async fn run(
        &mut self,
        mut viewer: Viewer,
        first_size: Option<Size>,
    ) -> (ViewerState, Option<u8>) {
        let (mut states, mut shown, mut was_owner) = (viewer.state(), None, None);
        // The keys that wait now: since when, and what the daemon last said against them.
        let mut waiting: Option<(u64, Instant, Option<Refusal>)> = None;
        let sized = first_size.is_some();
        let signal = loop {
            let state = states.borrow_and_update().clone();
            if state.end.is_some() {
                break None;
            }
            waiting = state.wants_span.map(|nth| {
                waiting.filter(|(same, ..)| *same == nth).unwrap_or((nth, Instant::now(), None))
            });
            if waiting.is_none() {
                self.spans.pause = FIRST_PAUSE;
            } else if !state.frozen && self.spans.is_ready() {
                self.spans.ask(&self.worker, Deed::Span(viewer.number()));
            }
            let owns = state.owns_size.is_some();
            self.window_is_due |= sized && was_owner.replace(owns) == Some(false) && owns;
            self.fit_window(state.owns_size);

            let overdue = waiting.as_ref().filter(|(_, since, _)| since.elapsed() >= EXPLAIN_AFTER);
            let blocked = match overdue {
                _ if state.frozen => Some("it is frozen until `stepin thaw`".into()),
                Some((_, _, refusal)) => Some(explain(refusal.as_ref())),
                None => state.unread.then(|| "the program is not reading".into()),
            };
            let notice = blocked.map(|why| format!("stepin: input blocked: {why} (keys are held)"));
            if notice != shown {
                viewer.ask(ViewerAsk::Notice(notice.clone())).await;
                shown = notice;
            }

            let timers = [
                Some(self.spans.not_before),
                Some(self.shapes.not_before),
                waiting.as_ref().map(|w| w.1 + EXPLAIN_AFTER),
            ];
            let timer = timers.into_iter().flatten().filter(|at| *at > Instant::now()).min();
            let timer = timer.or_else(|| self.has_work(&state).then(Instant::now));
            tokio::select! {
                changed = states.changed() => if changed.is_err() { break None },
                Some(refusal) = self.spans.ended() => {
                    if let Some((nth, _, said)) = &mut waiting && states.borrow().wants_span == Some(*nth) {
                        // The host never opened it, whatever the answer was.
                        self.spans.delay();
                        *said = refusal;
                    }
                }
                Some(refusal) = self.shapes.ended() => {
                    // Only a resize that provably did not happen is asked for again.
                    self.window_is_due |= refusal.is_some_and(|refusal| refusal.retryable && refusal.happened == Happened::Nothing);
                }
                _ = self.window.recv() => if let Some(size) = window_size() {
                    self.window_is_due = true;
                    viewer.ask(ViewerAsk::Resized(size)).await;
                },
                (_, nth, _) = select_all(self.endings.iter_mut().map(|ending| Box::pin(ending.recv()))) => {
                    break Some(ENDINGS[nth].as_raw_value() as u8);
                }
                Some(()) = OptionFuture::from(timer.map(sleep_until)) => {}
            }
        };
        viewer.ask(ViewerAsk::Detach).await;
        let _ = timeout(LEAVING, async {
            let _ = states.wait_for(|state| state.end.is_some()).await;
            self.spans.ended().await
        })
        .await;
        (states.borrow().clone(), signal)
    }

    /// Whether a timer ran out between being looked at and being waited for.
    fn has_work(&self, state: &ViewerState) -> bool {
        state.wants_span.is_some() && !state.frozen && self.spans.is_ready()
            || self.window_is_due && state.owns_size.is_some() && self.shapes.is_ready()
    }

    fn fit_window(&mut self, terminal: Option<Size>) {
        let Some(terminal) = terminal.filter(|_| self.window_is_due && self.shapes.is_ready())
        else {
            return;
        };
        self.window_is_due = false;
        // The host's word on its size may be older than the last one sent.
        if let Some(size) = window_size()
            .filter(|size| *size != terminal || self.last_sent.is_some_and(|sent| sent != *size))
        {
            self.shapes.ask(&self.worker, Deed::Shape(size));
            self.last_sent = Some(size);
            self.paced_until = self.paced_until.max(Instant::now()) + RESIZE_GAP;
            self.shapes.not_before = self
                .paced_until
                .checked_sub(RESIZE_GAP * (RESIZE_BURST - 1))
                .unwrap_or(self.paced_until);
        }
    }
}

fn explain(refusal: Option<&Refusal>) -> String {
    match refusal {
        None => "the daemon has not answered yet".into(),
        Some(refusal) if refusal.code == Code::DaemonUnavailable => {
            "no daemon; `stepin ls` starts it".into()
        }
        Some(refusal) => format!("{}: {}", refusal.code, stepin::escape(&refusal.message)),
    }
}
