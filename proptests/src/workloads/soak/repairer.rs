//! A repair in a process of its own, and the killing of it.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use super::setup::builder;
use crate::accounts::diary::{Condition, Diary, DiaryEvent};
use crate::patience::within;
use crate::rig::Rig;
use crate::tally::Tally;

/// Kills one repair after another, each later than the last, until one finds the world whole.
pub async fn kill_until_whole(rig: &Rig, rng: &mut Rng, tally: &mut Tally) -> Result<()> {
    let shifts = serde_json::to_string(&rig.diary.history().shifts)?;
    for round in 0..20 {
        let mut command = Command::new("/proc/self/exe");
        command
            .arg("repairer")
            .arg(rig.home())
            .arg(&shifts)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut repairer = command.kill_on_drop(true).spawn()?;
        let mut lines = BufReader::new(repairer.stdout.take().context("no pipe")?).lines();
        let is_sealed =
            within("a repair", lines.next_line()).await??.context("it ended")? == "true";
        if is_sealed {
            rig.diary.note(DiaryEvent::Found(Condition::Sealed("a repair found it so".into())));
            rig.diary.note(DiaryEvent::Found(Condition::Repairing));
            tokio::time::sleep(Duration::from_micros(rng.u64(..4000 << round))).await;
        }
        repairer.kill().await?;
        if !is_sealed {
            rig.diary.note(DiaryEvent::Found(Condition::Whole));
            ensure!(round > 0, "the damage sealed nothing, or its seal did not stand");
            tally.add("repairs", 1);
            tally.add("repairs_cut_short", round - 1);
            return Ok(());
        }
    }
    bail!("the repair was never finished")
}

/// The process that is killed in a repair. It first prints whether the world is sealed.
pub async fn run(home: &Path, shifts: &str) -> Result<()> {
    let world = builder(home, shifts, &Diary::default())?.0.start().await?;
    let is_sealed = world.reader().status().await?.damage.is_some();
    println!("{is_sealed}");
    if is_sealed {
        world.person().repair().await?;
    }
    // This ends with the harness, should that die first.
    tokio::task::spawn_blocking(|| std::io::stdin().lines().count()).await?;
    Ok(())
}
