//! Index faults: whatever is done to `index/`, no answer changes and no id runs twice.

use std::sync::Arc;

use anyhow::Result;
use fastrand::Rng;
use stepin_actors::ledger::Closing;
use tokio::task::spawn_blocking;

use super::ledger::Bench;
use crate::accounts::call::{Intent, Verb};
use crate::accounts::journal::RawJournal;
use crate::accounts::way::Way;
use crate::accounts::{Files, read_files};
use crate::checkers::Violation;
use crate::faults::disk::SimulatedDisk;
use crate::faults::index::Donors;
use crate::faults::index::IndexFault::{self, *};
use crate::patience::within;
use crate::rig::Rig;
use crate::tally::Tally;

const WORKER: &str = "agent";
/// What each world suffers, in turn.
const FAULTS: [IndexFault; 12] = [
    Missing, Stale, StalePages, Foreign, KeyLost, BitFlipped, CutShort, KeyLost, BitFlipped,
    KeyLost, BitFlipped, BitFlipped,
];

pub async fn run(worlds: usize, flips: usize, seed: u64) -> Tally {
    let (mut tally, mut rng) = (Tally::default(), Rng::with_seed(seed));
    let found = flip_bits(flips, &mut rng, &mut tally).await;
    tally.judge(&format!("the flips of seed {seed}"), found.map(|()| Vec::new()));
    let foreign = match Patient::new(1).await {
        Ok(other) => other.index(),
        Err(error) => {
            tally.judge("the other world", Err(error));
            return tally;
        }
    };
    for world in 1..=worlds {
        let found = suffer(world % 8 * 2 + 1, foreign.clone(), &mut rng, &mut tally).await;
        tally.judge(&format!("world {world} of seed {seed}"), found);
        eprintln!("{world} of {worlds} worlds, {} violations", tally.violations.len());
    }
    tally
}

/// Flips one bit at a time in the larger indexes of a ledger alone, and looks up every id.
async fn flip_bits(flips: usize, rng: &mut Rng, tally: &mut Tally) -> Result<()> {
    let disk = SimulatedDisk::new(0);
    let mut bench = Bench::new(&disk, 1)?;
    (0..3).try_for_each(|_| bench.session(100, Closing::Clean))?;
    let sound = read_files(&bench.home().index());
    let journal = Arc::new(RawJournal::read(&disk.files()));
    for _ in 0..flips {
        BitFlipped.inflict(&bench.home().index(), &sound, &Donors::default(), rng)?;
        tally.add("faults", 1);
        let journal = journal.clone();
        let asking = spawn_blocking(move || {
            bench.open()?;
            bench.finds_every_id(&journal)?;
            bench.close(Closing::Abrupt);
            anyhow::Ok(bench)
        });
        bench = within("a ledger with a flipped bit", asking).await???;
    }
    Ok(())
}

/// A world, and the ids that it has spent.
struct Patient {
    rig: Rig,
    spent: Vec<Intent>,
}

impl Patient {
    /// One that has been started and stopped this often. sled's files change with each opening.
    async fn new(sessions: usize) -> Result<Self> {
        let mut patient = Self { rig: Rig::new(Some(SimulatedDisk::new(0)))?, spent: Vec::new() };
        patient.rig.start().await?;
        patient.rig.run(WORKER).await?;
        patient.rig.shutdown().await?;
        for _ in 0..sessions {
            patient.session(sessions).await?;
        }
        Ok(patient)
    }

    async fn session(&mut self, acts: usize) -> Result<()> {
        self.rig.start().await?;
        for _ in 0..acts {
            self.act().await?;
        }
        self.rig.shutdown().await
    }

    fn index(&self) -> Files {
        read_files(&self.rig.home().join("index"))
    }

    async fn act(&mut self) -> Result<()> {
        let nth = self.spent.len();
        let effect = Verb::Effect { way: Way::ALL[nth % 3], in_scope: true };
        let request = Intent::new(WORKER, 1, [Verb::Drive, effect][nth % 2]).with_id(nth);
        if request.verb == effect {
            self.rig.approve(&request).await?;
        }
        self.rig.carry_out(&request).await?;
        self.spent.push(request);
        Ok(())
    }

    async fn repeat_every_id(&self) -> Result<()> {
        for request in &self.spent {
            self.rig.expect(request, "repeated APPLIED").await?;
        }
        Ok(())
    }
}

async fn suffer(
    sessions: usize,
    foreign: Files,
    rng: &mut Rng,
    tally: &mut Tally,
) -> Result<Vec<Violation>> {
    let mut patient = Patient::new(sessions).await?;
    let mut violations = Vec::new();
    let mut donors = Donors { earlier: Files::new(), foreign };
    // A rebuild leaves sled fresh, so only the first fault meets its old files.
    let mut faults = FAULTS;
    rng.shuffle(&mut faults);
    for fault in faults {
        if matches!(fault, Stale | StalePages) {
            donors.earlier = patient.index();
            patient.session(1).await?;
        }
        fault.inflict(&patient.rig.home().join("index"), &patient.index(), &donors, rng)?;
        tally.add("faults", 1);
        patient.rig.start().await?;
        // The first to meet the damage has it mended, so each must sometimes be first.
        let mut order = [0, 1, 2];
        rng.shuffle(&mut order);
        for turn in order {
            match turn {
                0 => patient.repeat_every_id().await?,
                1 => patient.act().await?,
                _ => violations.extend(within("answers", patient.rig.question()).await??),
            }
        }
        patient.rig.shutdown().await?;
    }
    patient.rig.start().await?;
    violations.extend(patient.rig.judge().await?.1);
    Ok(violations)
}
