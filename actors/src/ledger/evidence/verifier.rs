//! One pass over the evidence, which stops at the first flaw.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::derived::Derived;
use super::parallel::in_order;
use super::reading::{self, CheckedFile};
use super::{Flaw, Inventory, ListedFile, Verification, Verify};
use crate::ledger::segment::{Break, Segment};
use crate::ledger::storage::{DISK, Disk};
use crate::ledger::tenancy::Location;
use crate::ledger::{Payloads, SecretKey, root};
use crate::model::audit::Audit;
use crate::model::records::{
    Body, Checkpoint, Group, Head, StorageRecord, WorldRecord, WorldRepaired,
};
use crate::model::{Digest, RecordId};

const MAX_KEY: u64 = 1024;
/// Most payloads take less time to check than to hand to another thread.
const PAYLOADS_PER_LOT: usize = 16;

/// A payload, as the records so far speak of it.
pub(super) struct Mention {
    /// The last record that names it.
    seq: u64,
    pub forgotten: bool,
}

struct Verifier<'a> {
    verify: &'a Verify,
    report: Verification,
    audit: Audit,
    head: Head,
    /// The checkpoints that the chain has yet to reach, each with the name of its file.
    checkpoints: Vec<(String, Checkpoint)>,
    payloads: HashMap<Digest, Mention>,
    /// What records say can be derived from each payload, with the first record that says it.
    derived: HashMap<Digest, HashMap<Derived, u64>>,
    /// The files that were read, for an export's inventory.
    seen: Vec<ListedFile>,
}

impl Verify {
    /// Reads all the evidence. It blocks.
    pub fn run(&self) -> Verification {
        Verifier::new(self).report()
    }

    /// Checks only the chain, and gives the payloads that it names.
    pub(super) fn named_payloads(&self) -> Result<HashMap<Digest, Mention>, Flaw> {
        let mut verifier = Verifier::new(self);
        verifier.check_chain(false)?;
        Ok(verifier.payloads)
    }
}

impl<'a> Verifier<'a> {
    fn new(verify: &'a Verify) -> Self {
        let (report, audit, head, checkpoints, payloads, derived, seen) = Default::default();
        Self { verify, report, audit, head, checkpoints, payloads, derived, seen }
    }

    fn report(mut self) -> Verification {
        let flaw = self.check_all().err();
        let world = self.audit.state().world.clone();
        Verification {
            ok: flaw.is_none(),
            flaw,
            world_generation: world.as_ref().map(|world| world.world_generation),
            public_key: world.as_ref().map(|world| world.public_key),
            world_ref: world.map(|world| world.world_ref),
            records: self.head.seq,
            ..self.report
        }
    }

    fn check_all(&mut self) -> Result<(), Flaw> {
        let Verify { home, own_root, root, key, .. } = self.verify;
        if !home.ledger().is_dir() {
            return Err(Flaw::new(
                "there is no ledger here, so this is neither a home nor an export",
            ));
        } else if home.repair().exists() {
            return Err(Flaw::new("a repair was begun and has not finished"));
        }
        self.check_sorts()?;
        let has_inventory = home.path().join(Inventory::FILE).exists();
        let is_export = !home.key().exists() && (has_inventory || !home.lock_file().exists());
        let inventory = is_export.then(|| Inventory::read(home.path())).transpose()?;
        // The root is read before the journal, which a running daemon keeps ahead of it.
        let elsewhere = root.as_ref().filter(|_| !is_export && !home.root().exists());
        let own = own_root.as_ref().or(elsewhere).cloned().unwrap_or_else(|| home.root());
        let own = self.read_checkpoint(&own, "root");
        let given = root
            .as_ref()
            .map(|file| self.read_checkpoint(file, &file.display().to_string()))
            .transpose();
        self.check_chain(is_export)?;

        self.seen.push(own?);
        given?;
        if let Some((file, checkpoint)) = self.checkpoints.first() {
            let what =
                format!("it is missing: {file} signs records up to {}", RecordId(checkpoint.seq));
            return Err(Flaw::new(what).at(self.head.seq + 1));
        } else if is_export && self.report.signed_through < self.head.seq {
            return Err(Flaw::new("no signature covers it").at(self.report.signed_through + 1));
        }
        let own_key = self
            .audit
            .state()
            .world
            .as_ref()
            .ok_or_else(|| Flaw::new("the ledger is empty"))?
            .public_key;
        if key.is_some_and(|pinned| pinned != own_key) {
            return Err(Flaw::new(format!(
                "it is signed by {own_key}, which is not the pinned key"
            ))
            .within("root"));
        }
        // Only whoever holds the key is trusted with records that are not signed yet.
        let held = || SecretKey::parse(&DISK.read(&home.key(), MAX_KEY).ok()?);
        if !is_export && held().is_none_or(|key| key.public() != own_key) {
            let what = "it is missing, or is not the key that signed the ledger";
            return Err(Flaw::new(what).within("key"));
        }
        self.report.pinned = key.is_some();
        self.check_payloads(is_export)?;
        if !is_export && home.sealed().exists() {
            return Err(
                Flaw::new("the world was sealed, and has not been repaired").within("sealed")
            );
        }
        inventory.map_or(Ok(()), |inventory| inventory.check(home.path(), &self.seen))
    }

    /// Opening a pipe or a device that stands in for a file could wait for ever.
    fn check_sorts(&self) -> Result<(), Flaw> {
        let directory = self.verify.home.path();
        let within = |folder: &'static str| {
            let entries = fs::read_dir(directory.join(folder)).into_iter().flatten().flatten();
            entries
                .filter(|entry| !entry.file_type().is_ok_and(|sort| sort.is_file()))
                .map(move |entry| Path::new(folder).join(entry.file_name()))
        };
        let paths = ["root", "key", Inventory::FILE].map(PathBuf::from).into_iter();
        let is_odd =
            |path: &PathBuf| fs::metadata(directory.join(path)).is_ok_and(|it| !it.is_file());
        match paths.chain(within("ledger")).chain(within("payloads")).find(is_odd) {
            Some(path) => Err(Flaw::new("it is not a regular file").within(path.display())),
            None => Ok(()),
        }
    }

    fn read_checkpoint(&mut self, file: &Path, name: &str) -> Result<ListedFile, Flaw> {
        let flaw = |error| Flaw::new(format!("it holds no checkpoint: {error}")).within(name);
        let bytes = DISK.read(file, root::MAX_ROOT).map_err(flaw)?;
        self.checkpoints.push((name.into(), root::parse(&bytes).map_err(flaw)?));
        Ok(ListedFile::of(name.into(), &bytes))
    }

    fn check_chain(&mut self, is_export: bool) -> Result<(), Flaw> {
        let Verify { home, progress, .. } = self.verify;
        let segments = Segment::list(DISK, &home.ledger())
            .map_err(|error| Flaw::new(error).within("ledger"))?;
        let total = segments.iter().map(|segment| segment.stamp.length).sum();
        let mut done = 0;
        let mut left = segments.len();
        let read = |segment: &Segment| reading::read(home.path(), segment, is_export);
        let read = in_order(&segments, read, |part| {
            (done, left) = (done + part.length, left - 1);
            progress(done.min(total), total);
            let path = part.path.clone();
            self.take(part, left == 0 && !is_export)
                .map_err(|flaw| Flaw { file: flaw.file.or(Some(path)), ..flaw })
        });
        progress(total, total);
        read
    }

    fn take(&mut self, part: CheckedFile, may_be_torn: bool) -> Result<(), Flaw> {
        let next = self.head.seq + 1;
        if part.follows.seq != self.head.seq {
            return Err(Flaw::new(Break::Misnamed).at(next));
        } else if part.follows.hash != self.head.hash && !part.records.is_empty() {
            return Err(Flaw::new(Break::Unchained).at(next));
        }
        self.seen.extend(part.item);
        for (hash, body) in &part.records {
            let seq = self.head.seq + 1;
            self.audit.take(body).map_err(|breach| Flaw::new(breach).at(seq))?;
            if let Body::WorldRepaired(WorldRepaired { follows, .. }) = body
                && ![self.head, Head::default()].contains(follows)
            {
                return Err(Flaw::new("a repair does not follow the hash that it names").at(seq));
            }
            self.note(seq, body);
            self.head = Head { seq, hash: *hash };
            self.check_signatures()?;
        }
        match part.fault {
            Some((_, Some(torn))) if may_be_torn && self.checkpoints.is_empty() => {
                self.report.torn_bytes = torn;
            }
            Some((fault, _)) => return Err(Flaw::new(fault).at(self.head.seq + 1)),
            None => {}
        }
        Ok(())
    }

    fn note(&mut self, seq: u64, body: &Body) {
        use WorldRecord as W;
        if let Some((payload, claim)) = Derived::claimed_by(body, self.audit.state()) {
            self.derived.entry(payload).or_default().entry(claim).or_insert(seq);
        }
        self.payloads.extend(
            body.payloads().into_iter().map(|hash| (hash, Mention { seq, forgotten: false })),
        );
        match body.group() {
            Group::Storage(StorageRecord::PayloadsForgotten(gone)) => {
                let forgotten = |hash: &Digest| (*hash, Mention { seq, forgotten: true });
                self.payloads.extend(gone.payload_hashes.iter().map(forgotten));
            }
            Group::World(W::Repaired(repair)) => self.report.repairs.push(repair.clone()),
            Group::World(W::Created(_) | W::Upgraded(_) | W::ClockChanged(_))
            | Group::Storage(StorageRecord::TailSetAside(_)) => {}
            Group::Worker(_) | Group::Intervention(_) | Group::Authority(_) => {}
            Group::Effect(_) | Group::Call(_) => {}
        }
    }

    /// Checks each checkpoint that the chain has now reached.
    fn check_signatures(&mut self) -> Result<(), Flaw> {
        let (head, Some(world)) = (self.head, &self.audit.state().world) else { return Ok(()) };
        for (file, checkpoint) in
            self.checkpoints.extract_if(.., |(_, checkpoint)| checkpoint.seq <= head.seq)
        {
            if checkpoint.world_ref != world.world_ref
                || !checkpoint.is_signed_by(&world.public_key)
            {
                return Err(Flaw::new("its signature is not this world's").within(file));
            } else if checkpoint.seq > 0 && checkpoint.head() != head {
                let what = format!("it, or a record before it, is not the one that {file} signs");
                return Err(Flaw::new(what).at(head.seq));
            }
            self.report.signed_through = self.report.signed_through.max(checkpoint.seq);
        }
        Ok(())
    }

    fn check_payloads(&mut self, is_export: bool) -> Result<(), Flaw> {
        let store = Payloads::new(Arc::new(Disk), Location::fixed(self.verify.home.payloads()));
        let mut named: Vec<_> = self.payloads.iter().collect();
        named.sort_unstable_by_key(|(_, named)| named.seq);
        // Its item, or nothing if it is gone as the ledger says.
        let check = |&(&hash, named): &(&Digest, &Mention)| {
            let path = format!("payloads/{hash}");
            let bytes = match store.get(hash) {
                Ok(bytes) => bytes,
                Err(_) if named.forgotten && !store.holds(hash) => return Ok(None),
                Err(refusal) => return Err(Flaw::new(refusal.message).at(named.seq).within(path)),
            };
            if let Some(claims) = self.derived.get(&hash) {
                Derived::check(claims, &bytes, &store)?;
            }
            Ok(Some(ListedFile { path, bytes: bytes.len() as u64, sha256: hash }))
        };
        let lots: Vec<_> = named.chunks(PAYLOADS_PER_LOT).collect();
        let check_lot = |lot: &&[_]| Ok(lot.iter().map(check).collect::<Vec<_>>());
        in_order(&lots, check_lot, |checked| {
            for item in checked {
                let item = item?;
                self.report.payloads += u64::from(item.is_some());
                self.report.payloads_forgotten += u64::from(item.is_none());
                self.seen.extend(item.filter(|_| is_export));
            }
            Ok(())
        })
    }
}
