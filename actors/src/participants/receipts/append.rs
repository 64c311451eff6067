//! One append on its way to the writer, and the lease that it was decided under.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::model::records::Body;
use crate::model::{Code, Component, Refusal};

/// The right to append to a state. It lapses when any append under it fails or is lost, since all
/// those behind that one were decided against records that may not exist.
#[derive(Clone, Default)]
pub(crate) struct Lease {
    lapsed: Arc<AtomicBool>,
    /// The death of the actor that gave it, which its thread may be slow to notice.
    dead: Arc<AtomicBool>,
}

impl Lease {
    /// A lease that lapses at the latest when `dead` is set.
    pub(super) fn new(dead: Arc<AtomicBool>) -> Self {
        Self { lapsed: Arc::default(), dead }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.lapsed, &other.lapsed)
    }

    pub fn has_lapsed(&self) -> bool {
        self.lapsed.load(Ordering::Acquire) || self.dead.load(Ordering::Acquire)
    }

    pub(super) fn lapse(&self) {
        self.lapsed.store(true, Ordering::Release);
    }
}

pub(crate) type Done = Box<dyn FnOnce(Result<(), Refusal>) + Send>;

pub(crate) struct Append {
    pub(super) lease: Lease,
    pub(super) after: u64,
    pub(super) records: Vec<Arc<Body>>,
    done: Option<Done>,
}

impl Append {
    /// `done` hears once `records` are durable after the record `after`, or may not be.
    pub fn new(lease: Lease, after: u64, records: Vec<Arc<Body>>, done: Done) -> Self {
        Self { lease, after, records, done: Some(done) }
    }

    pub(super) fn finish(mut self, result: Result<(), Refusal>) {
        if result.is_err() {
            self.lease.lapse();
        }
        if let Some(done) = self.done.take() {
            done(result);
        }
    }

    /// Fails an append that was never tried.
    pub fn refuse(self, why: &str) {
        self.finish(Err(Refusal::new(Code::ParticipantNotApplied, why).by(Component::Receipts)));
    }
}

impl Drop for Append {
    fn drop(&mut self) {
        if self.done.is_some() {
            self.lease.lapse();
        }
    }
}
