//! Appending, and the upkeep that follows it: checkpoints and flushes of the indexes.
//!
//! Locks are taken in this order: `writer`, `flushing`, `notary`, `view`.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::home::HomeLock;
use super::index::Stale;
use super::index::snapshot::Snapshot;
use super::journal::Journal;
use super::key::SecretKey;
use super::recover::Indexes;
use super::segment::Segment;
use super::{Fault, Ledger};
use crate::model::records::{Body, Checkpoint};
use crate::model::{Code, Component, Digest, Refusal, Signature, State};

/// A disk that holds one write for this long counts as one that cannot be written.
const STALLED: Duration = Duration::from_secs(2);

pub(super) struct Writer {
    /// Absent once the ledger is closed.
    pub lock: Option<HomeLock>,
    /// Absent while the journal needs recovery, and for good once it is sealed.
    pub journal: Option<Journal>,
    /// Whether the last try to write failed.
    pub failing: bool,
}

/// The key, and what the root was last seen to hold.
pub(super) struct Notary {
    pub key: SecretKey,
    pub root: Checkpoint,
}

/// How a ledger is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closing {
    /// With a last checkpoint, the indexes written and the spaces trimmed.
    Clean,
    /// As a killed process would leave it.
    Abrupt,
}

impl Ledger {
    /// Recovers if that is due, and gives the state that appends can follow.
    pub fn writable_state(&self) -> Result<State, Refusal> {
        self.ready(&mut self.writer.lock())?;
        Ok(self.view.read().state.clone())
    }

    /// Appends `records` after the record `after`, with one sync. An error leaves it open whether
    /// they will be found there.
    pub fn append(&self, after: u64, records: &[Arc<Body>]) -> Result<(), Refusal> {
        let mut writer = self.writer.lock();
        self.ready(&mut writer)?;
        if after != self.view.read().head.seq {
            let message = "the ledger moved on after the decision was made";
            return Err(Refusal::new(Code::ParticipantNotApplied, message).by(Component::Receipts));
        } else if records.is_empty() {
            return Ok(());
        }
        let mut written = self.write_batch(&mut writer, records);
        if written.is_ok() && records.iter().any(|record| record.needs_root()) {
            written = self.checkpoint().map(drop);
        }
        writer.failing = written.is_err();
        written.map_err(|error| {
            tracing::error!(%error, "an append failed");
            writer.journal = None;
            self.reserve.release_for(&error);
            Fault::Io(error).into()
        })
    }

    /// Whether the ledger takes records, as far as its last write shows.
    pub fn is_writable(&self) -> bool {
        let writer = self.writer.try_lock_for(STALLED);
        writer.is_some_and(|mut writer| self.ready(&mut writer).is_ok() && !writer.failing)
    }

    /// Stores a person's payload durably, from the reserve if need be.
    pub fn put(&self, bytes: &[u8]) -> Result<Digest, Refusal> {
        self.reserve.spend_on(|| self.payloads.put(bytes)).map_err(|error| Fault::Io(error).into())
    }

    /// Stores an agent's payload durably, but never from the reserve.
    pub fn put_for_agent(&self, bytes: &[u8]) -> Result<Digest, Refusal> {
        if !self.reserve.restore() {
            return Err(Code::ReserveSpent.into());
        }
        self.payloads.put(bytes).map_err(|error| Fault::Io(error).into())
    }

    /// Signs `message` with the world's key. It must begin with a prefix of its own.
    pub fn sign(&self, message: &[u8]) -> Result<Signature, Refusal> {
        Ok(self.notary.lock().as_ref().ok_or(Code::WorldSealed)?.key.sign(message))
    }

    /// The checkpoint that the root holds.
    pub fn signed(&self) -> Result<Checkpoint, Refusal> {
        Ok(self.notary.lock().as_ref().ok_or(Code::WorldSealed)?.root.clone())
    }

    /// Signs the last record, unless the root holds that already, and moves the root to it.
    pub fn checkpoint(&self) -> io::Result<Checkpoint> {
        let mut notary = self.notary.lock();
        let Notary { key, root } =
            notary.as_mut().ok_or_else(|| io::Error::other("the ledger is not open"))?;
        let (head, world) = {
            let view = self.view.read();
            (view.head, view.state.world.clone())
        };
        if let Some(world) = world.filter(|_| head.seq > root.seq) {
            let next = key.checkpoint(&world.world_ref, world.world_generation, head);
            // A swap that failed may read back without being durable, so it is then made again.
            let swap =
                || Ok(self.root.swap(Some(root), &next)? || self.root.swap(Some(&next), &next)?);
            if !self.reserve.spend_on(swap)? {
                return Err(io::Error::other("the root is not as it was left"));
            }
            *root = next;
        }
        Ok(root.clone())
    }

    /// What is due while records arrive: a checkpoint, and now and then a flush. Says whether all
    /// of it was done.
    pub fn tend(&self) -> bool {
        if self.view.read().damage.is_some() {
            return true;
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

    /// Waits out any write, and lets go of the home. Readers are refused from then on.
    pub fn close(&self, closing: Closing) {
        let mut writer = self.writer.lock();
        if let Some(mut journal) = writer.journal.take().filter(|_| closing == Closing::Clean) {
            let closed = journal.trim().and_then(|()| self.checkpoint());
            if let Err(error) = closed.and_then(|_| self.flush_index().map_err(io::Error::other)) {
                tracing::warn!(%error, "the ledger was not closed cleanly");
            }
        }
        let (_flushing, mut notary) = (self.flushing.lock(), self.notary.lock());
        *notary = None;
        self.retire();
        writer.lock = None;
    }

    fn ready(&self, writer: &mut Writer) -> Result<(), Refusal> {
        if writer.lock.is_none() {
            return Err(Refusal::new(Code::ParticipantNotApplied, "the world has stopped")
                .by(Component::Receipts));
        }
        if writer.journal.is_none() && self.view.read().damage.is_none() {
            self.recover(writer, Indexes::Trust).inspect_err(|_| writer.failing = true)?;
        }
        match (&self.view.read().damage, &writer.journal) {
            (Some(damage), _) => Err(damage.into()),
            (None, None) => Err(Code::LedgerUnwritable.into()),
            (None, Some(_)) => Ok(()),
        }
    }

    /// Makes `records` durable, and only then shows them to readers.
    pub(super) fn write_batch(&self, writer: &mut Writer, records: &[Arc<Body>]) -> io::Result<()> {
        let Some(journal) = writer.journal.as_mut().filter(|_| !records.is_empty()) else {
            return Ok(());
        };
        if let Some(stamp) = journal.rotate()? {
            let mut view = self.view.write();
            let next = Segment::starting_at(view.head.seq + 1);
            view.segments.last_mut().into_iter().for_each(|full| full.stamp = stamp);
            view.segments.push(next);
        }
        let batch = journal.encode(records.iter().map(|record| &**record));
        self.reserve.spend_on(|| journal.make_room(&batch))?;
        let (head, offsets) = (batch.head, journal.append(batch)?);
        let mut view = self.view.write();
        records.iter().zip(offsets).for_each(|(record, offset)| view.take(offset, record));
        view.head = head;
        drop(view);
        self.durable.send_replace(head.seq);
        Ok(())
    }

    fn flush_index(&self) -> Result<(), Stale> {
        let _flushing = self.flushing.lock();
        let (flush, mut snapshot) = {
            let view = self.view.read();
            if view.index.unflushed == 0 {
                return Ok(());
            }
            let full = view.segments.partition_point(|segment| segment.first <= view.head.seq) - 1;
            let (build, segments) = (view.index.pages.build, view.segments[..full].to_vec());
            let snapshot = Snapshot {
                build,
                head: view.head,
                segments,
                lengths: Vec::new(),
                state: view.state.clone(),
            };
            (view.index.begin_flush(), snapshot)
        };
        flush.write()?;
        self.view.write().index.end_flush(&flush);
        snapshot.lengths = flush.lengths();
        // A start checks the root on its way from the snapshot, so the root must not be behind it.
        if let Err(error) = self.checkpoint().and_then(|_| snapshot.save(&self.home.index())) {
            tracing::warn!(%error, "no snapshot was saved, so the next start reads more");
        }
        Ok(())
    }
}
