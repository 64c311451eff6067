//! What a tool call asks for, and what became of it, for the tools of Claude Code and Codex.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::input::{HookEvent, HookInput, lacks};
use crate::approval::Payload;
use crate::{Account, Class, Outcome, Refusal};

const COMMAND_KEYS: &[&str] =
    &["command", "description", "timeout", "run_in_background", "dangerouslyDisableSandbox"];
const EMAIL_KEYS: &[&str] = &["from", "to", "cc", "bcc", "subject", "content_type", "body"];

/// The payload of a call. It names `cwd`, if that is given, as where the call runs.
pub fn payload(input: &HookInput, cwd: Option<&str>) -> Result<Payload, Refusal> {
    let tool = input.tool_name.as_deref().ok_or_else(|| lacks("tool_name"))?;
    let raw = input.tool_input.ok_or_else(|| lacks("tool_input"))?;
    let arguments = Payload::parse(raw.get().as_bytes())?;
    if let Some(payload) = of_a_kind(tool, arguments.value(), cwd) {
        return Ok(payload);
    }
    let mut opaque = json!({ "tool": tool, "input": arguments.value() });
    if let Some(cwd) = cwd {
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
pub fn account(input: &HookInput) -> Option<Account> {
    #[derive(Deserialize)]
    struct ToolResponse {
        interrupted: bool,
    }
    let response = || serde_json::from_str::<ToolResponse>(input.tool_response?.get()).ok();
    let account = |outcome| Some(Account::new(input.call_id().ok()?, outcome));
    match input.event {
        HookEvent::PostToolUse if !response().is_some_and(|response| response.interrupted) => {
            account(Outcome::Applied)
        }
        HookEvent::PostToolUse | HookEvent::PostToolUseFailure => match exit_status(input) {
            Some(status) => Some(account(Outcome::Applied)?.status(status)),
            None => account(Outcome::Indeterminate),
        },
        _ => None,
    }
}

/// The status of a command that failed by itself. No other failure says how far the call had come.
fn exit_status(input: &HookInput) -> Option<u16> {
    const SIGNALLED: u16 = 129;
    let error: String = serde_json::from_str(input.error?.get()).ok()?;
    let openings = ["Exit code ", "Command exited with non-zero status code "];
    let rest = openings.iter().find_map(|opening| error.strip_prefix(opening))?;
    let status = rest.split_whitespace().next()?.parse().ok()?;
    let is_command = input.tool_name.as_deref() == Some("Bash");
    (is_command && input.is_interrupt != Some(true) && status < SIGNALLED).then_some(status)
}
