//! Claude Code. Its hooks and stepin's tools come as a plugin, which a variable names.
//!
//! | File | Job |
//! |---|---|
//! | `launch` | its plugin, files, hosts, arguments and signs |
//! | `ends` | how its calls ended |

mod ends;
mod launch;

use serde::Deserialize;
use serde_json::json;

use self::ends::{call_ended, never_ran, tasks_ended};
use self::launch::INSTALLED_EVENTS;
use super::shared_format::{self, Input};
use crate::agents::adapter::Adapter;
use crate::agents::hook::{
    Fields, GateDecision, HookEvent, HookReply, Moment, ToolKind, ToolUse, name_of, parse,
};
use crate::agents::install::Installation;
use crate::agents::setup::{Setup, is_among};
use crate::records::CallOutcome;
use crate::{AgentEvent, Class, Doing, Need, Refusal, WhichCalls};

/// `Agent` and `Skill` are here because what they run comes through the hook.
const HARMLESS: &str = "Agent CronList EnterPlanMode Glob Grep LSP ListAgents \
    ListMcpResourcesTool McpTaskCheck Read ReadMcpResourceTool ReportFindings ScheduleWakeup Skill \
    Sleep Task TaskCreate TaskGet TaskList TaskOutput TaskUpdate TodoWrite ToolSearch";
const QUESTIONS: &str = "AskUserQuestion ExitPlanMode";
const OWN_TOOLS: &str = "mcp__plugin_stepin_stepin__";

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

    fn package(&self) -> &'static str {
        "@anthropic-ai/claude-code"
    }

    fn set_up(&self, setup: &mut Setup<'_>) -> Result<(), Refusal> {
        launch::set_up(setup)
    }

    fn read(&self, bytes: &[u8]) -> Result<HookEvent, Refusal> {
        let input: Input = parse(bytes)?;
        let idle = input.doing(Doing::Idle);
        let (moment, events) = match input.hook_event_name.as_str() {
            "SessionStart" => match input.source.as_deref() {
                Some("compact") => (Moment::Opening, vec![]),
                Some("resume") => (Moment::Opening, vec![idle, input.conversation()]),
                _ => (Moment::Opening, vec![idle]),
            },
            "UserPromptSubmit" => {
                let told = [Some(AgentEvent::Prompted), input.conversation()];
                (Moment::Prompt, told.into_iter().chain(tasks_ended(bytes)?.map(Some)).collect())
            }
            "PreToolUse" | "PreSkillShellCommand" => {
                let tool = tool_use(&input, input.call_id()?)?;
                (Moment::BeforeTool(tool.into()), vec![input.doing(Doing::Working)])
            }
            "PermissionRequest" => {
                let tool = tool_use(&input, name_of("unknown"))?;
                (Moment::OwnPrompt(tool.kind, tool.call.fingerprint), vec![])
            }
            "PostToolUse" | "PostToolUseFailure" => {
                let ends = call_ended(&input, bytes)?.into_iter().map(Some);
                (Moment::AfterTool, ends.chain([input.doing(Doing::Working)]).collect())
            }
            "PostToolBatch" => (Moment::Other, never_ran(bytes)?.map(Some).collect()),
            "Interrupt" => {
                let was_no =
                    parse::<Details>(bytes)?.reason.as_deref() == Some("permission_denied");
                let refused = AgentEvent::AllEnded(WhichCalls::Prompted, CallOutcome::Refused);
                (Moment::Other, vec![was_no.then_some(refused), Some(input.gave_up()), idle])
            }
            "Stop" | "SubagentStop" => (Moment::Other, vec![Some(input.gave_up()), idle]),
            "StopFailure" => (
                Moment::Other,
                vec![Some(input.gave_up()), input.doing(Doing::Waiting(Need::Error))],
            ),
            "SessionEnd" => match parse::<Details>(bytes)?.reason.as_deref() {
                Some("clear" | "resume") => (Moment::Other, vec![]),
                _ => {
                    let all = AgentEvent::AllEnded(WhichCalls::Everything, CallOutcome::Withdrawn);
                    (Moment::Other, vec![Some(all), Some(AgentEvent::Doing(None))])
                }
            },
            "ConfigChange" if turns_hooks_off(parse(bytes)?) => (Moment::Forbidden, vec![]),
            _ => (Moment::Other, vec![]),
        };
        Ok(input.event(moment, events.into_iter().flatten().collect()))
    }

    fn reply(
        &self,
        event: &HookEvent,
        decision: &GateDecision,
        context: Option<&str>,
    ) -> HookReply {
        if matches!(event.moment, Moment::Forbidden) {
            let reason = "That would turn off the hooks of stepin, which supervises this terminal.";
            return HookReply::of(&json!({ "decision": "block", "reason": reason }), None);
        }
        shared_format::reply(event, decision, context)
    }

    fn installation(&self) -> Option<Installation> {
        Some(Installation {
            program: self.name(),
            directory: (".claude", "CLAUDE_CONFIG_DIR"),
            files: ("settings.json", Some("settings.local.json")),
            events: INSTALLED_EVENTS,
            gate_member: Some(("onFailure", "block")),
            advice: None,
        })
    }
}

/// The members that only some events have.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    reason: Option<String>,
    file_path: Option<String>,
}

fn tool_use(input: &Input<'_>, id: crate::Name) -> Result<ToolUse, Refusal> {
    let (tool, arguments) = input.tool()?;
    let fields: Option<Fields> = match tool {
        "Bash" => Some((
            Class::Command,
            &[
                ("command", "command"),
                ("description", "description"),
                ("timeout", "timeout"),
                ("run_in_background", "run_in_background"),
                ("dangerouslyDisableSandbox", "dangerouslyDisableSandbox"),
            ],
        )),
        "Edit" => Some((
            Class::FileChange,
            &[
                ("file_path", "file"),
                ("old_string", "before"),
                ("new_string", "after"),
                ("replace_all", "replace_all"),
            ],
        )),
        "Write" => Some((Class::FileChange, &[("file_path", "file"), ("content", "content")])),
        _ => None,
    };
    let kind = match tool {
        _ if is_among(tool, HARMLESS) => ToolKind::Harmless,
        _ if is_among(tool, QUESTIONS) => ToolKind::Question,
        _ if tool.starts_with(OWN_TOOLS) => ToolKind::Stepin,
        _ => ToolKind::Acting,
    };
    input.tool_use(id, kind, ToolUse::payload(tool, arguments, input.cwd.as_deref(), fields))
}

fn turns_hooks_off(details: Details) -> bool {
    let settings = details.file_path.and_then(|file| Setup::read_json(file.as_ref()).ok());
    settings.is_some_and(|it| {
        it["disableAllHooks"] == true || it["enabledPlugins"]["stepin@inline"] == false
    })
}
