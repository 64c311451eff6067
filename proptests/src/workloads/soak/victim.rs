//! A runtime under load in a process of its own, and the killing of it.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use nix::sys::signal::Signal;
use serde_json::{from_str, to_string};
use stepin::Query;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use super::setup::builder;
use crate::accounts::diary::{Diary, DiaryEvent};
use crate::faults::home::Tampering;
use crate::patience::within;
use crate::rig::{self, Rig};
use crate::tally::Tally;
use crate::workloads::load::{Load, worth_repeating};

const CALLERS: u64 = 6;
const HARMLESS: [(&str, Tampering); 4] = [
    ("lock", Tampering::Removed),
    ("reserve", Tampering::Removed),
    ("reserve", Tampering::Renamed),
    ("lock", Tampering::Replaced),
];

/// What the process is told.
#[derive(clap::Args)]
pub struct VictimArguments {
    home: PathBuf,
    witnesses: PathBuf,
    /// Seeds its load
    luck: u64,
    /// The number of its first call
    first: u64,
    /// The requests to make again, as JSON
    repeats: String,
    /// What has been done to the clock, as JSON
    shifts: String,
}

/// Starts one, notes what it prints in the rig's diary, and kills it at a random moment.
pub async fn kill_one(rig: &Rig, rng: &mut Rng, tally: &mut Tally) -> Result<()> {
    let history = rig.diary.history();
    let (repeats, shifts) = (to_string(&worth_repeating(&history))?, to_string(&history.shifts)?);
    let mut command = Command::new("/proc/self/exe");
    command.arg("victim").args([&rig.home(), &rig.witnesses.socket]);
    command.args([rng.u64(..).to_string(), rig.diary.number().to_string(), repeats, shifts]);
    let mut victim = command.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
    let mut events = BufReader::new(victim.stdout.take().context("no pipe")?).lines();
    // Some die while they recover, most under load, and some live to flush their indexes.
    let (mut answers, micros) = match rng.u8(..10) {
        0 | 1 => (0, rng.u64(..25_000)),
        2 => (1, rng.u64(230_000..330_000)),
        _ => (rng.usize(1..40), rng.u64(..10_000)),
    };
    let note = |line: String| {
        // The kill may cut the last line short.
        let event = from_str(&line).ok();
        let is_load = matches!(event, Some(DiaryEvent::Heard(..)));
        if let Some(DiaryEvent::Shifted(shift)) = event {
            rig.sources.follow(shift);
        }
        event.into_iter().for_each(|event| rig.diary.note(event));
        is_load
    };
    // Counting answers gives a slow machine as much work between kills as a fast one.
    while answers > 0 {
        answers -=
            usize::from(note(within("load", events.next_line()).await??.context("it ended")?));
    }
    // A runtime needs none of these under its name, so it must carry on.
    if let Some((entry, how)) = HARMLESS.get(rng.usize(..4 * HARMLESS.len())) {
        tally.add("tamperings", how.inflict(&rig.home().join(entry)).is_ok().into());
    }
    let reading = async {
        while let Some(line) = events.next_line().await? {
            note(line);
        }
        anyhow::Ok(())
    };
    let killing = async {
        tokio::time::sleep(Duration::from_micros(micros)).await;
        victim.start_kill()?;
        anyhow::Ok(victim.wait().await?)
    };
    let ((), end) = within("the kill", async { tokio::try_join!(reading, killing) }).await??;
    ensure!(end.signal() == Some(Signal::SIGKILL as i32), "the runtime ended by itself: {end}");
    Ok(())
}

/// The process that is killed. It prints its diary, and ends by itself only if nobody reads that.
pub async fn run(arguments: VictimArguments) -> Result<()> {
    let VictimArguments { home, witnesses, luck, first, repeats, shifts } = arguments;
    let diary = Diary::printing(first);
    let (builder, sources) = builder(&home, &shifts, &diary)?;
    let world = rig::start(builder, &diary).await?;
    let load = Load {
        world: &world,
        diary: &diary,
        witnesses: &witnesses,
        sources: &sources,
        repeats: from_str(&repeats)?,
        stops: 100,
        interventions: 5,
    };
    let mut tail = world.reader().follow(Query::newest().limit(1)).items();
    let following = async {
        while let Ok(record) = tail.recv().await {
            diary.note(DiaryEvent::Shown(record.seq, record.line[record.line.len() - 66..].into()));
        }
    };
    tokio::join!(load.run(CALLERS, luck, |_| true), following);
    bail!("the victim outlived its load")
}
