//! `reconcile`: signing what a person found of an effect whose outcome is unknown.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::{Args, ValueEnum};
use sha2::{Digest as _, Sha256};
use stepin::records::Finding;
use stepin::requests::ReconcileEffect;
use stepin::{Code, Digest, Findings, Refusal, escape};

use crate::cli::client::references::resolve;
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;
use crate::cli::print::slow::Slow;

#[derive(Args)]
pub struct ReconcileArgs {
    /// The effect
    #[arg(value_name = "REF")]
    reference: String,
    /// The snapshot that `stepin show` gave when you looked
    #[arg(long, value_name = "S")]
    snapshot: String,
    /// What you found
    #[arg(long, value_enum, value_name = "F")]
    finding: FindingArg,
    /// Why you think so. The agent is told
    #[arg(long, value_name = "R")]
    reason: String,
    /// Files that show it. Only their hashes are kept
    #[arg(long, value_name = "FILE", num_args = 1..)]
    evidence: Vec<PathBuf>,
}

impl ReconcileArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let hash = |path: &PathBuf| {
            hash_file(path).with_context(|| format!("cannot read {}", path.display()))
        };
        let not_a_snapshot = |_| Refusal::new(Code::SnapshotStale, "a snapshot is 64 hex digits");
        let findings = Findings {
            snapshot: self.snapshot.to_ascii_lowercase().parse().map_err(not_a_snapshot)?,
            finding: self.finding.into(),
            reason: self.reason,
            evidence: self.evidence.iter().map(hash).collect::<Result<_, _>>()?,
        };
        let mut session = Session::person()?;
        let reference = resolve(&self.reference, &mut session)?;
        let signed = session.call(ReconcileEffect { reference, findings })?;
        let finding = signed.finding;
        let text = format!("Signed the finding for {reference}: {finding}. Its id stays spent.");
        out.either(&signed, text)?;
        Ok(ExitAs::Done)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum FindingArg {
    /// It took place in full
    Completed,
    /// It failed, perhaps after a part
    Failed,
    /// Nothing came of it
    NoEffects,
}

impl From<FindingArg> for Finding {
    fn from(argument: FindingArg) -> Self {
        match argument {
            FindingArg::Completed => Self::Completed,
            FindingArg::Failed => Self::Failed,
            FindingArg::NoEffects => Self::NoEffects,
        }
    }
}

fn hash_file(path: &Path) -> io::Result<Digest> {
    let words = format!("still reading {}.", escape(&path.to_string_lossy()));
    let _slow = Slow::new(|| words);
    let mut file = File::open(path)?;
    let mut hash = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..length]);
    }
    Ok(Digest(hash.finalize().into()))
}
