//! Power cuts: at every storage call of a workload, and again during the recovery.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use fastrand::Rng;
use nix::errno::Errno;
use stepin_actors::ledger::Closing;

use super::ledger::Bench;
use super::load::Load;
use super::repair::Wreck;
use crate::accounts::time::Shift;
use crate::checkers::Violation;
use crate::faults::disk::{Mishap, SimulatedDisk};
use crate::patience::within;
use crate::rig::Rig;
use crate::tally::Tally;

const LEDGER_STEPS: usize = 14;
/// Each of a world's callers makes this many calls.
const WORLD_CALLS: usize = 12;
/// A recovery seldom makes more storage calls than this.
const RECOVERY_CALLS: u64 = 60;

/// What a power cut strikes.
#[derive(Clone, Copy, Debug)]
pub enum PowerTarget {
    Ledger,
    Repair,
    World,
}

/// One run of a workload.
#[derive(Clone, Copy, Debug)]
struct Plan {
    workload: u64,
    /// The storage call that is cut.
    cut: u64,
    /// Decides the errors before the cut, what the cut keeps, and the cuts during recovery.
    luck: u64,
}

/// Cuts workload after workload at each of its calls, until there have been `wanted` runs. With
/// too few for that, the cuts are spread evenly over one workload.
pub async fn run(subject: PowerTarget, wanted: usize, seed: u64, tally: &mut Tally) {
    let (mut rng, mut runs) = (Rng::with_seed(seed), 0);
    let mut workload = u64::from(rng.u32(..));
    while runs < wanted && tally.violations.is_empty() {
        // Workloads are numbered in a row, so that those chosen by remainder all get their turn.
        workload += 1;
        let calls = match subject.count_calls(workload).await {
            Ok(calls) => calls,
            Err(error) => return tally.judge("a run without faults", Err(error)),
        };
        let cuts = calls.min((wanted - runs) as u64);
        for cut in (0..cuts).map(|nth| nth * calls / cuts) {
            let plan = Plan { workload, cut, luck: rng.u64(..) };
            let found = match subject {
                PowerTarget::Ledger => cut_ledger(plan, tally),
                PowerTarget::Repair => cut_repair(plan, tally),
                PowerTarget::World => cut_world(plan, tally).await,
            };
            tally.judge(&format!("{subject:?} {plan:?} of seed {seed}"), found);
            runs += 1;
        }
        eprintln!("{subject:?}: {runs} of {wanted} runs, {} violations", tally.violations.len());
    }
}

impl PowerTarget {
    async fn count_calls(self, workload: u64) -> Result<u64> {
        let disk = SimulatedDisk::new(0);
        match self {
            Self::Ledger => Bench::new(&disk, workload)?.work(LEDGER_STEPS),
            Self::Repair => {
                let mut wreck = Wreck::new(&disk, workload)?;
                let before = disk.calls();
                ensure!(wreck.repair(), "the repair failed");
                return Ok(disk.calls() - before);
            }
            Self::World => {
                let mut rig = Rig::new(Some(disk.clone()))?;
                work(&mut rig, workload, |made| made < WORLD_CALLS).await?;
                rig.crash().await?;
            }
        }
        Ok(disk.calls())
    }
}

impl Plan {
    /// Has `disk` cut. Every other time, errors come shortly before.
    fn arm(self, disk: &SimulatedDisk, tally: &mut Tally) -> Rng {
        let mut rng = Rng::with_seed(!self.luck);
        disk.plan(self.cut, Mishap::PowerCut);
        let errors = if self.cut > 0 { [0, 0, 1, 3][rng.usize(..4)] } else { 0 };
        let places: BTreeSet<_> =
            (0..errors).map(|_| rng.u64(self.cut.saturating_sub(60)..self.cut)).collect();
        for place in &places {
            disk.plan(*place, Mishap::Error([Errno::EIO, Errno::ENOSPC][rng.usize(..2)]));
        }
        tally.add("errors", places.len());
        rng
    }
}

/// Brings the power back, once all that was planned has struck.
fn power_cycle(disk: &SimulatedDisk, tally: &mut Tally) -> Result<()> {
    ensure!(disk.has_fired() && !disk.is_powered(), "a planned fault never fired");
    disk.power_cycle();
    tally.add("power_cuts", 1);
    Ok(())
}

fn cut_ledger(plan: Plan, tally: &mut Tally) -> Result<Vec<Violation>> {
    let disk = SimulatedDisk::new(plan.luck);
    let mut rng = plan.arm(&disk, tally);
    let mut bench = Bench::new(&disk, plan.workload)?;
    for recoveries_cut in (0..=rng.u8(1..=2)).rev() {
        // Errors change the count of calls, so the work goes on until the cut comes.
        bench.work(20 * LEDGER_STEPS);
        bench.close(Closing::Abrupt);
        power_cycle(&disk, tally)?;
        bench.diary.note_death(&disk.files());
        if recoveries_cut > 0 {
            disk.plan(rng.u64(..RECOVERY_CALLS), Mishap::PowerCut);
        }
    }
    tally.add("acknowledged", bench.diary.history().acknowledged());
    bench.judge()
}

fn cut_repair(plan: Plan, tally: &mut Tally) -> Result<Vec<Violation>> {
    let disk = SimulatedDisk::new(plan.luck);
    let mut wreck = Wreck::new(&disk, plan.workload)?;
    let mut rng = plan.arm(&disk, tally);
    for repairs_cut in [1, 0] {
        while disk.is_powered() {
            wreck.repair();
        }
        power_cycle(&disk, tally)?;
        if repairs_cut > 0 {
            disk.plan(rng.u64(..2 * RECOVERY_CALLS), Mishap::PowerCut);
        }
    }
    wreck.judge()
}

async fn cut_world(plan: Plan, tally: &mut Tally) -> Result<Vec<Violation>> {
    let disk = SimulatedDisk::new(plan.luck);
    let mut rng = plan.arm(&disk, tally);
    let mut rig = Rig::new(Some(disk.clone()))?;
    for recoveries_cut in [1, 0] {
        // A start that an error refuses is tried again.
        while disk.is_powered() && rig.diary.seal().is_none() {
            work(&mut rig, plan.workload, |made| disk.is_powered() && made < 99).await?;
            rig.halt().await?;
        }
        power_cycle(&disk, tally)?;
        rig.note_death();
        rig.shift(Shift::Reboot);
        if recoveries_cut > 0 {
            disk.plan(rng.u64(..RECOVERY_CALLS), Mishap::PowerCut);
        }
    }
    work(&mut rig, plan.workload, |made| made < 4).await?;
    // An effect whose caller has left may still be under way.
    rig.crash().await?;
    rig.start().await?;
    let (evidence, violations) = rig.judge().await?;
    tally.add_up(&evidence);
    Ok(violations)
}

/// Starts the world, if the disk lets it, and puts it under load.
async fn work(rig: &mut Rig, seed: u64, goes_on: impl Fn(usize) -> bool) -> Result<()> {
    if within("the world to start", rig.try_start()).await?.is_ok() {
        let load = Load::of(rig, 12, 5);
        within("the callers", load.run(2, seed, goes_on)).await?;
    }
    Ok(())
}
