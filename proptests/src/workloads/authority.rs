//! Effects and authority under load, while participants and runtimes die and the disk fails.

use std::io::ErrorKind;

use anyhow::Result;
use fastrand::Rng;
use stepin::faults::{Point, StoragePoint};

use super::load::Load;
use crate::caller::AGENTS;
use crate::checkers::Violation;
use crate::faults::disk::SimulatedDisk;
use crate::faults::victims::participants;
use crate::patience::{until, within};
use crate::rig::Rig;
use crate::tally::Tally;

const CALLERS: u64 = 5;
const CRASHES: usize = 3;
/// How many faults come before each crash.
const FAULTS: usize = 4;

pub async fn run(worlds: usize, seed: u64) -> Tally {
    let (mut tally, mut rng) = (Tally::default(), Rng::with_seed(seed));
    for world in 1..=worlds {
        let found = suffer(&mut rng, &mut tally).await;
        tally.judge(&format!("world {world} of seed {seed}"), found);
        eprintln!("{world} of {worlds} worlds, {} violations", tally.violations.len());
    }
    tally
}

async fn suffer(rng: &mut Rng, tally: &mut Tally) -> Result<Vec<Violation>> {
    let mut rig = Rig::new(Some(SimulatedDisk::new(0)))?;
    for _ in 0..CRASHES {
        within("the world to start", rig.try_start()).await??;
        let (load, seed) = (Load::of(&rig, 40, 1), rng.u64(..));
        tokio::select! {
            () = load.run(CALLERS, seed, |_| true) => {}
            done = sabotage(&rig, rng) => done?,
        }
        rig.crash().await?;
        tally.add("faults", FAULTS + 1);
    }
    rig.start().await?;
    let (evidence, violations) = rig.judge().await?;
    tally.add_up(&evidence);
    Ok(violations)
}

async fn sabotage(rig: &Rig, rng: &mut Rng) -> Result<()> {
    let some_calls = async |rng: &mut Rng| {
        let due = rig.diary.calls() + rng.usize(20..80);
        until("more calls", async || rig.diary.calls() >= due).await
    };
    for _ in 0..FAULTS {
        some_calls(rng).await?;
        let victims = participants(AGENTS[rng.usize(..3)]);
        let (probe, nth) = (&rig.probe, rng.usize(..3));
        let armed = match rng.u8(..3) {
            0 => probe.on(Point::BeforeSend).kill(victims[rng.usize(..victims.len())].clone()),
            1 => probe.on([Point::BeforeSend, Point::BeforeSettle, Point::Appending][nth]).die(),
            _ => {
                use StoragePoint::{JournalSync, JournalWrite, RootWrite};
                rig.sources
                    .storage
                    .on([JournalWrite, JournalSync, RootWrite][nth])
                    .fail(ErrorKind::Other)
            }
        };
        within("a fault to fire", armed.fired()).await?;
    }
    some_calls(rng).await
}
