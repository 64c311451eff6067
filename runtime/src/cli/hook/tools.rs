//! What a tool call asks for, and what the event after it says became of it.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use stepin::approval::Payload;
use stepin::{Account, Class, Code, Digest, Name, Outcome, Refusal};

use super::Program;
use super::input::{Event, Input};

/// Claude Code's tools that only read or plan. A subagent's own calls come through the hook.
const CLAUDE_CODE_HARMLESS: &[&str] = &[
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
const CODEX_HARMLESS: &[&str] = &["request_user_input", "update_plan", "view_image"];

const COMMAND_KEYS: &[&str] =
    &["command", "description", "timeout", "run_in_background", "dangerouslyDisableSandbox"];
const EMAIL_KEYS: &[&str] = &["from", "to", "cc", "bcc", "subject", "content_type", "body"];

/// A tool that is not known is gated.
pub fn is_gated(program: Program, input: &Input) -> bool {
    let harmless = match program {
        Program::ClaudeCode => CLAUDE_CODE_HARMLESS,
        Program::Codex => CODEX_HARMLESS,
    };
    input.tool_name.as_deref().is_none_or(|tool| !harmless.contains(&tool))
}

/// The call's own id, or its hash if that is no name.
pub fn id(input: &Input) -> Result<Name, Refusal> {
    let id = input.tool_use_id.as_deref().filter(|id| !id.is_empty());
    let id = id.ok_or_else(|| lacks("tool_use_id"))?;
    Name::new(id).or_else(|_| Name::new(&Digest::of(id.as_bytes()).to_string()))
}

pub fn payload(program: Program, input: &Input) -> Result<Payload, Refusal> {
    let tool = input.tool_name.as_deref().ok_or_else(|| lacks("tool_name"))?;
    let raw = input.tool_input.ok_or_else(|| lacks("tool_input"))?;
    let arguments = Payload::parse(raw.get().as_bytes())?;
    let cwd = input.cwd.as_deref();
    if let Some(payload) = of_a_kind(tool, arguments.value(), cwd) {
        return Ok(payload);
    }
    let mut opaque = json!({ "tool": tool, "input": arguments.value() });
    if let Some(cwd) = cwd.filter(|_| (program, tool) != (Program::Codex, "apply_patch")) {
        opaque["cwd"] = cwd.into();
    }
    Ok(Payload::from_value(opaque)?)
}

/// The call as a command, a file change or an email, if that shows all of it.
fn of_a_kind(tool: &str, arguments: &Value, cwd: Option<&str>) -> Option<Payload> {
    let class = match tool {
        "Bash" => Class::Command,
        // A file change has no place for the directory that a relative path starts at.
        "Edit" | "Write" if arguments["file_path"].as_str()?.starts_with('/') => Class::FileChange,
        _ => Class::Email,
    };
    let mut fields = Map::from_iter([("tool".into(), tool.into())]);
    if class == Class::Command {
        fields.extend(cwd.map(|cwd| ("cwd".into(), cwd.into())));
    }
    for (key, value) in arguments.as_object()? {
        let field = match (tool, key.as_str()) {
            ("Edit" | "Write", "file_path") => "file",
            ("Edit", "old_string") => "before",
            ("Edit", "new_string") => "after",
            ("Edit", key @ "replace_all") | ("Write", key @ "content") => key,
            (_, key) if class == Class::Command && COMMAND_KEYS.contains(&key) => key,
            (_, key) if class == Class::Email && EMAIL_KEYS.contains(&key) => key,
            _ => return None,
        };
        fields.insert(field.into(), value.clone());
    }
    Payload::from_value(fields.into()).ok().filter(|payload| payload.class() == class)
}

/// What to report, if this event follows a call. The tool's output is not kept.
pub fn account(input: &Input) -> Option<Account> {
    #[derive(Deserialize)]
    struct Response {
        interrupted: bool,
    }
    let response = || serde_json::from_str::<Response>(input.tool_response?.get()).ok();
    let account = |outcome| Some(Account::new(id(input).ok()?, outcome));
    match input.hook_event_name {
        Event::PostToolUse if !response().is_some_and(|response| response.interrupted) => {
            account(Outcome::Applied)
        }
        Event::PostToolUse | Event::PostToolUseFailure => match exit_status(input) {
            Some(status) => Some(account(Outcome::Applied)?.status(status)),
            None => account(Outcome::Indeterminate),
        },
        _ => None,
    }
}

/// The status of a command that failed by itself. No other failure says how far the call had come.
fn exit_status(input: &Input) -> Option<u16> {
    const SIGNALLED: u16 = 129;
    let error: String = serde_json::from_str(input.error?.get()).ok()?;
    let openings = ["Exit code ", "Command exited with non-zero status code "];
    let rest = openings.iter().find_map(|opening| error.strip_prefix(opening))?;
    let status = rest.split_whitespace().next()?.parse().ok()?;
    let is_command = input.tool_name.as_deref() == Some("Bash");
    (is_command && input.is_interrupt != Some(true) && status < SIGNALLED).then_some(status)
}

fn lacks(member: &str) -> Refusal {
    Refusal::new(Code::RequestInvalid, format!("the hook's input has no {member}"))
}
