//! The commands of the presets, and which further words leave each doing what its name says.

mod building;
mod git;
mod reading;
mod sed;
mod usage;

use self::usage::{Program, Usage};
use super::script::is_pattern;

/// Programs that only list, search and read.
pub const READERS: &[&str] = &names::<{ reading::ALL.len() }>(reading::ALL);
/// git's everyday work within one repository.
pub const GIT: &[&str] = &names::<{ git::ALL.len() }>(git::ALL);
/// cargo's building, testing and linting.
pub const CARGO: &[&str] = &names::<{ building::CARGO.len() }>(building::CARGO);
/// npm's building, testing and linting.
pub const NPM: &[&str] = &names::<{ building::NPM.len() }>(building::NPM);

/// Whether the words after the first `granted` keep a preset's command to its purpose. Any other
/// command's words are not judged, but only a reader may have a pattern among them.
pub(super) fn keeps_to_its_purpose(words: &[String], granted: usize) -> bool {
    if words.iter().any(|word| is_pattern(word)) && find(reading::ALL, words).is_none() {
        return false;
    }
    let tables = [reading::ALL, git::ALL, building::CARGO, building::NPM];
    tables.iter().find_map(|table| find(table, words)).is_none_or(|(named, usage)| {
        let granted = granted.max(named);
        if usage.admits(&words[named..granted]) {
            usage.admits(&words[named..])
        } else {
            // The scope itself gives it another purpose, as `git stash drop` does.
            usage.with_any_operands().admits(&words[granted..])
        }
    })
}

/// Whether the command is one of [`READERS`], and does only read.
pub(super) fn only_reads(words: &[String]) -> bool {
    find(reading::ALL, words).is_some_and(|(named, usage)| usage.admits(&words[named..]))
}

/// How many of `words` name a program in `table`, and how that may be used.
fn find(table: &[Program], words: &[String]) -> Option<(usize, Usage)> {
    table.iter().find_map(|(name, usage)| {
        let named = name.split(' ').count();
        name.split(' ').eq(words.get(..named)?).then_some((named, *usage))
    })
}

const fn names<const N: usize>(table: &[Program]) -> [&'static str; N] {
    let (mut names, mut nth) = ([""; N], 0);
    while nth < N {
        names[nth] = table[nth].0;
        nth += 1;
    }
    names
}
