//! The soak: a real runtime process is killed at random under load, while its hosts live on.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;
use stepin::{Launcher, Limits, Query, World};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use super::Tally;
use super::load::{Load, worth_repeating};
use crate::accounts::diary::{Diary, Event, Request};
use crate::checkers::{LOST, REPEATED, Violation};
use crate::patience::within;
use crate::rig::{self, Rig};

/// Each check reads a world's whole history, so a new one is begun after this many kills.
const KILLS_PER_WORLD: usize = 25;
const CALLERS: u64 = 6;
const LIMITS: Limits = Limits {
    segment_bytes: 128 << 10,
    write_ahead_bytes: 16 << 10,
    index_every: 64,
    reserve_bytes: 4096,
};

/// Kills until either limit is reached.
pub async fn run(time: Duration, kills: usize, seed: u64) -> Tally {
    let (mut tally, mut rng, began) = (Tally::default(), Rng::with_seed(seed), Instant::now());
    let goes_on = |tally: &Tally| began.elapsed() < time && tally.count("kills") < kills;
    ["kills", "acknowledged"].into_iter().for_each(|name| tally.add(name, 0));
    while goes_on(&tally) && tally.violations.is_empty() {
        let found = soak_one_world(&mut rng, &mut tally, goes_on).await;
        tally.judge(&format!("the soak of seed {seed}"), found);
        let [kills, acknowledged] = ["kills", "acknowledged"].map(|name| tally.count(name));
        let (seconds, violations) = (began.elapsed().as_secs(), tally.violations.len());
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
    let _hosts = Orphans::adopt()?;
    for _ in 0..KILLS_PER_WORLD {
        if goes_on(tally) {
            kill_one_runtime(&rig, rng).await?;
            tally.add("kills", 1);
            rig.note_death();
        }
    }
    rig.builder = rig.builder.clone().limits(LIMITS);
    rig.start().await?;
    let (evidence, violations) = rig.judge().await?;
    tally.add("acknowledged", evidence.history.acknowledged());
    Ok(violations)
}

async fn kill_one_runtime(rig: &Rig, rng: &mut Rng) -> Result<()> {
    let repeats = serde_json::to_string(&worth_repeating(&rig.diary.history()))?;
    let mut command = Command::new("/proc/self/exe");
    command.arg("victim").args([&rig.home(), &rig.witnesses.socket]);
    command.args([rng.u64(..).to_string(), rig.diary.number().to_string(), repeats]);
    let mut victim = command.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
    let mut events = BufReader::new(victim.stdout.take().context("no pipe")?).lines();
    // Some die while they recover, most under load, and some live to flush their indexes.
    let (under_load, micros) = match rng.u8(..10) {
        0 | 1 => (false, rng.u64(..25_000)),
        2 => (true, rng.u64(230_000..330_000)),
        _ => (true, rng.u64(..60_000)),
    };
    let note = |line: String| {
        // The kill may cut the last line short.
        let event = serde_json::from_str(&line).ok();
        let is_load = matches!(event, Some(Event::Heard(..)));
        event.into_iter().for_each(|event| rig.diary.note(event));
        is_load
    };
    while under_load && !note(within("load", events.next_line()).await??.context("it ended")?) {}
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
pub async fn victim(
    home: &Path,
    witnesses: &Path,
    seed: u64,
    first: u64,
    repeats: &str,
) -> Result<()> {
    let (diary, repeats): (_, Vec<Request>) =
        (Diary::printing(first), serde_json::from_str(repeats)?);
    let builder = World::builder(home).limits(LIMITS).launcher(Launcher::this_program());
    let world = rig::start(builder, &diary).await?;
    let load = Load { world: &world, diary: &diary, witnesses, repeats: &repeats, stops: 100 };
    let mut tail = world.reader().follow(Query::newest().limit(1));
    let following = async {
        while let Ok(record) = tail.next().await {
            diary.note(Event::Shown(record.seq, record.line[record.line.len() - 66..].into()));
        }
    };
    tokio::join!(load.run(CALLERS, seed, |_| true), following);
    Ok(())
}

/// Makes the hosts of killed runtimes this process's children, and ends them when dropped.
struct Orphans;

impl Orphans {
    fn adopt() -> Result<Self> {
        nix::sys::prctl::set_child_subreaper(true)?;
        Ok(Self)
    }

    fn children() -> Vec<Pid> {
        let own = std::process::id().to_string();
        let child = |entry: fs::DirEntry| {
            let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
            let parent = stat.rsplit_once(") ")?.1.split(' ').nth(1)?;
            let pid = entry.file_name().to_str()?.parse().ok()?;
            (parent == own).then(|| Pid::from_raw(pid))
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
    }
}

impl Drop for Orphans {
    fn drop(&mut self) {
        // A host's own children come here when it dies, so this takes several rounds.
        while let children @ [_, ..] = &Self::children()[..] {
            for &child in children {
                let _ = kill(child, Signal::SIGKILL).and_then(|()| waitpid(child, None));
            }
        }
    }
}
