//! The main help, with the commands under headings.

use std::env;
use std::fmt::Write;

use clap::{CommandFactory, Parser};

use super::definition::{AFTER, Cli, CliCommand};
use super::worktree_option;
use crate::cli::exit::ExitAs;
use crate::cli::input::is_at_a_terminal;
use crate::cli::print::output::{BOLD, Output};

const HEADINGS: [(&str, &[&str]); 7] = [
    ("Everyday", &["demo", "overview", "run", "attach", "ls", "diff", "log", "stop"]),
    ("Workers, from a script", &["screen", "wait", "send", "resize", "restart", "rm"]),
    ("Deciding", &["review", "pending", "show", "approve", "deny", "reconcile"]),
    (
        "Authority",
        &[
            "freeze", "thaw", "mode", "grant", "grants", "revoke", "seat", "vote", "sentinel",
            "keygen",
        ],
    ),
    ("The record", &["status", "ack", "verify", "export", "key", "repair", "forget", "prune"]),
    ("Inside a worker", &["inbox", "receipts", "exec", "http", "request", "report", "mcp"]),
    ("Set-up", &["doctor", "project", "hook", "daemon", "completions", "man"]),
];

/// `--json` and the command, or the status to exit with once the help or a mistake has been printed.
pub fn parse() -> Result<(bool, CliCommand), u8> {
    let chosen = |Cli { json, command }| match command {
        Some(command) => Some((json, command)),
        None => (!json && is_at_a_terminal()).then_some((json, CliCommand::Overview)),
    };
    // Laying out the help takes time that a command which parses has no use for.
    worktree_option::parse().or_else(|| Cli::try_parse().ok()).and_then(chosen).ok_or_else(|| {
        let mut strict = with_headings().subcommand_required(true).arg_required_else_help(true);
        let message =
            strict.try_get_matches_from_mut(env::args_os()).expect_err("it has failed once");
        let printed = message.print().and_then(|()| std::io::Write::flush(&mut std::io::stdout()));
        match (message.exit_code(), ExitAs::Done.despite(printed, &mut Output::new(false))) {
            (0, ExitAs::Done) => 0,
            (0, _) => 3,
            _ => 2,
        }
    })
}

fn with_headings() -> clap::Command {
    let (command, heading) = (Cli::command(), BOLD.underline());
    let mut template = String::from("{about}\n\n{usage-heading} stepin [OPTIONS] [COMMAND]\n");
    for (title, names) in HEADINGS {
        let _ = writeln!(template, "\n{heading}{title}:{heading:#}");
        for sub in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = sub.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(template, "  {BOLD}{:12}{BOLD:#} {about}", sub.get_name());
        }
    }
    let _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(template).after_help(AFTER)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_under_one_heading() {
        let command = Cli::command();
        let mut defined: Vec<_> = command.get_subcommands().map(clap::Command::get_name).collect();
        let mut listed: Vec<_> =
            HEADINGS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        defined.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, defined);
        command.debug_assert();
    }
}
