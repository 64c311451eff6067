//! What the program's hooks say.

use serde::Deserialize;

use super::calls::{self, Call};
use super::transcript::Transcript;
use crate::agents::hook::{HookEvent, Moment, parse};
use crate::records::CallOutcome;
use crate::{AgentEvent, Doing, Name, Need, Refusal, WhichCalls};

/// What may be long, or a person's words, stays unread.
#[derive(Deserialize)]
struct Input {
    hook_event_name: String,
    session_id: Option<String>,
    /// Why a session ends.
    reason: Option<String>,
    /// What it asks the person about.
    details: Option<Typed>,
}

#[derive(Deserialize)]
struct Typed {
    #[serde(rename = "type")]
    kind: String,
}

pub(super) fn read(bytes: &[u8]) -> Result<HookEvent, Refusal> {
    let input: Input = parse(bytes)?;
    let doing = |doing| AgentEvent::Doing(Some(doing));
    // A call that its rules or a hook refuse has no event after it.
    let refused = AgentEvent::AllEnded(WhichCalls::Foreground(None), CallOutcome::Refused);
    let (moment, mut events) = match input.hook_event_name.as_str() {
        // News would be lost here, as the history of a resumed conversation replaces it.
        "SessionStart" => (Moment::Other, vec![doing(Doing::Idle)]),
        "BeforeAgent" => {
            let id = input.session_id.as_deref().and_then(|id| Name::new(id).ok());
            let told = [AgentEvent::Prompted].into_iter().chain(id.map(AgentEvent::Conversation));
            (Moment::Prompt, told.collect())
        }
        "BeforeTool" => {
            let tool = parse::<Call>(bytes)?.tool_use();
            (Moment::BeforeTool(tool.into()), vec![doing(Doing::Working)])
        }
        "Notification" => {
            let need = match input.details.as_ref().map(|it| it.kind.as_str()) {
                Some("ask_user" | "exit_plan_mode") => Need::Question,
                _ => Need::Permission,
            };
            (Moment::Other, vec![doing(Doing::Waiting(need))])
        }
        "AfterTool" => (Moment::AfterTool, vec![parse::<Call>(bytes)?.end()]),
        "AfterAgent" if parse::<Transcript>(bytes)?.lacks_an_answer() => {
            (Moment::Other, vec![refused, doing(Doing::Waiting(Need::Error))])
        }
        "AfterAgent" => (Moment::Other, vec![refused, doing(Doing::Idle)]),
        _ => (Moment::Other, vec![]),
    };
    if !matches!(moment, Moment::BeforeTool(_)) {
        events.extend(calls::ended_in_the_background());
    }
    if input.hook_event_name == "SessionEnd" && input.reason.as_deref() != Some("clear") {
        let rest = AgentEvent::AllEnded(WhichCalls::Everything, CallOutcome::Withdrawn);
        events.extend([rest, AgentEvent::Doing(None)]);
    }
    Ok(HookEvent { name: input.hook_event_name, moment, events })
}
