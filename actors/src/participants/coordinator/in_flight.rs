//! The attempts whose brackets are still at work. Any other attempt without an outcome never gets
//! one.

use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::model::Ref;

/// It outlives the coordinator, as brackets do.
#[derive(Clone, Default)]
pub(crate) struct InFlight {
    attempts: Arc<Mutex<HashSet<Ref>>>,
    ends: watch::Sender<()>,
}

/// Held from the moment that an attempt is decided until its bracket ends, however it ends.
pub(crate) struct OpenAttempt {
    pub reference: Ref,
    all: InFlight,
}

impl InFlight {
    pub(super) fn begin(&self, reference: Ref) -> OpenAttempt {
        self.attempts.lock().insert(reference);
        OpenAttempt { reference, all: self.clone() }
    }

    pub fn holds(&self, attempt: Ref) -> bool {
        self.attempts.lock().contains(&attempt)
    }

    /// Changes whenever a bracket has ended.
    pub fn watch_ends(&self) -> watch::Receiver<()> {
        self.ends.subscribe()
    }

    pub fn all(&self) -> HashSet<Ref> {
        self.attempts.lock().clone()
    }
}

impl Drop for OpenAttempt {
    fn drop(&mut self) {
        self.all.attempts.lock().remove(&self.reference);
        let _ = self.all.ends.send(());
    }
}
