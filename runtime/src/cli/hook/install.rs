//! Adding the hook to a program's settings, and taking it out.

use std::env;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use jsonc_parser::cst::CstObject;
use serde_json::json;
use stepin::{Code, Refusal, escape};

use super::Program;
use super::handlers::Handlers;
use super::settings::Settings;
use crate::cli::output::Output;
use crate::cli::{Ended, Exit};

#[derive(Args)]
pub struct Place {
    /// The agent's program
    program: Program,
    /// Your own settings for every project, and not those in this directory
    #[arg(long)]
    user: bool,
    /// Claude Code's settings.local.json, which is not shared with a team
    #[arg(long, conflicts_with = "user")]
    local: bool,
}

#[derive(Args)]
pub struct Install {
    #[command(flatten)]
    place: Place,
    /// Also send tool calls for approval
    #[arg(long)]
    gate: bool,
}

impl Install {
    pub fn run(self, out: &mut Output) -> Ended {
        let Self { place, gate } = self;
        let program = place.program;
        let (path, changed) = place.edit(|root| Handlers::of(program)?.add_to(root, gate))?;
        let how = if changed { "Installed the hook" } else { "The hook is already" };
        let state = if gate { "on" } else { "off" };
        out.either(
            &json!({ "file": path, "gate": gate, "changed": changed }),
            format_args!("{how} in {}, with the gate {state}.", escape(&path)),
        )?;
        if program == Program::Codex && changed {
            out.remark("Codex skips a new or changed hook until you trust it, with /hooks.");
        }
        let command = if program == Program::Codex { "codex" } else { "claude" };
        let review = if gate { ", and decide its calls with `stepin review`" } else { "" };
        out.remark(format_args!(
            "It acts only in a worker: start `stepin run -- {command}`{review}."
        ));
        Ok(Exit::Done)
    }
}

impl Place {
    pub fn uninstall(self, out: &mut Output) -> Ended {
        let (path, changed) = self.edit(|root| {
            Handlers::of(self.program)?.remove_from(root);
            Ok(())
        })?;
        let how = if changed { "Took the hook out of" } else { "The hook is not in" };
        out.either(
            &json!({ "file": path, "changed": changed }),
            format_args!("{how} {}.", escape(&path)),
        )?;
        Ok(Exit::Done)
    }

    /// Gives the file's path, and whether it changed.
    fn edit(
        &self,
        change: impl FnOnce(&CstObject) -> anyhow::Result<()>,
    ) -> anyhow::Result<(String, bool)> {
        if env::var_os("STEPIN_WORKER").is_some() {
            let message = "setting hooks up is for a person, and this was run inside a worker";
            return Err(Refusal::new(Code::HumanConsentRequired, message).into());
        }
        let path = self.file()?;
        let edited = Settings::open(&path).and_then(|settings| {
            change(&settings.root)?;
            settings.save()
        });
        let path = path.display().to_string();
        let changed = edited.with_context(|| format!("cannot change {path}"))?;
        Ok((path, changed))
    }

    fn file(&self) -> anyhow::Result<PathBuf> {
        let (variable, directory, name) = match (self.program, self.local) {
            (Program::ClaudeCode, false) => ("CLAUDE_CONFIG_DIR", ".claude", "settings.json"),
            (Program::ClaudeCode, true) => ("CLAUDE_CONFIG_DIR", ".claude", "settings.local.json"),
            (Program::Codex, false) => ("CODEX_HOME", ".codex", "hooks.json"),
            (Program::Codex, true) => anyhow::bail!("--local is only for claude-code"),
        };
        let directory = match env::var_os(variable).filter(|path| !path.is_empty()) {
            _ if !self.user => directory.into(),
            Some(path) => path.into(),
            None => env::home_dir().context("HOME is not set")?.join(directory),
        };
        Ok(std::path::absolute::<PathBuf>(directory)?.join(name))
    }
}
