//! The checkers. They know the laws, and nothing of which fault was injected.
//!
//! Each passes over kinds of record that it does not know.

mod acts;
mod answers;
mod authority;
mod causes;
mod dissent;
mod effects;
mod expiry;
mod live;
mod records;
mod seals;
mod stillness;
mod storage;
mod succession;
#[cfg(test)]
mod tests;

use std::fmt;

use ed25519_dalek::{Signature, VerifyingKey};

pub use self::live::question;
pub use self::stillness::holds;
use crate::accounts::{Evidence, Files, write_files};

/// A way in which a run broke a law.
#[derive(Clone, Debug)]
pub struct Violation {
    pub check: &'static str,
    pub what: String,
}

impl Violation {
    /// A run that could not be completed: a hang, a refused start, or a fault that never fired.
    pub fn of_run(error: &anyhow::Error) -> Self {
        Self { check: "run", what: format!("{error:#}") }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.check, self.what)
    }
}

/// What one checker has found.
#[derive(Default)]
pub struct Findings(Vec<String>);

impl Findings {
    pub fn require(&mut self, holds: bool, otherwise: impl FnOnce() -> String) {
        if !holds {
            self.0.push(otherwise());
        }
    }

    pub fn under(self, check: &'static str) -> impl Iterator<Item = Violation> {
        self.0.into_iter().map(move |what| Violation { check, what })
    }
}

pub const LOST: &str = "nothing-lost";
pub const REPEATED: &str = "never-repeat";
const TRUTH: &str = "told-the-truth";
const INHERITED: &str = "nothing-inherited";
const EXPIRY: &str = "expiry-is-final";

type Checker = fn(&Evidence, &mut Findings);

/// The checkers that read only the disk, and what was said of it.
const OF_STORAGE: &[(&str, Checker)] = &[
    ("chain", storage::chain),
    (LOST, storage::nothing_lost),
    ("never-sealed", seals::never_sealed),
    ("seal-stands", seals::stands),
    ("root", storage::root),
    ("append-only", records::append_only),
    ("looking-settles-nothing", records::looking_settles_nothing),
    ("target-actor", records::target_actor),
    ("no-keystrokes", records::no_keystrokes),
    ("plain", records::plain),
];

/// Those that also need callers and witnesses.
const OF_ACTS: &[(&str, Checker)] = &[
    ("attempt-first", acts::attempt_first),
    ("only-measured", acts::only_measured),
    ("only-measured", records::only_measured),
    (REPEATED, acts::never_repeat),
    ("ledger-order", acts::ledger_order),
    (TRUTH, answers::told_the_truth),
    (TRUTH, causes::told_the_truth),
    (TRUTH, authority::told_the_truth),
    ("stands-still", stillness::stands_still),
    ("who-asked", answers::who_asked),
    ("fault-is-a-value", answers::fault_is_a_value),
    ("attempt-first", effects::attempt_first),
    ("only-measured", effects::only_measured),
    (REPEATED, effects::never_repeat),
    (TRUTH, effects::told_the_truth),
    ("authorised", authority::authorised),
    (INHERITED, succession::inherits_no_authority),
    (INHERITED, succession::inherits_no_answer),
    (INHERITED, succession::tells_agents_apart),
    (EXPIRY, expiry::by_the_records),
    (EXPIRY, expiry::by_the_time),
    ("dissent-stands", dissent::stands),
];

/// For a run of the ledger alone.
pub fn check_storage(evidence: &Evidence) -> Vec<Violation> {
    run(OF_STORAGE, evidence)
}

/// For a run of a whole world, after its last recovery.
pub fn check(evidence: &Evidence) -> Vec<Violation> {
    [run(OF_STORAGE, evidence), run(OF_ACTS, evidence)].concat()
}

/// For a journal that may have lost records, so that only its own account of authority is left,
/// and what was seen of its seal.
pub fn check_repaired(evidence: &Evidence) -> Vec<Violation> {
    run(&[("authorised", authority::authorised), ("seal-stands", seals::stands)], evidence)
}

/// The product's own verification must agree that a home with these files is sound.
pub fn verify(files: &Files) -> anyhow::Result<Option<Violation>> {
    let home = tempfile::tempdir()?;
    let mut files = files.clone();
    files.retain(|path, _| !path.starts_with("index"));
    write_files(home.path(), &files)?;
    let flaw = stepin::Verify::new(&home).run().flaw;
    Ok(flaw.map(|flaw| Violation { check: "verify", what: flaw.to_string() }))
}

fn run(checkers: &[(&'static str, Checker)], evidence: &Evidence) -> Vec<Violation> {
    let findings = checkers.iter().flat_map(|(name, checker)| {
        let mut findings = Findings::default();
        checker(evidence, &mut findings);
        findings.under(name)
    });
    findings.collect()
}

/// Whether the key has signed the message. It and the signature are in hex.
fn is_signed(key: &str, message: &str, signature: &str) -> Option<()> {
    let key = VerifyingKey::from_bytes(&const_hex::decode_to_array(key).ok()?).ok()?;
    let signature = Signature::from_slice(&const_hex::decode(signature).ok()?).ok()?;
    key.verify_strict(message.as_bytes(), &signature).ok()
}
