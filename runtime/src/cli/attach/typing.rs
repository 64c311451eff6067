//! Gets a span for keys that wait, and tells the person why if they go on waiting.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use futures_util::future::OptionFuture;
use stepin::server::Deed;
use stepin::viewer::{Viewer, ViewerAsk, ViewerState};
use stepin::{Code, Refusal};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use super::errands::Errands;
use super::host::Stall;

/// Keys that have waited this long are explained.
const EXPLAIN_AFTER: Duration = Duration::from_millis(500);
pub const HOST_IS_SILENT: &str = "its host does not answer";

/// Which span was last refused, and how.
type Objection = watch::Sender<Option<(u64, Refusal)>>;

/// Runs until the host has let go of the viewer, and its last span is settled.
pub async fn serve(
    viewer: &Viewer,
    errands: Errands,
    stall: watch::Receiver<Stall>,
    has_screen: bool,
) {
    let objection = Objection::default();
    let explain = explain_waits(viewer, &objection, stall, has_screen);
    tokio::join!(open_spans(viewer, errands, &objection), explain);
}

pub fn notice(why: &str) -> String {
    format!("stepin: input blocked: {why} (keys are held)")
}

async fn open_spans(viewer: &Viewer, mut errands: Errands, objection: &Objection) -> Option<()> {
    let mut states = viewer.state();
    let has_ended = |state: &ViewerState| state.end.is_some();
    let has_keys = |state: &ViewerState| state.wants_span.is_some() && !state.frozen;
    loop {
        let nth =
            states.wait_for(|state| has_keys(state) || has_ended(state)).await.ok()?.wants_span?;
        let refusal = errands.run(Deed::Span(viewer.number())).await;
        // If the same keys still wait, the host never opened it, whatever the answer was.
        if refusal.is_none() && states.borrow().wants_span != Some(nth) {
            errands.succeeded();
        } else {
            objection.send_replace(refusal.map(|refusal| (nth, refusal)));
            let _ = timeout(errands.failed(), states.wait_for(has_ended)).await;
        }
    }
}

async fn explain_waits(
    viewer: &Viewer,
    objection: &Objection,
    mut stall: watch::Receiver<Stall>,
    has_screen: bool,
) -> Option<()> {
    let mut states = viewer.state();
    let mut objection = objection.subscribe();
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
            // The host is told of it too, so that it paints over the client's drawing afterwards.
            _ if stall.borrow_and_update().is_on => Some(HOST_IS_SILENT.into()),
            _ if state.frozen => Some("it is frozen until `stepin thaw`".into()),
            Some((nth, due)) if due <= now => Some(match &*objection.borrow() {
                Some((refused, refusal)) if *refused == nth => in_words(refusal),
                _ => "the daemon has not answered yet".into(),
            }),
            _ => state.unread.then(|| "the program is not reading".into()),
        };
        let notice = blocked.as_deref().map(notice);
        if notice != shown {
            if let Some(notice) =
                notice.as_ref().filter(|_| !has_screen && io::stderr().is_terminal())
            {
                let _ = writeln!(io::stderr(), "{notice}");
            }
            viewer.ask(ViewerAsk::Notice(notice.clone())).await;
            shown = notice;
        }
        let due = waiting.map(|(_, due)| due).filter(|due| *due > now);
        tokio::select! {
            changed = states.changed() => changed.ok()?,
            _ = objection.changed() => {}
            _ = stall.changed() => {}
            Some(()) = OptionFuture::from(due.map(sleep_until)) => {}
        }
    }
}

fn in_words(refusal: &Refusal) -> String {
    match refusal.code {
        Code::DaemonUnavailable => "no daemon; `stepin ls` starts it".into(),
        Code::WorldSealed => "world-sealed; see `stepin repair`".into(),
        code => format!("{code}: {}", stepin::escape(&refusal.message)),
    }
}
