//! Which checkers hold which law, and the sets of them that a run is judged by.

use super::breaches::{Breaches, Violation};
use super::{
    acts, answers, authority, causes, dissent, effects, expiry, records, seals, stillness, storage,
    succession,
};
use crate::accounts::{Evidence, Files, write_files};

pub const LOST: &str = "nothing-lost";
pub const REPEATED: &str = "never-repeat";
pub(super) const TRUTH: &str = "told-the-truth";
pub(super) const INHERITED: &str = "nothing-inherited";
pub(super) const EXPIRY: &str = "expiry-is-final";

pub(super) type Checker = fn(&Evidence, &mut Breaches);

/// The checkers that read only the disk, and what was said of it.
pub(super) const OF_STORAGE: &[(&str, Checker)] = &[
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
pub(super) const OF_ACTS: &[(&str, Checker)] = &[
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
    let breaches = checkers.iter().flat_map(|(name, checker)| {
        let mut breaches = Breaches::default();
        checker(evidence, &mut breaches);
        breaches.under(name)
    });
    breaches.collect()
}
