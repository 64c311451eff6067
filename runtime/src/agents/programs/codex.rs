//! Codex CLI.

use super::shared_format::{self, Input};
use crate::agents::adapter::Adapter;
use crate::agents::hook::{GateDecision, HookEvent, HookReply, Moment, ToolKind, ToolUse, parse};
use crate::agents::install::Installation;
use crate::agents::setup::{Setup, is_among};
use crate::records::CallOutcome;
use crate::{AgentEvent, Class, Refusal};

const HARMLESS: &str = "request_user_input update_plan view_image";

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

    fn package(&self) -> &'static str {
        "@openai/codex"
    }

    fn set_up(&self, setup: &mut Setup<'_>) -> Result<(), Refusal> {
        setup.start_silent();
        Ok(())
    }

    fn read(&self, bytes: &[u8]) -> Result<HookEvent, Refusal> {
        let input: Input = parse(bytes)?;
        let (moment, events) = match input.hook_event_name.as_str() {
            "SessionStart" => (Moment::Opening, vec![]),
            "UserPromptSubmit" => (Moment::Prompt, vec![AgentEvent::Prompted]),
            "PreToolUse" => {
                let (id, (tool, arguments)) = (input.call_id()?, input.tool()?);
                let cwd = input.cwd.as_deref().filter(|_| tool != "apply_patch");
                let fields =
                    (tool == "Bash").then_some((Class::Command, &[("command", "command")][..]));
                let kind =
                    if is_among(tool, HARMLESS) { ToolKind::Harmless } else { ToolKind::Acting };
                let tool =
                    input.tool_use(id, kind, ToolUse::payload(tool, arguments, cwd, fields))?;
                (Moment::BeforeTool(tool.into()), vec![])
            }
            "PostToolUse" => {
                let (key, outcome) = (input.call_id()?, CallOutcome::Done);
                (Moment::AfterTool, vec![AgentEvent::Ended { key, outcome, status: None }])
            }
            _ => (Moment::Other, vec![]),
        };
        Ok(input.event(moment, events))
    }

    fn reply(
        &self,
        event: &HookEvent,
        decision: &GateDecision,
        context: Option<&str>,
    ) -> HookReply {
        match (decision, &event.moment) {
            // To Codex that `allow` is a failed hook, and silence lets the call go on.
            (GateDecision::Allow, Moment::BeforeTool(_)) => HookReply::default(),
            _ => shared_format::reply(event, decision, context),
        }
    }

    fn installation(&self) -> Option<Installation> {
        Some(Installation {
            program: self.name(),
            directory: (".codex", "CODEX_HOME"),
            files: ("hooks.json", None),
            events: "SessionStart UserPromptSubmit PreToolUse PostToolUse",
            gate_member: None,
            advice: Some("Codex skips a new or changed hook until you trust it, with /hooks."),
        })
    }
}
