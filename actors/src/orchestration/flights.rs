//! The attempts whose brackets are still at work. Any other attempt without an outcome never gets
//! one.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::model::Ref;

#[derive(Clone, Default)]
pub(crate) struct Flights(Arc<Mutex<HashSet<Ref>>>);

/// Held from the moment that an attempt is decided until its bracket ends, however it ends.
pub(crate) struct Flight(Ref, Arc<Mutex<HashSet<Ref>>>);

impl Flights {
    pub fn begin(&self, attempt: Ref) -> Flight {
        self.0.lock().insert(attempt);
        Flight(attempt, self.0.clone())
    }

    pub fn holds(&self, attempt: Ref) -> bool {
        self.0.lock().contains(&attempt)
    }

    pub fn all(&self) -> HashSet<Ref> {
        self.0.lock().clone()
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        self.1.lock().remove(&self.0);
    }
}
