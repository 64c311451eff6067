//! The hook that Claude Code and Codex CLI run around a prompt or a tool call.
//!
//! `call` is one run of it: `input` reads the event, `tools` says what a tool call asks for, `gate`
//! waits for the decision, and `news` and `reply` word the answer. `install` writes its
//! `handlers` into the program's `settings`.

mod call;
mod gate;
mod handlers;
mod input;
mod install;
mod news;
mod reply;
mod settings;
mod tools;

use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};

use self::call::Call;
use super::input::parse_time;
use super::output::Output;
use super::{Ended, Exit};

/// The timeout that a gate declares. Its caller's clock runs on through a freeze, and the tool runs
/// when that is up. A JavaScript timer holds little more than this.
const DECLARED_TIMEOUT: Duration = Duration::from_secs(2_000_000);
/// How long anything but a decision is waited for.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Subcommand)]
pub enum Hook {
    /// Add the hook to a program's settings, or switch its gate on or off
    Install(install::Install),
    /// Take the hook out of a program's settings
    Uninstall(install::Place),
    /// Be Claude Code's hook, for the event on standard input
    ClaudeCode(Options),
    /// Be Codex CLI's hook, for the event on standard input
    Codex(Options),
}

#[derive(Args, Clone, Copy, Default)]
pub struct Options {
    /// Also send tool calls for approval
    #[arg(long)]
    gate: bool,
    /// Block a call that has no decision after this long [default: hook_deadline, or 10m]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    deadline: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Program {
    ClaudeCode,
    Codex,
}

impl Program {
    fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
        }
    }
}

impl Hook {
    pub fn run(self, out: &mut Output) -> Ended {
        let (program, options) = match self {
            Self::Install(install) => return install.run(out),
            Self::Uninstall(place) => return place.uninstall(out),
            Self::ClaudeCode(options) => (Program::ClaudeCode, options),
            Self::Codex(options) => (Program::Codex, options),
        };
        Ok(Exit::Program(Call::new(program, options).run()))
    }
}

/// Runs the hook if the arguments plainly ask for it, and gives its status.
///
/// It runs around every tool call, and defining all the commands for clap costs more than its work.
pub fn run_if_plain() -> Option<u8> {
    let mut words = std::env::args_os().skip(1);
    words.next().filter(|word| word == "hook")?;
    let name = words.next()?;
    let program = Program::value_variants().iter().find(|program| name == program.name())?;
    let mut options = Options::default();
    while let Some(word) = words.next() {
        match word.to_str()? {
            "--gate" => options.gate = true,
            "--deadline" => options.deadline = Some(parse_time(words.next()?.to_str()?).ok()?),
            _ => return None,
        }
    }
    Some(Call::new(*program, options).run())
}
