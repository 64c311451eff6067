//! The input and the replies that the hooks of Claude Code and Codex share.

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::agents::hook::{
    GateDecision, HookEvent, HookReply, Moment, ToolKind, ToolUse, lacks, name_of,
};
use crate::approval::Payload;
use crate::records::CallOutcome;
use crate::{AgentEvent, Doing, Name, Refusal, WhichCalls};

/// One run of a hook. What may be long, or a person's words, stays unread.
#[derive(Deserialize)]
pub(super) struct Input<'a> {
    pub hook_event_name: String,
    pub session_id: Option<String>,
    /// The subagent.
    pub agent_id: Option<String>,
    pub cwd: Option<String>,
    pub tool_name: Option<String>,
    pub tool_use_id: Option<String>,
    /// Why a session begins.
    pub source: Option<String>,
    #[serde(borrow)]
    pub tool_input: Option<&'a RawValue>,
}

impl Input<'_> {
    pub fn event(&self, moment: Moment, events: Vec<AgentEvent>) -> HookEvent {
        HookEvent { name: self.hook_event_name.clone(), moment, events }
    }

    pub fn subagent(&self) -> Option<Name> {
        self.agent_id.as_deref().map(name_of)
    }

    /// That it is doing this, unless a subagent speaks, which may go on behind an idle prompt.
    pub fn doing(&self, doing: Doing) -> Option<AgentEvent> {
        self.agent_id.is_none().then_some(AgentEvent::Doing(Some(doing)))
    }

    pub fn conversation(&self) -> Option<AgentEvent> {
        let id = self.session_id.as_deref().filter(|_| self.agent_id.is_none())?;
        Name::new(id).ok().map(AgentEvent::Conversation)
    }

    /// That the speaker has given up the calls that it was waiting for.
    pub fn gave_up(&self) -> AgentEvent {
        AgentEvent::AllEnded(WhichCalls::Foreground(self.subagent()), CallOutcome::Withdrawn)
    }

    pub fn call_id(&self) -> Result<Name, Refusal> {
        let id = self.tool_use_id.as_deref().filter(|id| !id.is_empty());
        id.map(name_of).ok_or_else(|| lacks("tool_use_id"))
    }

    pub fn tool(&self) -> Result<(&str, &RawValue), Refusal> {
        let name = self.tool_name.as_deref().ok_or_else(|| lacks("tool_name"))?;
        Ok((name, self.tool_input.ok_or_else(|| lacks("tool_input"))?))
    }

    /// The call under `id`, of this kind and with this payload.
    pub fn tool_use(
        &self,
        id: Name,
        kind: ToolKind,
        payload: Result<Payload, Refusal>,
    ) -> Result<ToolUse, Refusal> {
        let (tool, input) = self.tool()?;
        Ok(ToolUse::new((id, self.subagent()), ToolUse::fingerprint(tool, input), kind, payload))
    }
}

/// The reply to `event`. An input that could not be read is answered as the one before a tool.
pub(super) fn reply(
    event: &HookEvent,
    decision: &GateDecision,
    context: Option<&str>,
) -> HookReply {
    let name = if event.name.is_empty() { "PreToolUse" } else { &event.name };
    let (mut specific, mut fallback) = (json!({ "hookEventName": name }), None);
    match (decision, &event.moment, context) {
        (GateDecision::Block(block), ..) => {
            specific["permissionDecision"] = "deny".into();
            specific["permissionDecisionReason"] = block.in_words().into();
            fallback = Some(block.in_words());
        }
        (GateDecision::Allow, Moment::OwnPrompt(..), _) => {
            specific["decision"] = json!({ "behavior": "allow" });
        }
        (GateDecision::Allow, ..) => {
            specific["permissionDecision"] = "allow".into();
            specific["permissionDecisionReason"] = "Allowed by stepin.".into();
        }
        (GateDecision::Abstain, _, Some(context)) => specific["additionalContext"] = context.into(),
        (GateDecision::Abstain, _, None) => return HookReply::default(),
    }
    HookReply::of(&json!({ "hookSpecificOutput": specific }), fallback)
}
