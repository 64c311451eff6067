//! What follows appends, off their path: checkpoints, flushes of the indexes, and the close.

use std::io;

use super::Ledger;
use super::index::snapshot::Snapshot;
use super::index::{Lengths, Stale};
use super::recover::Indexes;

/// How a ledger is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closing {
    /// With a last checkpoint, the indexes written and the spaces trimmed.
    Clean,
    /// As a killed process would leave it.
    Abrupt,
}

impl Ledger {
    /// What is due while records arrive: a checkpoint, and now and then a flush. Says whether all
    /// of it was done.
    pub fn tend(&self) -> bool {
        if self.damage().is_some() {
            let mut writer = self.writer.lock();
            let unkept = self.damage().filter(|_| writer.failing && writer.lock.is_some());
            if let Some(damage) = unkept {
                writer.failing = !self.keep_seal(&damage);
            }
            return !writer.failing;
        }
        let (indexes, fault) = match self.checkpoint() {
            Err(error) => (Indexes::Trust, error.to_string()),
            Ok(_) if self.view.read().index.unflushed < self.limits.index_every => {
                return self.reserve.restore();
            }
            Ok(_) => match self.flush_index() {
                Ok(()) => return self.reserve.restore(),
                // On a full disk a rebuild would fare no better. The entries stay in memory.
                Err(_) if !self.reserve.is_held() => return false,
                Err(stale) => (Indexes::Rebuild, stale.to_string()),
            },
        };
        let mut writer = self.writer.lock();
        if writer.lock.is_some() {
            tracing::warn!(fault, "recovering the ledger");
            writer.failing |= self.recover(&mut writer, indexes).is_err();
        }
        writer.lock.is_none()
    }

    pub(super) fn close(&self, closing: Closing) {
        let mut writer = self.writer.lock();
        if closing == Closing::Clean && writer.lock.is_some() {
            // What was changed under this runtime must seal now, since the next cannot tell.
            let _ = self.ready(&mut writer);
            self.damage().inspect(|damage| _ = self.keep_seal(damage));
        }
        if let Some(mut journal) = writer.journal.take().filter(|_| closing == Closing::Clean) {
            let closed = journal.trim().and_then(|()| self.checkpoint());
            if let Err(error) = closed.and_then(|_| self.flush_index().map_err(io::Error::other)) {
                tracing::warn!(%error, "the ledger was not closed cleanly");
            }
        }
        let (_flushing, mut signer) = (self.flushing.lock(), self.signer.lock());
        (*signer, *self.key.lock()) = (None, None);
        self.retire();
        writer.lock = None;
    }

    fn flush_index(&self) -> Result<(), Stale> {
        let _flushing = self.flushing.lock();
        let (flush, mut snapshot) = {
            let view = self.view.read();
            if view.index.unflushed == 0 {
                return Ok(());
            }
            let full = view.segments.partition_point(|segment| segment.first <= view.head.seq) - 1;
            let build = view.index.pages.build;
            let segments = view.segments[..full].to_vec();
            let snapshot = Snapshot {
                build,
                head: view.head,
                segments,
                lengths: Lengths::default(),
                state: view.state.clone(),
            };
            (view.index.begin_flush(&view.state.workers), snapshot)
        };
        snapshot.lengths = flush.write()?;
        self.view.write().index.end_flush(&flush, &snapshot.lengths);
        // A start checks the root on its way from the snapshot, so the root must not be behind it.
        if let Err(error) = self.checkpoint().and_then(|_| snapshot.save(&self.home().index())) {
            tracing::warn!(%error, "no snapshot was saved, so the next start reads more");
        }
        Ok(())
    }
}
