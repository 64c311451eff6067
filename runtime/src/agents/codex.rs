//! Codex CLI.

use std::io;
use std::path::{Path, PathBuf};

use super::adapter::Adapter;
use super::decision::GateDecision;
use super::input::{HookEvent, HookInput};
use super::reply::{self, HookReply};
use super::settings::{Handlers, SettingsScope};
use super::tools;
use crate::approval::Payload;
use crate::{Account, News, Refusal};

const EVENTS: &[HookEvent] = &[
    HookEvent::SessionStart,
    HookEvent::UserPromptSubmit,
    HookEvent::PreToolUse,
    HookEvent::PostToolUse,
];

const HARMLESS: &[&str] = &["request_user_input", "update_plan", "view_image"];

/// The adapter for Codex CLI.
#[derive(Clone, Copy, Debug)]
pub struct Codex;

impl Adapter for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn command(&self) -> &'static str {
        "codex"
    }

    fn read<'a>(&self, bytes: &'a [u8]) -> Result<HookInput<'a>, Refusal> {
        HookInput::parse(bytes)
    }

    fn harmless_tools(&self) -> &'static [&'static str] {
        HARMLESS
    }

    fn payload(&self, input: &HookInput) -> Result<Payload, Refusal> {
        let is_patch = input.tool_name.as_deref() == Some("apply_patch");
        tools::payload(input, input.cwd.as_deref().filter(|_| !is_patch))
    }

    fn account(&self, input: &HookInput) -> Option<Account> {
        tools::account(input)
    }

    fn reply(&self, event: HookEvent, decision: &GateDecision, news: &News) -> HookReply {
        // To Codex a bare `allow` is a failed hook, and silence lets the call go on.
        let allows = matches!(decision, GateDecision::Allow);
        reply::word(event, if allows { &GateDecision::Abstain } else { decision }, news)
    }

    fn settings_file(&self, scope: SettingsScope) -> io::Result<Option<PathBuf>> {
        if scope == SettingsScope::Local {
            return Ok(None);
        }
        Ok(Some(scope.directory(".codex", "CODEX_HOME")?.join("hooks.json")))
    }

    fn install(&self, file: &Path, stepin: &str, gate: bool) -> io::Result<bool> {
        Handlers::new(self.name(), stepin).install(file, EVENTS, gate)
    }

    fn uninstall(&self, file: &Path, stepin: &str) -> io::Result<bool> {
        Handlers::new(self.name(), stepin).uninstall(file)
    }

    fn after_install(&self) -> Option<&'static str> {
        Some("Codex skips a new or changed hook until you trust it, with /hooks.")
    }
}
