//! Reads the journal into a [`View`]. It changes nothing but the indexes.

use std::io;
use std::sync::Arc;
use std::thread;

use jiff::Timestamp;

use super::error::LedgerError;
use super::index::snapshot::Snapshot;
use super::index::{Index, Pages};
use super::line::LineError;
use super::segment::{Break, Chain, MAX_SEGMENT, Segment};
use super::view::View;
use super::{Damage, Home, Ledger};
use crate::model::records::{DamageKind, Head};
use crate::model::{Digest, RecordId};

/// During a rebuild, the indexes go to disk this many times less often than in use.
const REBUILD_STRIDE: u64 = 32;

/// What reading the journal found.
pub(super) struct Replay {
    pub view: View,
    /// The end of the newest file, unless the chain broke before it.
    pub tail: Option<JournalEnd>,
    /// Those of the heads that were asked about which the chain passed through.
    pub passed: Vec<Head>,
    /// When its last record was appended.
    pub last_written: Option<Timestamp>,
}

/// How the newest file ends.
pub(super) struct JournalEnd {
    /// Where the chain ends.
    pub end: u64,
    /// The last batch as it reads back, which may not be what the disk holds.
    pub last_batch: Vec<u8>,
    /// What follows the chain, if it can be a torn batch, and the damage that it otherwise is.
    pub torn: Option<(Vec<u8>, Damage)>,
}

impl Ledger {
    /// Reads on from the snapshot, if that is allowed and holds up, and otherwise everything.
    pub(super) fn replay(&self, use_snapshot: bool, heads: &[Head]) -> Result<Replay, LedgerError> {
        let segments = Segment::list(&*self.storage, &self.home().ledger())?;
        let snapshot = Snapshot::load(&self.home().index()).filter(|snapshot| {
            use_snapshot
                && heads.iter().all(|head| head.seq >= snapshot.head.seq)
                && segments.starts_with(&snapshot.segments)
        });
        if let Some(Snapshot { build, head, segments: skipped, lengths, state }) = snapshot {
            let open = self.view.read().index.pages.clone();
            let pages = if open.build == build {
                open
            } else {
                Arc::new(Pages::new(self.home.entry(Home::index), build))
            };
            let view = View {
                head,
                state,
                index: Index::new(pages.clone(), lengths),
                segments: skipped,
                damage: None,
            };
            let replay = thread::scope(|scope| {
                // Past its first file, a ledger's indexes take as long to open as its end to read.
                if !view.segments.is_empty() {
                    scope.spawn(|| pages.open_early());
                }
                self.read_on(view, &segments, &[heads, &[head]].concat())
            })?;
            if replay.passed.contains(&head) && replay.view.damage.is_none() {
                return Ok(replay);
            }
        }
        Snapshot::discard(&self.home().index());
        self.read_on(self.empty_view(), &segments, heads)
    }

    fn read_on(
        &self,
        view: View,
        segments: &[Segment],
        heads: &[Head],
    ) -> Result<Replay, LedgerError> {
        let unread = &segments[view.segments.len()..];
        let total = unread.iter().map(|segment| segment.stamp.length).sum();
        let mut done = 0;
        let passed = heads.iter().copied().filter(|head| *head == Head::default()).collect();
        let mut replay = Replay { view, tail: None, passed, last_written: None };
        for (nth, segment) in unread.iter().enumerate() {
            (self.progress)(done, total);
            done += segment.stamp.length;
            let bytes = match self.storage.read(&segment.path(&self.home().ledger()), MAX_SEGMENT) {
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    replay.view.damage =
                        Some(broken(replay.view.head, segment, 0, &Break::Oversized));
                    break;
                }
                bytes => bytes?,
            };
            // A snapshot's file is checked from its start, and tied to the snapshot by its head.
            let chain = if nth == 0 && replay.view.head.seq > 0 {
                Chain::trusting(&bytes, segment.first)
            } else {
                Chain::new(&bytes, replay.view.head)
            };
            replay.read_file(chain, &bytes, segment, heads, nth + 1 == unread.len())?;
            let View { index, damage, state, .. } = &mut replay.view;
            if damage.is_some() {
                break;
            } else if index.unflushed >= self.limits.index_every.saturating_mul(REBUILD_STRIDE) {
                let flush = index.begin_flush(&state.workers);
                if let Ok(lengths) = flush.write() {
                    index.end_flush(&flush, &lengths);
                }
            }
        }
        (self.progress)(total, total);
        Ok(replay)
    }
}

impl Replay {
    fn read_file(
        &mut self,
        mut chain: Chain<'_>,
        bytes: &[u8],
        segment: &Segment,
        heads: &[Head],
        newest: bool,
    ) -> Result<(), LedgerError> {
        let view = &mut self.view;
        if segment.first != chain.head.seq + 1 {
            view.damage = Some(broken(view.head, segment, 0, &Break::Misnamed));
            return Ok(());
        }
        view.segments.push(segment.clone());
        let (mut batch_start, mut last) = (0, None);
        let fault = loop {
            let (offset, line) = match chain.next_line() {
                Ok(Some(next)) => next,
                Ok(None) => break None,
                Err(fault) => break Some((chain.offset, fault)),
            };
            if line.seq > view.state.seq {
                match line.body() {
                    Ok(body) => view.take(offset as u32, &body),
                    Err(LineError::Unknown(what)) => return Err(LedgerError::Unknown(what)),
                    Err(fault) => break Some((offset, fault.into())),
                }
                view.head = line.head();
            }
            last = Some(line);
            batch_start = if line.batch == line.seq { offset } else { batch_start };
            self.passed.extend(heads.iter().filter(|head| **head == line.head()));
        };
        self.last_written = last.and_then(|line| line.at().ok()).or(self.last_written);
        let torn = match fault {
            Some((offset, fault)) => {
                let damage = broken(view.head, segment, offset, &fault);
                if !(newest && offset == chain.offset && chain.is_torn(&fault)) {
                    view.damage = Some(damage);
                    return Ok(());
                }
                Some((chain.remainder().to_vec(), damage))
            }
            None => None,
        };
        if newest {
            let last_batch = bytes[batch_start..chain.offset].to_vec();
            self.tail = Some(JournalEnd { end: chain.offset as u64, last_batch, torn });
        }
        Ok(())
    }
}

fn broken(head: Head, segment: &Segment, offset: usize, fault: &Break) -> Damage {
    Damage {
        kind: DamageKind::RecordDamaged,
        last_good: head.seq,
        place: Some((segment.name.escape_default().to_string(), offset as u64)),
        what: format!("record {} is bad: {fault}", RecordId(head.seq + 1)),
    }
}

/// The name under which a torn tail is kept.
pub(super) fn torn_name(hash: Digest) -> String {
    format!("torn-{hash}")
}
