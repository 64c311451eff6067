//! Keeps the worker's terminal at the size of the person's window, while that is the one that
//! counts.

use std::time::Duration;

use futures_util::FutureExt;
use stepin::server::Deed;
use stepin::viewer::{Viewer, ViewerAsk};
use stepin::{Code, Happened};
use tokio::signal::unix::Signal;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};

use super::errands::Errands;
use super::window_size;

/// This many resizes go at once. Past that, one goes every `GAP`, at the size by then.
const BURST: u32 = 10;
const GAP: Duration = Duration::from_millis(50);

/// When a viewer that comes to own the size gives the terminal its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    Always,
    /// Each time but the first.
    Later,
    Never,
}

/// Runs until it is dropped.
pub async fn serve(viewer: &Viewer, errands: Errands, changes: &mut Signal, mut fit: Fit) {
    let due = Notify::new();
    let changed = async {
        while changes.recv().await.is_some() {
            due.notify_one();
            // The resize goes first, since it has the longer way.
            tokio::task::yield_now().await;
            if let Some(size) = window_size() {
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
    tokio::join!(changed, took_over, resize(viewer, errands, &due));
}

async fn resize(viewer: &Viewer, mut errands: Errands, due: &Notify) -> Option<()> {
    let mut states = viewer.state();
    let mut last_sent = None;
    // When the resizes so far would all have gone, had each waited its gap.
    let mut paced_until = Instant::now();
    loop {
        due.notified().await;
        let terminal = states.wait_for(|state| state.owns_size.is_some()).await.ok()?.owns_size?;
        // The size that is read now covers any change since.
        due.notified().now_or_never();
        // The host's word on its size may be older than the last one sent.
        let differs = |size: &_| *size != terminal || last_sent.is_some_and(|sent| sent != *size);
        let Some(size) = window_size().filter(differs) else { continue };
        last_sent = Some(size);
        paced_until = paced_until.max(Instant::now()) + GAP;
        match errands.run(Deed::Shape(size)).await {
            None => errands.succeeded(),
            Some(refusal) => {
                // Only a resize that provably did not happen is asked for again.
                let may_pass = refusal.retryable || refusal.code == Code::WorldSealed;
                if may_pass && refusal.happened == Happened::Nothing {
                    due.notify_one();
                }
                sleep(errands.failed()).await;
            }
        }
        let allowance = GAP * (BURST - 1);
        if paced_until > Instant::now() + allowance {
            sleep_until(paced_until - allowance).await;
        }
    }
}
