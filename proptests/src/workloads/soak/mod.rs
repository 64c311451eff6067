//! The soak: a real runtime process is killed at random under load, while its hosts live on.

pub mod repairer;
mod setup;
pub mod victim;

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fastrand::Rng;

use self::setup::LIMITS;
use super::orphans::Orphans;
use super::repair;
use crate::accounts::diary::{Condition, DiaryEvent};
use crate::accounts::journal;
use crate::checkers::{self, LOST, REPEATED, Violation};
use crate::faults::home::{Tampering, moved};
use crate::rig::Rig;
use crate::tally::Tally;

/// Each check reads a world's whole history, so a new one is begun after this many kills.
const KILLS_PER_WORLD: usize = 25;

/// Kills until either limit is reached.
pub async fn run(time: Duration, kills: usize, seed: u64) -> Tally {
    let (mut tally, mut rng, began) = (Tally::default(), Rng::with_seed(seed), Instant::now());
    let goes_on = |tally: &Tally| began.elapsed() < time && tally.count("kills") < kills;
    ["kills", "acknowledged"].into_iter().for_each(|name| tally.add(name, 0));
    while goes_on(&tally) && tally.violations.is_empty() {
        let found = soak_one_world(&mut rng, &mut tally, goes_on).await;
        tally.judge(&format!("the soak of seed {seed}"), found);
        let [kills, acknowledged] = ["kills", "acknowledged"].map(|name| tally.count(name));
        let seconds = began.elapsed().as_secs();
        let violations = tally.violations.len();
        eprintln!(
            "{seconds} s: {kills} kills, {acknowledged} acknowledged, {violations} violations"
        );
    }
    for (name, check) in [("lost", LOST), ("repeated", REPEATED)] {
        tally.add(name, tally.violations.iter().filter(|found| found.check == check).count());
    }
    tally
}

async fn soak_one_world(
    rng: &mut Rng,
    tally: &mut Tally,
    goes_on: impl Fn(&Tally) -> bool,
) -> Result<Vec<Violation>> {
    let mut rig = Rig::new(None)?;
    rig.adjust(|builder| builder.limits(LIMITS));
    let _hosts = Orphans::adopt()?;
    for nth in 0..KILLS_PER_WORLD {
        if goes_on(tally) {
            // This damage loses no record, so every law holds across its repair.
            if nth == KILLS_PER_WORLD / 2 {
                let comes_back = (tally.count("kills") / KILLS_PER_WORLD).is_multiple_of(2);
                lose_the_root(&mut rig, comes_back).await?;
                repairer::kill_until_whole(&rig, rng, tally).await?;
                rig.note_death();
            }
            victim::kill_one(&rig, rng, tally).await?;
            tally.add("kills", 1);
            rig.note_death();
        }
    }
    rig.start().await?;
    let (evidence, mut violations) = rig.judge().await?;
    tally.add_up(&evidence);
    violations.extend(wreck(&rig, rng, tally).await?);
    Ok(violations)
}

/// Takes the root away. If it comes back, a runtime has sealed first, and must stay sealed.
async fn lose_the_root(rig: &mut Rig, comes_back: bool) -> Result<()> {
    let root = rig.home().join("root");
    rig.diary.note(DiaryEvent::Found(Condition::Tampered));
    Tampering::Renamed.inflict(&root)?;
    if comes_back {
        rig.try_start().await?;
        rig.halt().await?;
        fs::rename(moved(&root), root)?;
    }
    Ok(())
}

/// Flips a bit of the journal, and judges its repair. That loses records, so it comes last.
async fn wreck(rig: &Rig, rng: &mut Rng, tally: &mut Tally) -> Result<Vec<Violation>> {
    let files = rig.durable_files();
    // The flipped bit lies before the root, so that it cannot pass for a torn tail.
    let (path, bytes) =
        files.iter().find(|(path, _)| path.starts_with("ledger")).context("there is no journal")?;
    let mut bytes = bytes.clone();
    let anchored = journal::root(&files)["seq"].as_u64();
    let lines = bytes.split_inclusive(|byte| *byte == b'\n').take(anchored.unwrap_or(1) as usize);
    let at = rng.usize(..lines.map(<[u8]>::len).sum::<usize>().min(bytes.trim_ascii_end().len()));
    bytes[at] ^= 1;
    rig.diary.note(DiaryEvent::Found(Condition::Tampered));
    fs::write(rig.home().join(path), bytes)?;
    // With its snapshot, a runtime would not read so far back.
    if rig.home().join("index").exists() {
        fs::remove_dir_all(rig.home().join("index"))?;
    }
    let found = rig.durable_files();
    repairer::kill_until_whole(rig, rng, tally).await?;
    let repaired = rig.evidence();
    let mut violations = repair::compare(&found, &repaired.files);
    violations.extend(checkers::check_repaired(&repaired));
    violations.extend(checkers::verify(&repaired.files)?);
    Ok(violations)
}
