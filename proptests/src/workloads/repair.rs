//! A repair that is cut short at any storage call, and then run again.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use stepin::Code;
use stepin::storage::{Access, Storage};
use stepin_actors::ledger::Closing;

use super::ledger::Bench;
use crate::accounts::Files;
use crate::accounts::diary::Diary;
use crate::accounts::journal::RawJournal;
use crate::checkers::{Breaches, Violation};
use crate::faults::disk::SimulatedDisk;

/// A ledger that is damaged past what a crash can do.
pub struct Wreck {
    bench: Bench,
    disk: SimulatedDisk,
    /// The files as the damage left them.
    found: Files,
}

impl Wreck {
    pub fn new(disk: &SimulatedDisk, seed: u64) -> Result<Self> {
        let mut bench = Bench::new(disk, seed)?;
        let mut rng = Rng::with_seed(seed);
        bench.session(4, Closing::Abrupt)?;
        disk.power_cycle();
        let home = bench.home().path().to_owned();
        let files = disk.files();
        let journal: Vec<_> = files.iter().filter(|(path, _)| path.starts_with("ledger")).collect();
        let (path, bytes) = rng.choice(&journal).context("there is no journal")?;
        let file = disk.open(&home.join(path), Access::Write)?;
        let at = rng.usize(..200);
        match seed % 4 {
            0 => file.write_at(at as u64, &[bytes[at] ^ 1])?,
            1 => disk.remove(&home.join(path))?,
            2 => disk.remove(&home.join("root"))?,
            _ => disk.remove(&home.join("key"))?,
        }
        file.sync()?;
        [home.join("ledger"), home].iter().try_for_each(|directory| disk.sync_dir(directory))?;
        Ok(Self { bench, disk: disk.clone(), found: disk.files() })
    }

    /// Opens the ledger and repairs it. Says whether it is whole then.
    pub fn repair(&mut self) -> bool {
        let repaired = self.bench.open().and_then(|()| self.bench.writer().repair());
        self.bench.close(Closing::Abrupt);
        repaired.map_or_else(|refusal| refusal.code == Code::WorldNotSealed, |_| true)
    }

    pub fn judge(mut self) -> Result<Vec<Violation>> {
        ensure!(self.repair(), "the repair could not be finished");
        self.disk.power_cycle();
        let found = compare(&self.found, &self.disk.files());
        // The seal was right, and what was said before it is no longer owed.
        self.bench.diary = Diary::starting_at(self.bench.diary.number());
        Ok(found.into_iter().chain(self.bench.judge()?).collect())
    }
}

/// A finished repair has destroyed nothing of what it `found`, and says which record it follows.
pub fn compare(found: &Files, files: &Files) -> Vec<Violation> {
    let mut breaches = Breaches::default();
    let is_evidence = |path: &Path| path.starts_with("ledger") || path == Path::new("key");
    for (path, bytes) in found.iter().filter(|(path, _)| is_evidence(path)) {
        let is_kept = files.iter().any(|(other, kept)| other.ends_with(path) && kept == bytes);
        breaches.require(is_kept, || format!("{} was destroyed", path.display()));
    }
    let (before, after) = (RawJournal::read(found), RawJournal::read(files));
    let repairs = after.of_kind("world-repaired@1").filter(|entry| before.get(entry.seq).is_none());
    let follows = repairs.map(|entry| entry.number("/follows/seq"));
    let follows = follows.collect::<Vec<_>>();
    let good = before.entries.len();
    breaches.require(follows == [good as u64], || format!("it follows {follows:?}, not {good}"));
    let lines = |journal: &RawJournal| -> Vec<_> {
        journal.entries.iter().take(good).map(|entry| entry.line.clone()).collect()
    };
    breaches.require(lines(&before) == lines(&after), || "a good record was changed".into());
    breaches.under("repair").collect()
}
