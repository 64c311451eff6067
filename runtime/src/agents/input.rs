//! What a program tells its hook. A person's prompt is never stored, so no field here holds one.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::approval::MAX_PAYLOAD_BYTES;
use crate::{Code, Digest, Name, Refusal};

/// When a hook is run. Each is named as Claude Code and Codex name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HookEvent {
    /// A conversation begins, or is resumed.
    SessionStart,
    /// A person has sent a prompt.
    UserPromptSubmit,
    /// A tool is about to be called.
    PreToolUse,
    /// A tool has returned.
    PostToolUse,
    /// A tool has failed, or was interrupted.
    PostToolUseFailure,
    /// Any other. News that is given here might never reach the agent, so none should be read.
    #[serde(other)]
    Other,
}

/// One run of a hook: its event, and the tool call if there is one.
#[derive(Deserialize)]
pub struct HookInput<'a> {
    /// Why the hook was run.
    #[serde(rename = "hook_event_name")]
    pub event: HookEvent,
    /// The program's name for the tool.
    pub tool_name: Option<String>,
    pub(super) cwd: Option<String>,
    pub(super) tool_use_id: Option<String>,
    /// Raw, since a parsed value has lost its duplicate keys and long integers.
    #[serde(borrow)]
    pub(super) tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(super) tool_response: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(super) error: Option<&'a RawValue>,
    pub(super) is_interrupt: Option<bool>,
}

impl<'a> HookInput<'a> {
    /// The most that is worth reading. The event after a call holds its input again, and a response
    /// that may quote that twice.
    pub const MAX_BYTES: usize = 4 * MAX_PAYLOAD_BYTES;

    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, Refusal> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        // The parser's own words can quote the input.
        serde_json::from_slice(bytes).map_err(|error| {
            let (line, column) = (error.line(), error.column());
            let what = format!("the hook's input is not an event, at line {line}, column {column}");
            Refusal::new(Code::RequestInvalid, what)
        })
    }

    /// The id of the call's effect: the program's own, or its hash if that is not a valid name.
    pub fn call_id(&self) -> Result<Name, Refusal> {
        let id = self.tool_use_id.as_deref().filter(|id| !id.is_empty());
        let id = id.ok_or_else(|| lacks("tool_use_id"))?;
        Name::new(id).or_else(|_| Name::new(&Digest::of(id.as_bytes()).to_string()))
    }
}

pub(super) fn lacks(member: &str) -> Refusal {
    Refusal::new(Code::RequestInvalid, format!("the hook's input has no {member}"))
}
