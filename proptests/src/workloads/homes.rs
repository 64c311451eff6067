//! A home changes under its live runtime, which must carry on or seal.
//!
//! What was taken is put back at the end. That lifts no seal, and every law must then hold of all
//! that was said meanwhile.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use futures_util::StreamExt;
use stepin::{Code, World};

use super::at_once;
use crate::accounts::call::{Intent, Verb};
use crate::accounts::diary::{Condition, DiaryEvent};
use crate::accounts::journal::RawJournal;
use crate::accounts::rule::Rule;
use crate::accounts::way::Way;
use crate::accounts::{Files, read_files, write_files};
use crate::checkers::{self, Violation};
use crate::faults::home::{Tampering, copy, moved, remove};
use crate::patience::{until, within};
use crate::rig::{self, Rig};
use crate::tally::Tally;

const WORKER: &str = "agent";
/// The entries that are evidence, and cannot be made again.
const EVIDENCE: [&str; 4] = ["ledger", "payloads", "root", "key"];

#[derive(Clone, Debug)]
enum HomeChange {
    Home(Tampering),
    Entry(PathBuf, Tampering),
    /// An older `ledger/` and root are copied back, over the files or in their place.
    Rollback {
        over: bool,
    },
}

/// Makes one change in `one_in`, and every rollback, each in a world of its own.
pub async fn run(one_in: usize, seed: u64) -> Tally {
    let mut tally = Tally::default();
    let all = match changes().await {
        Ok(all) => all,
        Err(error) => {
            tally.judge("a home that nothing changes", Err(error));
            return tally;
        }
    };
    let chosen = all.into_iter().skip(seed as usize % one_in).step_by(one_in);
    let chosen = chosen.chain([true, false].map(|over| HomeChange::Rollback { over }));
    let mut results = at_once(chosen.map(|change| async move { (suffer(&change).await, change) }));
    while let Some((suffered, change)) = results.next().await {
        let found = suffered.map(|(sealed, violations)| {
            let end = if sealed { "sealed" } else { "carried_on" };
            println!("{:40}  {end}", format!("{change:?}"));
            tally.add(end, 1);
            violations
        });
        tally.judge(&format!("{change:?}"), found);
    }
    tally
}

/// Each tampering with the home, with each entry that a live one has, and with its newest records.
async fn changes() -> Result<Vec<HomeChange>> {
    let (mut rig, _) = inhabit().await?;
    let mut entries = vec![PathBuf::from(NEWEST)];
    for entry in fs::read_dir(rig.home())? {
        entries.push(entry?.file_name().into());
    }
    rig.crash().await?;
    entries.retain(|entry| entry.extension().is_none_or(|end| end != "draft"));
    entries.sort();
    let each = |how| entries.iter().map(move |entry| HomeChange::Entry(entry.clone(), how));
    Ok(Tampering::ALL
        .into_iter()
        .flat_map(|how| each(how).chain([HomeChange::Home(how)]))
        .collect())
}

/// Stands for the journal's newest file.
const NEWEST: &str = "ledger/newest";

/// A world that has spent some ids, since the copy of its home that is called `older`.
async fn inhabit() -> Result<(Rig, Vec<Intent>)> {
    let mut rig = Rig::new(None)?;
    rig.adjust(|builder| builder.limits(stepin::Limits { reserve_bytes: 1024, ..rig::SMALL }));
    rig.start().await?;
    rig.run(WORKER).await?;
    let mut spent = acts("early").to_vec();
    act(&rig, &spent).await?;
    copy(&rig.home(), &rig.home().with_file_name("older"))?;
    spent.extend(acts("late"));
    act(&rig, &spent).await?;
    ensure!(rig.outside.runs().len() == 2, "the effects did not run");
    // They are written in the background, and every world must have the same entries.
    until("the indexes", async || rig.home().join("index").exists()).await?;
    Ok((rig, spent))
}

fn acts(id: &str) -> [Intent; 2] {
    let effect = Verb::Effect { way: Way::Exec, in_scope: true };
    [Verb::Drive, effect].map(|verb| Intent::new(WORKER, 1, verb).with_id(id))
}

/// Asks for each, and approves whatever asks to be.
async fn act(rig: &Rig, requests: &[Intent]) -> Result<()> {
    for request in requests {
        if rig.ask(request.clone()).await?.brief() == "pending" {
            for pending in rig.world().reader().pending().await.unwrap_or_default() {
                let approval = Rule::Approve(pending.reference, pending.display_hash);
                rig.ask(Intent::rule(WORKER, approval)).await?;
            }
            rig.ask(request.clone()).await?;
        }
    }
    Ok(())
}

/// Says whether the world sealed.
async fn suffer(change: &HomeChange) -> Result<(bool, Vec<Violation>)> {
    let (mut rig, mut ids) = inhabit().await?;
    let (home, before) = (rig.home(), rig.durable_files());
    rig.diary.note(DiaryEvent::Found(Condition::Tampered));
    let is_held = change.make(&home)?;
    if let Some(place) = is_held {
        let second = within("a second runtime", World::builder(place).start()).await?;
        ensure!(second.is_err_and(|it| it.code == Code::HomeLocked), "a second runtime started");
    }
    ids.extend(acts("changed"));
    // The new ids come first, so that the change is met by an append and not by a read.
    ids.rotate_right(2);
    act(&rig, &ids).await?;
    rig::note_seal(rig.world(), &rig.diary).await;
    rig.halt().await?;

    match change {
        HomeChange::Home(Tampering::Renamed | Tampering::Removed) => {
            let made = RawJournal::read(&read_files(&home)).entries.len();
            ensure!(made == 0, "a new world of {made} records is where the home was");
            if moved(&home).exists() {
                fs::rename(moved(&home), &home)?;
            }
        }
        HomeChange::Home(Tampering::Replaced) => {}
        _ => {
            rig.try_start().await?;
            act(&rig, &ids).await?;
            rig.halt().await?;
        }
    }
    change.put_back(&home, before)?;
    rig.note_death();
    // The directory that sealed is gone, and the one that has its name now is another.
    if matches!(change, HomeChange::Home(Tampering::Removed | Tampering::Replaced)) {
        return Ok((rig.diary.seal().is_some(), checkers::check(&rig.evidence())));
    }
    rig.try_start().await?;
    let is_sealed = rig.diary.seal().is_some();
    if is_sealed {
        act(&rig, &ids).await?;
        if let violations @ [_, ..] = &checkers::check(&rig.evidence())[..] {
            return Ok((true, violations.into()));
        }
        rig.diary.note(DiaryEvent::Found(Condition::Repairing));
        within("the repair", rig.world().person().repair()).await??;
    }
    rig.settle().await?;
    ids.extend(acts("mended"));
    act(&rig, &ids).await?;
    let (evidence, violations) = rig.judge().await?;
    let goes_on = evidence.runs.iter().any(|ran| ran.mark.ends_with(".mended"));
    ensure!(goes_on || !violations.is_empty(), "the world takes no more effects");
    Ok((is_sealed, violations))
}

impl HomeChange {
    /// Gives the home's place, if the change could let a second runtime in.
    fn make(&self, home: &Path) -> Result<Option<PathBuf>> {
        match self {
            Self::Home(how) => {
                how.inflict(home)?;
                return Ok((*how == Tampering::Renamed).then(|| moved(home)));
            }
            Self::Entry(entry, how) if entry == Path::new(NEWEST) => {
                let files = read_files(&home.join("ledger"));
                files
                    .keys()
                    .last()
                    .map_or(Ok(()), |last| how.inflict(&home.join("ledger").join(last)))?;
            }
            Self::Entry(entry, how) => {
                how.inflict(&home.join(entry))?;
                return Ok((entry == Path::new("lock")).then(|| home.into()));
            }
            Self::Rollback { over } => {
                let older = home.with_file_name("older");
                for name in read_files(&home.join("ledger")).keys() {
                    if !over || !older.join("ledger").join(name).exists() {
                        remove(&home.join("ledger").join(name))?;
                    }
                }
                ["ledger", "root"]
                    .iter()
                    .try_for_each(|it| copy(&older.join(it), &home.join(it)))?;
            }
        }
        Ok(None)
    }

    /// Puts back each file of the evidence that the change took.
    fn put_back(&self, home: &Path, mut before: Files) -> Result<()> {
        let is_taken =
            |path: &Path| matches!(self, Self::Rollback { .. }) || !home.join(path).exists();
        before.retain(|path, _| EVIDENCE.iter().any(|it| path.starts_with(it)) && is_taken(path));
        for path in before.keys().map(|path| moved(&home.join(path))).filter(|it| it.exists()) {
            remove(&path)?;
        }
        Ok(write_files(home, &before)?)
    }
}
