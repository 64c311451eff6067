//! Whether the word after `run --worktree` is the branch or the program.
//!
//! To clap it is always the program, and a branch needs `--worktree=BRANCH`. It is the branch too
//! if the program follows a `--`, or if it names no program and something else follows.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use clap::Parser;

use super::definition::{Cli, CliCommand};

/// The command line, if it has a branch in a word of its own.
pub fn parse() -> Option<Cli> {
    let mut words = Vec::from_iter(env::args_os());
    let at = words.iter().take_while(|it| *it != "--").position(|it| it == "--worktree")?;
    let branch = words.get(at + 1)?.to_str().filter(|it| !it.starts_with('-'))?.to_owned();
    words.splice(at..=at + 1, [OsString::from(format!("--worktree={branch}"))]);
    let cli = Cli::try_parse_from(&words).ok()?;
    let Some(CliCommand::Run(run)) = &cli.command else { return None };
    let before = &words[..words.len() - run.command.len()];
    // The option may be the program's own.
    let is_ours = at < before.len();
    (is_ours && (before.last()? == "--" || !is_program(&branch))).then_some(cli)
}

fn is_program(word: &str) -> bool {
    if word.contains('/') {
        return Path::new(word).is_file();
    }
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|it| it.join(word).is_file())
}
