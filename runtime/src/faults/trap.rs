//! When a fault fires, which is the same for every kind of fault.

use std::sync::{Arc, Weak};

use parking_lot::{Condvar, Mutex};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// The traps of one fault source: each waits for a site `S`, and then does an `A`.
pub(super) struct Traps<S, A>(Mutex<Vec<Set<S, A>>>);

struct Set<S, A> {
    site: S,
    action: A,
    skip: u64,
    times: u64,
    spring: Weak<Spring>,
}

/// What an armed trap shares with whatever it has caught.
pub(super) struct Spring {
    fired: watch::Sender<u64>,
    released: CancellationToken,
    /// The same release, for a thread that cannot await.
    gate: (Mutex<()>, Condvar),
}

/// A fault that has a place, and is yet to be given an action.
#[must_use = "a trap does nothing until it is given an action"]
pub struct Trap<'a, S, A> {
    traps: &'a Traps<S, A>,
    pub(super) site: S,
    skip: u64,
    times: u64,
}

/// A fault that is armed. Dropping this disarms it, and lets go of whatever it has stalled.
#[must_use = "the fault is disarmed when this is dropped"]
pub struct Armed(Arc<Spring>);

impl<S, A> Default for Traps<S, A> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<S, A: Clone> Traps<S, A> {
    pub fn on(&self, site: S) -> Trap<'_, S, A> {
        Trap { traps: self, site, skip: 0, times: 1 }
    }

    /// Fires the first trap that is due here, if any is.
    pub fn spring(&self, is_here: impl Fn(&S) -> bool) -> Option<(A, Arc<Spring>)> {
        let mut traps = self.0.lock();
        traps.retain(|set| {
            set.times > 0
                && set.spring.upgrade().is_some_and(|spring| !spring.released.is_cancelled())
        });
        for set in traps.iter_mut().filter(|set| is_here(&set.site)) {
            if set.skip > 0 {
                set.skip -= 1;
            } else if let Some(spring) = set.spring.upgrade() {
                set.times -= 1;
                spring.fired.send_modify(|fired| *fired += 1);
                return Some((set.action.clone(), spring));
            }
        }
        None
    }
}

impl<S, A> Trap<'_, S, A> {
    /// Lets this many pass first.
    pub fn skip(self, skip: u64) -> Self {
        Self { skip, ..self }
    }

    /// Fires every time, until it is released.
    pub fn always(self) -> Self {
        Self { times: u64::MAX, ..self }
    }

    pub(super) fn arm(self, action: A) -> Armed {
        let (released, gate) = Default::default();
        let armed = Armed(Arc::new(Spring { fired: watch::Sender::new(0), released, gate }));
        let Self { traps, site, skip, times } = self;
        traps.0.lock().push(Set { site, action, skip, times, spring: Arc::downgrade(&armed.0) });
        armed
    }
}

impl Spring {
    pub async fn hold(&self) {
        self.released.cancelled().await;
    }

    pub fn hold_thread(&self) {
        self.gate.1.wait_while(&mut self.gate.0.lock(), |()| !self.released.is_cancelled());
    }
}

impl Armed {
    /// Whether it has fired. A test should check this, or it may be testing nothing.
    pub fn has_fired(&self) -> bool {
        *self.0.fired.borrow() > 0
    }

    /// Waits until it has fired.
    pub async fn fired(&self) {
        let _ = self.0.fired.subscribe().wait_for(|fired| *fired > 0).await;
    }

    /// Disarms it, and lets go of whatever it has stalled.
    pub fn release(&self) {
        let _closed = self.0.gate.0.lock();
        self.0.released.cancel();
        self.0.gate.1.notify_all();
    }
}

impl Drop for Armed {
    fn drop(&mut self) {
        self.release();
    }
}
