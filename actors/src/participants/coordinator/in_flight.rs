//! The attempts whose brackets are still at work. Any other attempt without an outcome never gets
//! one.

use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::Mutex;

use crate::model::Ref;

/// It outlives the coordinator, as brackets do.
#[derive(Clone, Default)]
pub(crate) struct InFlight(Arc<Mutex<HashSet<Ref>>>);

/// Held from the moment that an attempt is decided until its bracket ends, however it ends.
pub(crate) struct OpenAttempt {
    pub reference: Ref,
    all: InFlight,
}

impl InFlight {
    pub(super) fn begin(&self, reference: Ref) -> OpenAttempt {
        self.0.lock().insert(reference);
        OpenAttempt { reference, all: self.clone() }
    }

    pub fn holds(&self, attempt: Ref) -> bool {
        self.0.lock().contains(&attempt)
    }

    pub fn all(&self) -> HashSet<Ref> {
        self.0.lock().clone()
    }
}

impl Drop for OpenAttempt {
    fn drop(&mut self) {
        self.all.0.lock().remove(&self.reference);
    }
}
