//! The soak: a real runtime process is killed at random under load, while its hosts live on.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;
use stepin::{Launcher, Limits, Query, World};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use super::load::{Load, worth_repeating};
use super::{Tally, repair};
use crate::accounts::diary::{Diary, Event, Request};
use crate::accounts::journal;
use crate::checkers::{self, LOST, REPEATED, Violation};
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
    for nth in 0..KILLS_PER_WORLD {
        if goes_on(tally) {
            // This damage loses no record, so every law holds across its repair.
            if nth == KILLS_PER_WORLD / 2 {
                fs::remove_file(rig.home().join("root"))?;
                repair_under_fire(&rig, rng, tally).await?;
                rig.note_death();
            }
            kill_one_runtime(&rig, rng).await?;
            tally.add("kills", 1);
            rig.note_death();
        }
    }
    rig.builder = rig.builder.clone().limits(LIMITS);
    rig.start().await?;
    let (evidence, mut violations) = rig.judge().await?;
    tally.add_up(&evidence);
    violations.extend(wreck(&rig, rng, tally).await?);
    Ok(violations)
}

/// Flips a bit of the journal, and judges its repair. That loses records, so it comes last.
async fn wreck(rig: &Rig, rng: &mut Rng, tally: &mut Tally) -> Result<Vec<Violation>> {
    let files = rig.durable_files();
    // The flipped bit lies before the root, so that it cannot pass for a torn tail.
    let (path, bytes) =
        files.iter().find(|(path, _)| path.starts_with("ledger")).context("there is no journal")?;
    let (mut bytes, anchored) = (bytes.clone(), journal::root(&files)["seq"].as_u64());
    let lines = bytes.split_inclusive(|byte| *byte == b'\n').take(anchored.unwrap_or(1) as usize);
    let at = rng.usize(..lines.map(<[u8]>::len).sum::<usize>().min(bytes.trim_ascii_end().len()));
    bytes[at] ^= 1;
    fs::write(rig.home().join(path), bytes)?;
    // With its snapshot, a runtime would not read so far back.
    if rig.home().join("index").exists() {
        fs::remove_dir_all(rig.home().join("index"))?;
    }
    let found = rig.durable_files();
    repair_under_fire(rig, rng, tally).await?;
    let repaired = rig.evidence();
    let mut violations = repair::compare(&found, &repaired.files);
    violations.extend(checkers::check_authority(&repaired));
    violations.extend(checkers::verify(&repaired.files)?);
    Ok(violations)
}

/// Kills one repair after another, each later than the last, until one finds the world whole.
async fn repair_under_fire(rig: &Rig, rng: &mut Rng, tally: &mut Tally) -> Result<()> {
    for round in 0..20 {
        let mut command = Command::new("/proc/self/exe");
        command.arg("repairer").arg(rig.home()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut repairer = command.kill_on_drop(true).spawn()?;
        let mut lines = BufReader::new(repairer.stdout.take().context("no pipe")?).lines();
        let is_sealed =
            within("a repair", lines.next_line()).await??.context("it ended")? == "true";
        if is_sealed {
            tokio::time::sleep(Duration::from_micros(rng.u64(..4000 << round))).await;
        }
        repairer.kill().await?;
        if !is_sealed {
            ensure!(round > 0, "the damage sealed nothing");
            tally.add("repairs", 1);
            tally.add("repairs_cut_short", round - 1);
            return Ok(());
        }
    }
    bail!("the repair was never finished")
}

/// The process that is killed in a repair. It first prints whether the world is sealed.
pub async fn repairer(home: &Path) -> Result<()> {
    let builder = World::builder(home).limits(LIMITS).launcher(Launcher::this_program());
    let world = builder.start().await?;
    let is_sealed = world.reader().status().await?.damage.is_some();
    println!("{is_sealed}");
    if is_sealed {
        world.person().repair().await?;
    }
    // This ends with the harness, should that die first.
    tokio::task::spawn_blocking(|| std::io::stdin().lines().count()).await?;
    Ok(())
}

async fn kill_one_runtime(rig: &Rig, rng: &mut Rng) -> Result<()> {
    let repeats = serde_json::to_string(&worth_repeating(&rig.diary.history()))?;
    let mut command = Command::new("/proc/self/exe");
    command.arg("victim").args([&rig.home(), &rig.witnesses.socket]);
    command.args([rng.u64(..).to_string(), rig.diary.number().to_string(), repeats]);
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
        let event = serde_json::from_str(&line).ok();
        let is_load = matches!(event, Some(Event::Heard(..)));
        event.into_iter().for_each(|event| rig.diary.note(event));
        is_load
    };
    // Counting answers gives a slow machine as much work between kills as a fast one.
    while answers > 0 {
        answers -=
            usize::from(note(within("load", events.next_line()).await??.context("it ended")?));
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
    let load = Load {
        world: &world,
        diary: &diary,
        witnesses,
        repeats: &repeats,
        stops: 100,
        interventions: 5,
    };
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
