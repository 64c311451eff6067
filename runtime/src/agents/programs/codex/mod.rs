//! Codex CLI. Its hooks and stepin's tools are in the settings of a private `CODEX_HOME`.
//!
//! | File | Job |
//! |---|---|
//! | `launch` | its arguments, files, hosts and signs |
//! | `settings` | the person's `config.toml`, and what is added to a copy of that |
//! | `ends` | how calls ended, which its hooks mostly do not tell |

mod ends;
mod launch;
mod settings;

use serde::Deserialize;

use self::ends::Thread;
use super::shared_format::{self, Input};
use crate::agents::adapter::Adapter;
use crate::agents::hook::{
    GateDecision, HookEvent, HookReply, Moment, ToolKind, ToolUse, name_of, parse,
};
use crate::agents::install::Installation;
use crate::agents::setup::{Setup, is_among};
use crate::approval::Payload;
use crate::records::CallOutcome;
use crate::{AgentEvent, Class, Doing, Name, Refusal, WhichCalls};

/// A hook is given some tools' names run together with their namespace. Those for subagents are
/// here because what a subagent runs comes through the hook.
const HARMLESS: &str = "update_plan view_image clockcurr_time clocksleep get_goal create_goal \
    update_goal list_mcp_resources list_mcp_resource_templates read_mcp_resource \
    list_agent_models request_user_input_async send_message_to_user_async spawn_agent \
    collaborationspawn_agent collaborationfollowup_task collaborationsend_message \
    collaborationinterrupt_agent collaborationlist_agents collaborationwait_agent \
    mcp__codex_tui__list_threads mcp__codex_tui__list_worktrees mcp__codex_tui__read_thread \
    mcp__codex_tui__set_thread_title mcp__codex_tui__wait_threads";
const QUESTIONS: &str = "request_user_input";
const OWN_TOOLS: &str = "mcp__stepin__";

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
        launch::set_up(setup)
    }

    fn read(&self, bytes: &[u8]) -> Result<HookEvent, Refusal> {
        let (input, details): (Input, Details) = (parse(bytes)?, parse(bytes)?);
        let thread = Thread {
            id: input.agent_id.as_deref().or(input.session_id.as_deref()).unwrap_or_default(),
            transcript: details.agent_transcript_path.or(details.transcript_path),
        };
        let (moment, events) = match input.hook_event_name.as_str() {
            // This comes only with the first prompt.
            "SessionStart" => (Moment::Opening, vec![]),
            "UserPromptSubmit" if input.agent_id.is_none() => {
                // No hook has told of it if an error ended the turn before.
                let mut events = thread.lately_ended();
                events.extend([AgentEvent::Prompted].into_iter().chain(input.conversation()));
                (Moment::Prompt, events)
            }
            // A patch within a command was seen with that command, and a review runs nothing.
            "PreToolUse" if details.parent_tool_use_id.is_some() || details.review_only => {
                (Moment::Other, vec![])
            }
            "PreToolUse" => {
                let tool = tool_use(&input, input.call_id()?)?;
                (Moment::BeforeTool(tool.into()), Vec::from_iter(input.doing(Doing::Working)))
            }
            "PermissionRequest" => {
                let tool = tool_use(&input, name_of("unknown"))?;
                (Moment::OwnPrompt(tool.kind, tool.call.fingerprint), vec![])
            }
            "PostToolUse" => {
                let key = details.parent_tool_use_id.map_or(input.call_id()?, |it| name_of(&it));
                let is_command = input.tool_name.as_deref() == Some("Bash");
                let status = is_command.then(|| thread.exit_status(&key)).flatten();
                let end = AgentEvent::Ended { key, outcome: CallOutcome::Done, status };
                (Moment::AfterTool, [end].into_iter().chain(input.doing(Doing::Working)).collect())
            }
            "Stop" | "SubagentStop" | "Interrupt" => {
                let mut events = thread.still_running();
                events.extend(thread.lately_ended());
                events.extend([input.gave_up()].into_iter().chain(input.doing(Doing::Idle)));
                (Moment::Other, events)
            }
            "SessionEnd" => {
                let mut events = thread.lately_ended();
                if thread.is_the_last() {
                    let all = AgentEvent::AllEnded(WhichCalls::Everything, CallOutcome::Withdrawn);
                    events.extend([all, AgentEvent::Doing(None)]);
                }
                (Moment::Other, events)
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

/// The members of a hook's input that are Codex's own.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    transcript_path: Option<String>,
    agent_transcript_path: Option<String>,
    /// The command in which Codex has found this patch, and which it does not run then.
    parent_tool_use_id: Option<String>,
    review_only: bool,
}

fn tool_use(input: &Input<'_>, id: Name) -> Result<ToolUse, Refusal> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Patch {
        command: String,
    }
    let ((tool, arguments), cwd) = (input.tool()?, input.cwd.as_deref());
    let patch = (tool == "apply_patch").then(|| serde_json::from_str(arguments.get()).ok());
    let payload = match (patch.flatten(), cwd) {
        (Some(Patch { command }), Some(cwd)) => {
            Payload::patch(tool, cwd, &command).map_err(Refusal::from)
        }
        _ => {
            let fields = (Class::Command, &[("command", "command")][..]);
            ToolUse::payload(tool, arguments, cwd, (tool == "Bash").then_some(fields))
        }
    };
    let kind = match tool {
        _ if is_among(tool, HARMLESS) => ToolKind::Harmless,
        _ if is_among(tool, QUESTIONS) => ToolKind::Question,
        _ if tool.starts_with(OWN_TOOLS) => ToolKind::Stepin,
        _ => ToolKind::Acting,
    };
    input.tool_use(id, kind, payload)
}
