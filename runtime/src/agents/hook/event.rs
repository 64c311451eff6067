//! What a program tells its hook, and what each way of running does about that.

use serde::Deserialize;

use super::decision::{Block, GateDecision};
use super::tool::{ToolKind, ToolUse};
use crate::approval::MAX_PAYLOAD_BYTES;
use crate::records::Oversight;
use crate::{AgentEvent, Bytes, Class, Code, Digest, Doing, Name, Need, Proposal, Refusal};

/// One run of a hook. A person's prompt is never stored, so nothing here holds one.
#[derive(Debug, Default)]
pub struct HookEvent {
    /// The program's own name for it. It is empty if the input could not be read.
    pub name: String,
    /// What it is the moment for.
    pub moment: Moment,
    /// What it tells, however the program is run.
    pub events: Vec<AgentEvent>,
}

/// What a run of a hook is the moment for.
#[derive(Debug, Default)]
pub enum Moment {
    /// Nothing. News that is given here might never reach the model.
    #[default]
    Other,
    /// Telling the model where it is, and the news.
    Opening,
    /// Telling it the news, with a prompt.
    Prompt,
    /// Telling it the news, as it goes on.
    AfterTool,
    /// Recording or deciding a tool call.
    BeforeTool(Box<ToolUse>),
    /// The program is about to ask the person about a call of this kind, with this fingerprint.
    OwnPrompt(ToolKind, Digest),
    /// Refusing the program something, whatever the way of running.
    Forbidden,
}

/// What is to be done about an event.
#[derive(Debug)]
pub enum Verdict {
    /// This is the answer.
    Given(GateDecision),
    /// The answer is that to this proposal, which has this id.
    Ask(Name, Proposal),
}

impl HookEvent {
    /// The most input that is worth reading. The event after a call holds its input again, and a
    /// response that may quote that twice.
    pub const MAX_BYTES: usize = 4 * MAX_PAYLOAD_BYTES;

    /// Whether the reply can carry news.
    pub fn takes_news(&self) -> bool {
        matches!(self.moment, Moment::Opening | Moment::Prompt | Moment::AfterTool)
    }

    /// Takes out what is to be attested, and gives what is to be done then.
    pub fn under(&mut self, oversight: Oversight) -> (Vec<AgentEvent>, Verdict) {
        use {Oversight::*, ToolKind::*};
        let mut events = std::mem::take(&mut self.events);
        let is_allowed = match (&self.moment, oversight) {
            (Moment::BeforeTool(tool), Gate) if tool.kind == Acting => {
                let verdict = match &tool.payload {
                    Ok(payload) => {
                        events.push(AgentEvent::Asking(tool.call.clone()));
                        let proposal = Proposal::new(&tool.call.id, payload.canonical());
                        Verdict::Ask(tool.call.id.clone(), proposal.of_tool_call())
                    }
                    Err(refusal) => {
                        Verdict::Given(GateDecision::Block(Block::Refused(refusal.clone())))
                    }
                };
                return (events, verdict);
            }
            (Moment::BeforeTool(tool), _) => {
                let payload = tool.payload.as_ref().ok();
                events.extend((tool.kind == Acting).then(|| AgentEvent::Called {
                    call: tool.call.clone(),
                    class: payload.map_or(Class::Other, |it| it.class()),
                    payload: payload.map(|it| Bytes(it.canonical().into())),
                }));
                matches!((tool.kind, oversight), (Stepin, _) | (Acting | Harmless, Auto))
            }
            (Moment::OwnPrompt(Stepin, _), _)
            | (Moment::OwnPrompt(Acting | Harmless, _), Auto)
            // It has come this far, so the gate has allowed it.
            | (Moment::OwnPrompt(Acting, _), Gate) => true,
            (Moment::OwnPrompt(kind, fingerprint), _) => {
                let need = if *kind == Question { Need::Question } else { Need::Permission };
                events.push(AgentEvent::Prompting(*fingerprint));
                events.push(AgentEvent::Doing(Some(Doing::Waiting(need))));
                false
            }
            _ => false,
        };
        (
            events,
            Verdict::Given(if is_allowed { GateDecision::Allow } else { GateDecision::Abstain }),
        )
    }
}

/// Reads a hook's input.
pub(in crate::agents) fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Refusal> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    // The parser's own words can quote the input.
    serde_json::from_slice(bytes).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        let what = format!("the hook's input is not an event, at line {line}, column {column}");
        Refusal::new(Code::RequestInvalid, what)
    })
}

/// A program's id as the ledger has it: itself, or its hash if it is not a valid name.
pub(in crate::agents) fn name_of(id: &str) -> Name {
    Name::new(id).unwrap_or_else(|_| Name::opaque("id", Digest::of(id.as_bytes()).prefix()))
}

pub(in crate::agents) fn lacks(member: &str) -> Refusal {
    Refusal::new(Code::RequestInvalid, format!("the hook's input has no {member}"))
}
