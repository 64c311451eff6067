//! Exporting, verifying and repairing the ledger, and deleting payloads.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use serde_json::json;
use stepin::records::Checkpoint;
use stepin::server::{PersonCall, Reading};
use stepin::{Code, Forgotten, PublicKey, RecordId, Refusal, RepairPlan, Report, Status, escape};

use super::config::{self, Config};
use super::output::{BAD, Cell, DIM, DOUBT, GOOD, Output, PLAIN, counted, show_progress};
use super::session::Session;
use super::{Ended, Exit};

#[derive(Args)]
pub struct Verify {
    /// An export or a home, by default this home
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
    /// The public key that must have signed it, from `stepin key`
    #[arg(long, value_name = "HEX", value_parser = parse_key)]
    key: Option<PublicKey>,
    /// A copy of the root that was kept apart, which it must reach
    #[arg(long, value_name = "FILE")]
    root: Option<PathBuf>,
}

/// A public key, as people paste it.
pub fn parse_key(text: &str) -> Result<PublicKey, &'static str> {
    text.trim().to_ascii_lowercase().parse().map_err(|_| "a public key is 64 hex digits")
}

impl Verify {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut verify = match self.directory {
            // Evidence from someone else gets no say in which files are read.
            Some(directory) if config::home().ok() != Some(stepin::Home::new(&directory)) => {
                stepin::Verify::new(directory)
            }
            _ => {
                let home = config::home()?;
                stepin::Verify::new(home.path()).own_root(Config::load(&home)?.root_file(&home))
            }
        };
        verify = self.key.into_iter().fold(verify, stepin::Verify::key);
        verify = self.root.into_iter().fold(verify, stepin::Verify::root);
        let report =
            verify.on_progress(|done, total| show_progress("Verifying", done, total)).run();
        let printed = if out.json { out.object(&report) } else { print_report(&report, out) };
        Ok(if report.ok { Exit::Done } else { Exit::Refused }.despite(printed, out))
    }
}

fn print_report(report: &Report, out: &mut Output) -> io::Result<()> {
    if let Some(flaw) = &report.flaw {
        return out.line(format_args!(
            "{} {}",
            out.paint(BAD, "FAILED"),
            escape(&flaw.to_string())
        ));
    }
    out.line(format_args!(
        "{} {}",
        out.paint(GOOD, "VERIFIED"),
        counted(report.records, "record")
    ))?;
    let (key, signed) = (
        report.public_key.map(|key| key.to_string()).unwrap_or_default(),
        RecordId(report.signed_through),
    );
    let world = report
        .world_ref
        .iter()
        .zip(report.world_generation)
        .map(|(name, nth)| format!("{name}, generation {nth}"));
    let mut rows: Vec<(&str, Cell)> = vec![
        ("world", (PLAIN, world.collect())),
        (
            "signed",
            match report.records - report.signed_through {
                0 => (PLAIN, format!("through {signed}, the last")),
                rest => (
                    DOUBT,
                    format!("through {signed}, and not the {} after it", counted(rest, "record")),
                ),
            },
        ),
        (
            "key",
            match report.pinned {
                true => (PLAIN, format!("{key}, pinned")),
                false => (DOUBT, format!("{key}, not pinned: give --key to know whose it is")),
            },
        ),
        (
            "payloads",
            (
                PLAIN,
                format!(
                    "{} checked, {} on record as deleted",
                    report.payloads, report.payloads_forgotten
                ),
            ),
        ),
    ];
    for repair in &report.repairs {
        let (generation, follows) = (repair.world_generation, RecordId(repair.follows.seq));
        rows.push((
            "repaired",
            (
                DOUBT,
                format!(
                    "generation {generation} follows {follows}. Records up to there may be missing or changed"
                ),
            ),
        ));
    }
    rows.extend((report.torn_bytes > 0).then(|| {
        ("torn", (DIM, format!("{} bytes at the end were never acknowledged", report.torn_bytes)))
    }));
    out.fields(rows)
}

#[derive(Args)]
pub struct Export {
    /// A new or empty directory
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

impl Export {
    pub fn run(self, out: &mut Output) -> Ended {
        let directory = std::path::absolute(&self.directory)?;
        let checkpoint: Checkpoint =
            Session::person()?.call(Reading::Export(directory.clone().into()))?;
        let (records, shown) =
            (counted(checkpoint.seq, "record"), escape(&self.directory.to_string_lossy()));
        let object = json!({ "directory": directory.to_string_lossy(), "records": checkpoint.seq, "checkpoint": checkpoint });
        out.either(&object, format_args!("Exported {records} to {shown}."))?;
        out.remark(
            "Its reader needs your `stepin key` by another way, for `stepin verify DIR --key HEX`.",
        );
        Ok(Exit::Done)
    }
}

pub fn key(out: &mut Output) -> Ended {
    let status: Status = Session::person()?.call(Reading::Status)?;
    let key = status.public_key.ok_or_else(|| {
        Refusal::new(Code::WorldSealed, "the record that names the key is damaged")
    })?;
    out.either(&json!({ "key": key, "world_ref": status.world_ref }), key)?;
    Ok(Exit::Done)
}

#[derive(Args)]
pub struct Repair {
    /// Only say what would be set aside
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first. Without a terminal it never asks
    #[arg(long, short)]
    yes: bool,
}

impl Repair {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        let plan: RepairPlan = session.call(Reading::RepairPlan)?;
        if out.json {
            out.object(&json!({ "plan": plan }))?;
        } else {
            let mut rows = vec![
                ("sealed", (BAD, escape(&plan.damage.to_string()))),
                ("keeps", (PLAIN, format!("the ledger up to {}", RecordId(plan.damage.last_good)))),
            ];
            rows.extend(plan.set_aside.iter().map(|file| ("sets aside", (PLAIN, escape(file)))));
            rows.extend(plan.new_key.then(|| {
                (
                    "new key",
                    (DOUBT, "the old one is lost, so verifiers must pin the new one".into()),
                )
            }));
            rows.push((
                "begins",
                (
                    PLAIN,
                    format!(
                        "generation {}, frozen, with no approvals or grants",
                        plan.world_generation
                    ),
                ),
            ));
            out.fields(rows)?;
        }
        out.flush()?;
        if self.dry_run {
            return Ok(Exit::Done);
        } else if !self.yes && !out.json && io::stdin().is_terminal() && io::stderr().is_terminal()
        {
            eprint!("Repair? [y/N] ");
            if !io::stdin()
                .lines()
                .next()
                .transpose()?
                .is_some_and(|answer| ["y", "yes"].contains(&answer.trim()))
            {
                out.remark("Nothing was done.");
                return Ok(Exit::Refused);
            }
        }
        let done: RepairPlan = session.call(PersonCall::Repair)?;
        let text = "Repaired. The old files are whole under aside/ in the home. `stepin thaw` lets the workers go on.";
        out.either(&json!({ "repaired": true, "world_generation": done.world_generation }), text)?;
        Ok(Exit::Done)
    }
}

#[derive(Args)]
pub struct Forget {
    /// An effect, for all of its payloads, or one payload's hash
    #[arg(value_name = "REF")]
    what: String,
}

impl Forget {
    pub fn run(self, out: &mut Output) -> Ended {
        delete(PersonCall::Forget(self.what), out)
    }
}

#[derive(Args)]
pub struct Prune {
    /// Those that no record has named for this long, such as 30d
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    older_than: Duration,
}

impl Prune {
    pub fn run(self, out: &mut Output) -> Ended {
        delete(PersonCall::Prune(self.older_than), out)
    }
}

fn delete(call: PersonCall, out: &mut Output) -> Ended {
    let forgotten: Forgotten = Session::person()?.call(call)?;
    let kept = if forgotten.kept > 0 {
        format!(", and kept {} still in use", forgotten.kept)
    } else {
        String::new()
    };
    out.either(
        &forgotten,
        format_args!("Deleted {}{kept}.", counted(forgotten.deleted, "payload")),
    )?;
    Ok(Exit::Done)
}
