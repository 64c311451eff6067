//! The hook's subcommands.

use anyhow::Context;
use clap::Subcommand;
use stepin::agents::adapter;

use super::install::{InstallArgs, SettingsArgs};
use super::options::HookOptions;
use super::run::HookRun;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::input::{parse_time, parse_word};
use crate::cli::print::output::Output;

#[derive(Subcommand)]
pub enum HookArgs {
    /// Add the hook to a program's settings, or switch its gate on or off
    Install(InstallArgs),
    /// Take the hook out of a program's settings
    Uninstall(SettingsArgs),
    /// Be Claude Code's hook, for the event on standard input
    ClaudeCode(HookOptions),
    /// Be Codex CLI's hook, for the event on standard input
    Codex(HookOptions),
    /// Be Gemini CLI's hook, for the event on standard input
    #[command(hide = true)]
    Gemini(HookOptions),
    /// Be opencode's hook, for the event on standard input
    #[command(hide = true)]
    Opencode(HookOptions),
}

impl HookArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let (name, options) = match self {
            Self::Install(install) => return install.run(out),
            Self::Uninstall(settings) => return settings.uninstall(out),
            Self::ClaudeCode(options) => ("claude-code", options),
            Self::Codex(options) => ("codex", options),
            Self::Gemini(options) => ("gemini", options),
            Self::Opencode(options) => ("opencode", options),
        };
        let adapter = adapter(name).context("no adapter has that name")?;
        Ok(ExitAs::Program(HookRun::new(adapter, options).run()))
    }
}

/// Runs the hook if the arguments plainly ask for it, and gives its status.
///
/// It runs around every tool call, and defining all the commands for clap costs more than its work.
pub fn run_if_plain() -> Option<u8> {
    let mut words = std::env::args_os().skip(1);
    words.next().filter(|word| word == "hook")?;
    let adapter = adapter(words.next()?.to_str()?)?;
    let mut options = HookOptions::default();
    while let Some(word) = words.next() {
        match word.to_str()? {
            "--gate" => options.gate = true,
            "--deadline" => options.deadline = Some(parse_time(words.next()?.to_str()?).ok()?),
            "--launch" => options.launch = Some(parse_word(words.next()?.to_str()?).ok()?),
            "--level" => options.level = Some(parse_word(words.next()?.to_str()?).ok()?),
            _ => return None,
        }
    }
    Some(HookRun::new(adapter, options).run())
}
