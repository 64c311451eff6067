//! Runs a viewer's loops until it ends, and then takes it off the host in good order.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{join, maybe_done};
use tokio::sync::watch;
use tokio::time::timeout;

use super::keys;
use super::size::{self, Fit};
use crate::viewer::{Viewer, ViewerAsk, ViewerState};
use crate::{Calls, Person};
use crate::{Size, WorkerInfo};

/// How long the host gets to let go, and the last span to be settled.
const LEAVING: Duration = Duration::from_secs(2);
/// How long that takes at most once the host, or the world, is known to be in trouble.
const HASTY_LEAVING: Duration = Duration::from_millis(200);

/// Opens spans for a viewer's keys, explains why keys wait, and follows the viewer's window.
pub struct ViewerDriver<'a, A> {
    /// The way to the world.
    pub person: &'a A,
    /// The run of the worker that is viewed. Acts are aimed at it, and never at a later one.
    pub worker: &'a WorkerInfo,
    /// The viewer, which is attached already.
    pub viewer: &'a Viewer,
    /// The size of the viewer's window, if it has one.
    pub window: watch::Receiver<Option<Size>>,
    /// Whether the worker's terminal takes that size before the window has changed.
    pub fit: Fit,
    /// True while the caller finds that the host does not answer. One that does not look may drop
    /// the sender.
    pub host_is_silent: watch::Receiver<bool>,
    /// Is given each notice of why keys wait. The host draws those only on a terminal.
    pub on_notice: fn(&str),
}

impl<A: Calls<Person>> ViewerDriver<'_, A> {
    /// Runs until the host lets go or dies, or until `leave` is ready, and then detaches.
    ///
    /// Gives the viewer's last state, and the value of `leave` if that was what ended it.
    pub async fn run<T>(self, leave: impl Future<Output = T>) -> (ViewerState, Option<T>) {
        let Self { person, worker, viewer, window, fit, host_is_silent, on_notice } = self;
        let mut states = viewer.state();
        let has_ended = |state: &ViewerState| state.end.is_some();
        let typing = keys::serve(person, worker, viewer, host_is_silent.clone(), on_notice);
        let mut typing = pin!(maybe_done(typing));
        let left = tokio::select! {
            biased;
            left = leave => Some(left),
            _ = states.wait_for(has_ended) => None,
            _ = join(&mut typing, size::follow(person, worker, viewer, window, fit)) => None,
        };
        let leaving = async {
            viewer.ask(ViewerAsk::Detach).await;
            let has_lost_keys = tokio::select! {
                state = states.wait_for(has_ended) => state.is_ok_and(|state| state.keys_lost),
                () = &mut typing => return,
            };
            let _ = timeout(if has_lost_keys { HASTY_LEAVING } else { LEAVING }, typing).await;
        };
        let patience = if *host_is_silent.borrow() { HASTY_LEAVING } else { LEAVING };
        let _ = timeout(patience, leaving).await;
        (states.borrow().clone(), left)
    }
}
