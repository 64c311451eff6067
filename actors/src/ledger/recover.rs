//! Opens the journal after a start or a failed write: makes a new world, mends a torn tail, or
//! seals.

use std::io;
use std::sync::Arc;

use stepin_host::sys::identity::Mark;

use super::error::LedgerError;
use super::handle::WriteState;
use super::journal::Journal;
use super::key::{CheckpointSigner, SecretKey};
use super::replay::{JournalEnd, Replay, torn_name};
use super::root::read_or_nothing;
use super::segment::Segment;
use super::storage::{Access, found};
use super::view::View;
use super::{Damage, Home, Ledger};
use crate::entropy;
use crate::model::records::{
    Body, Checkpoint, DamageKind, FORMAT, Head, SetAside, WorldCreated, WorldUpgraded,
};
use crate::model::{Digest, Incarnation, PublicKey, RecordId, State, WorldRef};

/// Whether the indexes may be believed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Indexes {
    Trust,
    Rebuild,
}

impl Ledger {
    /// Afterwards the world is sealed, or the journal is open and all that reads back is durable.
    pub(super) fn recover(
        &self,
        writer: &mut WriteState,
        indexes: Indexes,
    ) -> Result<(), LedgerError> {
        let (_flushing, mut signer) = (self.flushing.lock(), self.signer.lock());
        (writer.journal, *signer) = (None, None);
        let root = read_or_nothing(&*self.root)?;
        let key = self.read_key()?;
        // Whatever readers have been shown must still be there, signed yet or not.
        let shown = self.view.read().head;
        let heads: Vec<_> =
            root.iter().map(Checkpoint::head).chain((shown.seq > 0).then_some(shown)).collect();
        let mut replay = self.replay(indexes == Indexes::Trust, &heads)?;
        if replay.view.damage.is_none() {
            replay.view.damage = self.judge(&replay, root.as_ref(), key.as_ref(), shown)?;
        }
        let Replay { mut view, tail, last_written, .. } = replay;
        if let Some(at) = last_written {
            self.last_written.get_or_init(|| at);
        }
        if view.damage.is_none() {
            view.damage = self.standing_seal(view.head.seq)?;
        }
        if let Some(damage) = &view.damage {
            tracing::error!(%damage, "the world is sealed");
            writer.failing = !self.keep_seal(damage);
            self.publish(view);
            return Ok(());
        }

        for directory in [self.home().ledger(), self.home().payloads(), self.home().aside()] {
            self.storage.ensure_dir(&directory)?;
        }
        writer.journal = Some(self.resume(&mut view, tail)?);
        let is_new = view.head.seq == 0;
        self.publish(view);
        match key.zip(root).filter(|_| !is_new) {
            Some((key, root)) => *signer = Some(CheckpointSigner { key, root }),
            None => *signer = Some(self.create(writer).inspect_err(|_| writer.journal = None)?),
        }
        *self.key.lock() = signer.as_ref().map(|signer| signer.key.clone());
        drop(signer);
        // On a disk that takes nothing the world still opens, so that its workers can be stopped.
        if let Err(error) = self.record_findings(writer).and_then(|()| self.checkpoint().map(drop))
        {
            tracing::warn!(%error, "the ledger cannot be written");
            (writer.journal, writer.failing) = (None, true);
        }
        Ok(())
    }

    pub(super) fn read_key(&self) -> io::Result<Option<SecretKey>> {
        match found(self.storage.read(&self.home().key(), 1024)) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => Ok(None),
            contents => Ok(contents?.and_then(|contents| SecretKey::parse(&contents))),
        }
    }

    /// What seals a journal whose chain is whole, or at most torn.
    fn judge(
        &self,
        Replay { view, tail, passed, .. }: &Replay,
        root: Option<&Checkpoint>,
        key: Option<&SecretKey>,
        shown: Head,
    ) -> io::Result<Option<Damage>> {
        let damage = |kind, what: &str| {
            Ok(Some(Damage { kind, last_good: view.head.seq, place: None, what: what.into() }))
        };
        if found(self.storage.open(&self.home().repair(), Access::Read))?.is_some() {
            return damage(DamageKind::RecordDamaged, "a repair was begun and has not finished");
        }
        let Some(root) = root else {
            // A new world's root is written before anything else of it.
            let untouched = view.head.seq == 0
                && shown.seq == 0
                && key.is_none()
                && tail.as_ref().is_none_or(|t| t.torn.is_none());
            return if untouched {
                Ok(None)
            } else {
                damage(DamageKind::RootInvalid, "the root is missing or unreadable")
            };
        };
        let is_ours = |world_ref: &WorldRef, public: &PublicKey| {
            root.world_ref == *world_ref && root.is_signed_by(public)
        };
        if view
            .state
            .world
            .as_ref()
            .is_some_and(|world| !is_ours(&world.world_ref, &world.public_key))
        {
            return damage(DamageKind::RootInvalid, "the root is not signed by this world's key");
        }
        if let Some(lost) =
            [root.head(), shown].into_iter().find(|head| head.seq > 0 && !passed.contains(head))
        {
            if let Some((_, torn)) = tail.as_ref().and_then(|tail| tail.torn.as_ref()) {
                return Ok(Some(torn.clone()));
            }
            let (held, end) = (RecordId(lost.seq), RecordId(view.head.seq));
            let what = if lost.seq > view.head.seq {
                format!("the journal ends at {end}, but had reached {held}")
            } else {
                format!("the journal's {held} is not the one that was signed")
            };
            return damage(DamageKind::JournalBehindRoot, &what);
        }
        match &view.state.world {
            Some(world) if key.is_none_or(|key| key.public() != world.public_key) => {
                damage(DamageKind::KeyInvalid, "the private key is missing, or is not this world's")
            }
            None if view.head.seq > 0 => {
                damage(DamageKind::RecordDamaged, "the first record does not create a world")
            }
            _ => Ok(None),
        }
    }

    /// Opens the newest file, with any torn tail set aside and its last batch surely on disk.
    fn resume(&self, view: &mut View, tail: Option<JournalEnd>) -> io::Result<Journal> {
        let (storage, directory) = (self.storage.clone(), self.home.entry(Home::ledger));
        let Some((JournalEnd { end, last_batch, torn }, segment)) = tail.zip(view.segments.last())
        else {
            view.segments.push(Segment::starting_at(1));
            return Journal::begin(storage, directory, self.limits, view.head);
        };
        if let Some((torn, _)) = torn {
            let path = self.home().aside().join(torn_name(Digest::of(&torn)));
            self.reserve.spend_on(|| storage.replace(&path, &torn))?;
        }
        let file = storage.open(&segment.path(&directory.path()), Access::Write)?;
        file.truncate(end)?;
        // After a failed sync, pages read back that the kernel will never write unless they are
        // written again. A full disk has no such pages, and may refuse even this.
        match file.write_at(end - last_batch.len() as u64, &last_batch) {
            Err(error) if super::storage::is_full(&error) && self.is_signed(view.head) => {}
            written => written?,
        }
        file.sync()?;
        storage.sync_dir(&directory.path())?;
        Ok(Journal::resume(
            storage,
            directory,
            self.limits,
            (segment.clone(), file),
            end,
            view.head,
        ))
    }

    /// Whether the root shows that everything up to `head` was durable.
    fn is_signed(&self, head: Head) -> bool {
        self.root.read().is_ok_and(|root| root.is_some_and(|root| root.head() == head))
    }

    /// Makes a world in an empty journal. Each step's leftovers are overwritten by the next try.
    fn create(&self, writer: &mut WriteState) -> io::Result<CheckpointSigner> {
        let key = SecretKey::generate()?;
        let world_ref = WorldRef::mint(entropy());
        let root = key.checkpoint(&world_ref, 1, Head::default());
        if !self.root.swap(read_or_nothing(&*self.root)?.as_ref(), &root)? {
            return Err(io::Error::other("the root moved while a world was being made"));
        }
        self.storage.replace(&self.home().key(), key.file_contents().as_bytes())?;
        self.write(writer, &[Arc::new(first_record(world_ref, key.public()))])?;
        Ok(CheckpointSigner { key, root })
    }

    /// Records each tail that is set aside and not yet in the ledger, from this recovery or one
    /// that a crash cut short, and brings an older ledger to this format.
    fn record_findings(&self, writer: &mut WriteState) -> io::Result<()> {
        let files = self.storage.list(&self.home().aside())?;
        let known = self.view.read().state.set_aside.clone();
        let records = files.iter().filter_map(|file| {
            let sha256 = file
                .name
                .strip_prefix("torn-")?
                .parse()
                .ok()
                .filter(|hash| !known.contains(hash))?;
            Some(Arc::new(Body::TailSetAside(SetAside { bytes: file.stamp.length, sha256 })))
        });
        let upgrade = Arc::new(Body::WorldUpgraded(WorldUpgraded { format: FORMAT }));
        let upgrade = (self.state(State::format) < FORMAT).then_some(upgrade);
        Ok(self.write(writer, &records.chain(upgrade).collect::<Vec<_>>())?)
    }
}

pub(super) fn first_record(world_ref: WorldRef, public_key: PublicKey) -> Body {
    Body::WorldCreated(WorldCreated {
        format: FORMAT,
        world_ref,
        world_generation: 1,
        world_incarnation: Incarnation::mint(entropy()),
        public_key,
        mark_threshold: Mark::for_new_world().threshold(),
    })
}
