//! Opens a span for keys that wait, and tells the person why if they go on waiting.

use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use super::retry::{Backoff, refusal_of};
use crate::requests::OpenSpan;
use crate::viewer::{Viewer, ViewerAsk, ViewerState};
use crate::{Calls, Person};
use crate::{Code, Refusal, WorkerInfo, escape};

/// Keys that have waited this long are explained.
const EXPLAIN_AFTER: Duration = Duration::from_millis(500);

/// The number of the span that was last refused, and its refusal.
type RefusedSpan = watch::Sender<Option<(u64, Refusal)>>;

/// Why a viewer's keys are held.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Blocked {
    /// The worker's host does not answer.
    HostIsSilent,
    /// The worker is frozen.
    Frozen,
    /// A span for them was refused.
    Refused(Refusal),
    /// A span has been asked for, and is not open yet.
    Unanswered,
    /// They have a span, but the program does not read them.
    Unread,
}

impl Blocked {
    /// The line that the person is shown.
    pub fn notice(&self) -> String {
        let why = match self {
            Self::HostIsSilent => "its host does not answer",
            Self::Frozen => "it is frozen until `stepin thaw`",
            Self::Refused(refusal) => match refusal.code {
                Code::DaemonUnavailable => "no daemon; `stepin ls` starts it",
                Code::WorldSealed => "world-sealed; see `stepin repair`",
                code => &format!("{code}: {}", escape(&refusal.message)),
            },
            Self::Unanswered => "the daemon has not answered yet",
            Self::Unread => "the program is not reading",
        };
        format!("stepin: input blocked: {why} (keys are held)")
    }
}

/// Runs until the host has let go of the viewer, and its last span is settled.
pub(super) async fn serve(
    person: &impl Calls<Person>,
    worker: &WorkerInfo,
    viewer: &Viewer,
    host_is_silent: watch::Receiver<bool>,
    on_notice: fn(&str),
) {
    let refused = RefusedSpan::default();
    let explain = explain_waits(viewer, &refused, host_is_silent, on_notice);
    tokio::join!(open_spans(person, worker, viewer, &refused), explain);
}

async fn open_spans(
    person: &impl Calls<Person>,
    worker: &WorkerInfo,
    viewer: &Viewer,
    refused: &RefusedSpan,
) -> Option<()> {
    let (mut states, mut backoff) = (viewer.state(), Backoff::FRESH);
    let has_ended = |state: &ViewerState| state.end.is_some();
    let has_keys = |state: &ViewerState| state.wants_span.is_some() && !state.frozen;
    loop {
        let nth =
            states.wait_for(|state| has_keys(state) || has_ended(state)).await.ok()?.wants_span?;
        let refusal =
            refusal_of(person.call(OpenSpan { aim: worker.aim(), viewer: viewer.number() }).await);
        // If the same keys still wait, the host never opened the span, whatever the answer was.
        if refusal.is_none() && states.borrow().wants_span != Some(nth) {
            backoff = Backoff::FRESH;
        } else {
            refused.send_replace(refusal.map(|refusal| (nth, refusal)));
            let _ = timeout(backoff.next_pause(), states.wait_for(has_ended)).await;
        }
    }
}

async fn explain_waits(
    viewer: &Viewer,
    refused: &RefusedSpan,
    mut host_is_silent: watch::Receiver<bool>,
    on_notice: fn(&str),
) -> Option<()> {
    let (mut states, mut refused) = (viewer.state(), refused.subscribe());
    // The span that keys are waiting for, and when that is to be explained.
    let mut waiting: Option<(u64, Instant)> = None;
    let mut shown = None;
    loop {
        let state = Some(states.borrow_and_update().clone()).filter(|state| state.end.is_none())?;
        let now = Instant::now();
        waiting = state.wants_span.map(|nth| {
            waiting.filter(|(same, _)| *same == nth).unwrap_or((nth, now + EXPLAIN_AFTER))
        });
        let blocked = match waiting {
            // The caller draws this one. The host is told too, so that it paints over it
            // afterwards.
            _ if *host_is_silent.borrow_and_update() => Some(Blocked::HostIsSilent),
            _ if state.frozen => Some(Blocked::Frozen),
            Some((nth, due)) if due <= now => Some(match &*refused.borrow() {
                Some((span, refusal)) if *span == nth => Blocked::Refused(refusal.clone()),
                _ => Blocked::Unanswered,
            }),
            _ => state.unread.then_some(Blocked::Unread),
        };
        let notice = blocked.as_ref().map(Blocked::notice);
        if notice != shown {
            if let Some(notice) = &notice {
                on_notice(notice);
            }
            viewer.ask(ViewerAsk::Notice(notice.clone())).await;
            shown = notice;
        }
        let due = waiting.map(|(_, due)| due).filter(|due| *due > now);
        tokio::select! {
            changed = states.changed() => changed.ok()?,
            _ = refused.changed() => {}
            Ok(()) = host_is_silent.changed() => {}
            Some(()) = OptionFuture::from(due.map(sleep_until)) => {}
        }
    }
}
