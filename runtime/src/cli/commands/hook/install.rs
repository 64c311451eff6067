//! Adding the hook to a program's settings, and taking it out.

use std::path::Path;
use std::{env, io};

use anyhow::Context;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use stepin::agents::{ADAPTERS, Installation, SettingsScope, adapter, is_first_on_the_path};
use stepin::{Code, Refusal, escape};

use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;

#[derive(Args)]
pub struct SettingsArgs {
    /// The agent's program
    #[arg(value_parser = parse_program())]
    program: Installation,
    /// Your own settings for every project, and not those in this directory
    #[arg(long)]
    user: bool,
    /// Claude Code's settings.local.json, which is not shared with a team
    #[arg(long, conflicts_with = "user")]
    local: bool,
}

#[derive(Args)]
pub struct InstallArgs {
    #[command(flatten)]
    settings: SettingsArgs,
    /// Also send tool calls for approval
    #[arg(long)]
    gate: bool,
}

impl InstallArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let Self { settings, gate } = self;
        let program = settings.program;
        let (path, changed) = settings.edit(|file, stepin| program.install(file, stepin, gate))?;
        let how = if changed { "Installed the hook" } else { "The hook is already" };
        let state = if gate { "on" } else { "off" };
        out.either(
            &json!({ "file": path, "gate": gate, "changed": changed }),
            format_args!("{how} in {}, with the gate {state}.", escape(&path)),
        )?;
        if let Some(advice) = program.advice.filter(|_| changed) {
            out.remark(advice);
        }
        let review = if gate { " Decide its calls with `stepin review`." } else { "" };
        out.remark(format_args!("It acts only in a worker that `stepin run` has started.{review}"));
        Ok(ExitAs::Done)
    }
}

impl SettingsArgs {
    pub fn uninstall(self, out: &mut Output) -> Ended {
        let (path, changed) = self.edit(|file, stepin| self.program.uninstall(file, stepin))?;
        let how = if changed { "Took the hook out of" } else { "The hook is not in" };
        out.either(
            &json!({ "file": path, "changed": changed }),
            format_args!("{how} {}.", escape(&path)),
        )?;
        Ok(ExitAs::Done)
    }

    /// Hands `change` the file and this program's name. Gives the path, and whether it changed.
    fn edit(
        &self,
        change: impl FnOnce(&Path, &str) -> io::Result<bool>,
    ) -> anyhow::Result<(String, bool)> {
        if env::var_os("STEPIN_WORKER").is_some() {
            let message = "setting hooks up is for a person, and this was run inside a worker";
            return Err(Refusal::new(Code::HumanConsentRequired, message).into());
        }
        let scope = match (self.user, self.local) {
            (true, _) => SettingsScope::User,
            (_, true) => SettingsScope::Local,
            _ => SettingsScope::Project,
        };
        let file = self.program.file(scope)?.context("--local is only for claude-code")?;
        let path = file.display().to_string();
        let changed = this_program().and_then(|stepin| change(&file, &stepin));
        let changed = changed.with_context(|| format!("cannot change {path}"))?;
        Ok((path, changed))
    }
}

fn parse_program() -> impl TypedValueParser<Value = Installation> {
    let installable = ADAPTERS.iter().filter(|adapter| adapter.installation().is_some());
    PossibleValuesParser::new(installable.map(|adapter| adapter.name())).try_map(|name| {
        adapter(&name).and_then(|it| it.installation()).ok_or("no adapter has that name")
    })
}

/// `stepin` if the search path leads here, since that holds on a teammate's machine too.
fn this_program() -> io::Result<String> {
    if is_first_on_the_path() {
        return Ok("stepin".into());
    }
    let own = env::current_exe()?.into_os_string().into_string();
    own.map_err(|_| io::Error::other("the path of this program is not UTF-8"))
}
