//! `verify`: checking a home or an export, with no daemon.

use std::io;
use std::path::PathBuf;

use clap::Args;
use stepin::words::counted;
use stepin::{Home, PublicKey, RecordId, Refusal, Verification, escape};

use crate::cli::config::{self, Config};
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::input::parse_key;
use crate::cli::print::output::{BAD, Cell, DIM, DOUBT, GOOD, Output, PLAIN, show_progress};
use crate::cli::print::slow::Slow;

#[derive(Args)]
pub struct VerifyArgs {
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

impl VerifyArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut verify = verifier(self.directory)?;
        if let Some(key) = self.key {
            verify = verify.key(key);
        }
        if let Some(root) = self.root {
            verify = verify.root(root);
        }
        let slow = Slow::new(|| "still reading the evidence.".into());
        let report =
            verify.on_progress(|done, total| show_progress("Verifying", done, total)).run();
        drop(slow);
        let printed = if out.json { out.object(&report) } else { print_report(&report, out) };
        Ok(if report.ok { ExitAs::Done } else { ExitAs::Refused }.despite(printed, out))
    }
}

/// Only this home's settings are read: someone else's evidence gets no say in which files are.
fn verifier(directory: Option<PathBuf>) -> Result<stepin::Verify, Refusal> {
    match directory {
        Some(directory) if config::home().ok() != Some(Home::new(&directory)) => {
            Ok(stepin::Verify::new(directory))
        }
        _ => {
            let home = config::home()?;
            Ok(stepin::Verify::new(home.path()).own_root(Config::load(&home)?.root_file(&home)))
        }
    }
}

fn print_report(report: &Verification, out: &mut Output) -> io::Result<()> {
    if let Some(flaw) = &report.flaw {
        let flaw = escape(&flaw.to_string());
        return out.line(format_args!("{} {flaw}", out.paint(BAD, "FAILED")));
    }
    let records = counted(report.records, "record");
    out.line(format_args!("{} {records}", out.paint(GOOD, "VERIFIED")))?;
    out.fields(fields(report))
}

fn fields(report: &Verification) -> Vec<(&'static str, Cell)> {
    let world = match (&report.world_ref, report.world_generation) {
        (Some(name), Some(generation)) => format!("{name}, generation {generation}"),
        _ => String::new(),
    };
    let through = RecordId(report.signed_through);
    let signed = match report.records - report.signed_through {
        0 => (PLAIN, format!("through {through}, the last")),
        rest => {
            (DOUBT, format!("through {through}, and not the {} after it", counted(rest, "record")))
        }
    };
    let key = report.public_key.map(|key| key.to_string()).unwrap_or_default();
    let key = if report.pinned {
        (PLAIN, format!("{key}, pinned"))
    } else {
        (DOUBT, format!("{key}, not pinned: give --key to know whose it is"))
    };
    let payloads =
        format!("{} checked, {} on record as deleted", report.payloads, report.payloads_forgotten);

    let mut fields = vec![
        ("world", (PLAIN, world)),
        ("signed", signed),
        ("key", key),
        ("payloads", (PLAIN, payloads)),
    ];
    for repair in &report.repairs {
        let text = format!(
            "generation {} follows {}. Records up to there may be missing or changed",
            repair.world_generation,
            RecordId(repair.follows.seq)
        );
        fields.push(("repaired", (DOUBT, text)));
    }
    if report.torn_bytes > 0 {
        let text = format!("{} bytes at the end were never acknowledged", report.torn_bytes);
        fields.push(("torn", (DIM, text)));
    }
    fields
}
