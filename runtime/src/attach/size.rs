//! Keeps the worker's terminal at the size of the viewer's window.
//!
//! Several viewers may be attached, and the host says which of them *owns* the size. Only that one
//! resizes.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::retry::{Backoff, refusal_of};
use crate::requests::Resize;
use crate::viewer::{Viewer, ViewerAsk};
use crate::{Calls, Person};
use crate::{Code, Happened, Size, WorkerInfo};

/// This many resizes go at once. Past that, one goes every `GAP`, at the size by then.
const BURST: u32 = 10;
const GAP: Duration = Duration::from_millis(50);
/// How long the first picture waits for the worker's terminal to take the window's size.
const FIT_TIME: Duration = Duration::from_secs(1);

/// Whether a viewer resizes the worker's terminal to its window on coming to own the size. A change
/// of the window resizes it in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// Each time that it comes to own the size.
    Always,
    /// Each time but the first, so that a size which was asked for stays.
    Later,
    /// Only when its window changes.
    Never,
}

/// Resizes the worker's terminal before a writer attaches, so that the repaint is drawn for its
/// window. If that fails, a driver with [`Fit::Always`] tries again.
pub async fn fit_before_repaint(person: &impl Calls<Person>, worker: &WorkerInfo, size: Size) {
    let has_exited = worker.status.is_some();
    if !has_exited && worker.size() != Some(size) {
        let _ = timeout(FIT_TIME, person.call(Resize { aim: worker.aim(), size })).await;
    }
}

/// Runs until it is dropped.
pub(super) async fn follow(
    person: &impl Calls<Person>,
    worker: &WorkerInfo,
    viewer: &Viewer,
    window: watch::Receiver<Option<Size>>,
    mut fit: Fit,
) {
    let (due, mut changes) = (Notify::new(), window.clone());
    let changed = async {
        while changes.changed().await.is_ok() {
            due.notify_one();
            // The resize goes first, since it has the longer way.
            tokio::task::yield_now().await;
            let size = *changes.borrow();
            if let Some(size) = size {
                viewer.ask(ViewerAsk::Resized(size)).await;
            }
        }
    };
    let took_over = async {
        let mut states = viewer.state();
        while fit != Fit::Never && states.wait_for(|state| state.owns_size.is_some()).await.is_ok()
        {
            if std::mem::replace(&mut fit, Fit::Always) == Fit::Always {
                due.notify_one();
            }
            let _ = states.wait_for(|state| state.owns_size.is_none()).await;
        }
    };
    tokio::join!(changed, took_over, resize_when_due(person, worker, viewer, &window, &due));
}

async fn resize_when_due(
    person: &impl Calls<Person>,
    worker: &WorkerInfo,
    viewer: &Viewer,
    window: &watch::Receiver<Option<Size>>,
    due: &Notify,
) -> Option<()> {
    let (mut states, mut backoff) = (viewer.state(), Backoff::FRESH);
    let mut last_sent = None;
    // When the resizes so far would all have gone, had each waited its gap.
    let mut paced_until = Instant::now();
    loop {
        due.notified().await;
        let terminal = states.wait_for(|state| state.owns_size.is_some()).await.ok()?.owns_size?;
        // The size that is read now covers any change since.
        due.notified().now_or_never();
        // What the host says of its size may be older than the last resize that was sent.
        let differs = |size: &_| *size != terminal || last_sent.is_some_and(|sent| sent != *size);
        let Some(size) = window.borrow().filter(differs) else { continue };
        last_sent = Some(size);
        paced_until = paced_until.max(Instant::now()) + GAP;
        match refusal_of(person.call(Resize { aim: worker.aim(), size }).await) {
            None => backoff = Backoff::FRESH,
            Some(refusal) => {
                // Only a resize that provably did not happen is asked for again.
                let may_pass = refusal.retryable || refusal.code == Code::WorldSealed;
                if may_pass && refusal.happened == Happened::Nothing {
                    due.notify_one();
                }
                sleep(backoff.next_pause()).await;
            }
        }
        let allowance = GAP * (BURST - 1);
        if paced_until > Instant::now() + allowance {
            sleep_until(paced_until - allowance).await;
        }
    }
}
