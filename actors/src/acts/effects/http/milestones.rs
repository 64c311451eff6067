//! How far one HTTP request has come, as its connection saw it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone, Debug, Default)]
pub(super) struct Milestones {
    connected: Arc<AtomicBool>,
    accepted: Arc<AtomicBool>,
}

impl Milestones {
    /// Until it is, no byte of the request was sent.
    pub fn is_connected(&self) -> bool {
        self.connected.load(Ordering::SeqCst)
    }

    /// Whether the response has a status of success.
    pub fn is_accepted(&self) -> bool {
        self.accepted.load(Ordering::SeqCst)
    }

    pub fn note_connected(&self) {
        self.connected.store(true, Ordering::SeqCst);
    }

    pub fn note_accepted(&self, is_accepted: bool) {
        self.accepted.store(is_accepted, Ordering::SeqCst);
    }
}
