//! Claude Code.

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
    HookEvent::PostToolUseFailure,
];

/// `Agent` and `Task` are here because a subagent's own calls come through the hook.
const HARMLESS: &[&str] = &[
    "Agent",
    "AskUserQuestion",
    "CronList",
    "EnterPlanMode",
    "ExitPlanMode",
    "Glob",
    "Grep",
    "LSP",
    "ListMcpResourcesTool",
    "Read",
    "ReadMcpResourceTool",
    "Task",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskOutput",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
];

/// The adapter for Claude Code.
#[derive(Clone, Copy, Debug)]
pub struct ClaudeCode;

impl Adapter for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn command(&self) -> &'static str {
        "claude"
    }

    fn read<'a>(&self, bytes: &'a [u8]) -> Result<HookInput<'a>, Refusal> {
        HookInput::parse(bytes)
    }

    fn harmless_tools(&self) -> &'static [&'static str] {
        HARMLESS
    }

    fn payload(&self, input: &HookInput) -> Result<Payload, Refusal> {
        tools::payload(input, input.cwd.as_deref())
    }

    fn account(&self, input: &HookInput) -> Option<Account> {
        tools::account(input)
    }

    fn reply(&self, event: HookEvent, decision: &GateDecision, news: &News) -> HookReply {
        reply::word(event, decision, news)
    }

    fn settings_file(&self, scope: SettingsScope) -> io::Result<Option<PathBuf>> {
        let name =
            if scope == SettingsScope::Local { "settings.local.json" } else { "settings.json" };
        Ok(Some(scope.directory(".claude", "CLAUDE_CONFIG_DIR")?.join(name)))
    }

    fn install(&self, file: &Path, stepin: &str, gate: bool) -> io::Result<bool> {
        Handlers::new(self.name(), stepin)
            .with_gate_member("onFailure", "block")
            .install(file, EVENTS, gate)
    }

    fn uninstall(&self, file: &Path, stepin: &str) -> io::Result<bool> {
        Handlers::new(self.name(), stepin).uninstall(file)
    }
}
