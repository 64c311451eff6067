//! What a hook can say.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stepin_host::protocol::Bytes;

use crate::ledger::uptime;
use crate::model::activity::Doing;
use crate::model::approval::Class;
use crate::model::records::CallOutcome;
use crate::model::{Digest, Name};

/// What one run of a hook says. Saying it twice does no harm.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Attestation {
    pub(super) events: Vec<AgentEvent>,
    pub(super) at: Timestamp,
    /// Orders it among the others of its run, whatever is done to the clock.
    pub(super) uptime: Duration,
    /// The length of the spool by then, all of which comes first.
    pub(super) spooled: u64,
    /// The process of the program that speaks, and then its ancestors.
    pub(super) lineage: Vec<u32>,
}

impl Attestation {
    /// That these have just happened, in this order.
    pub fn new(events: Vec<AgentEvent>) -> Self {
        Self { events, at: Timestamp::now(), uptime: uptime(), spooled: 0, lineage: Vec::new() }
    }

    /// Names the process of the program that speaks, and then its ancestors. A program that the
    /// agent's own has started is then taken for a subagent.
    pub fn by(self, lineage: Vec<u32>) -> Self {
        Self { lineage, ..self }
    }
}

/// One thing that an agent's program says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AgentEvent {
    /// Its gate is in place, so it may reach its model service.
    CheckedIn,
    /// It is in this conversation, which has had a turn, so that a restart can continue it.
    Conversation(Name),
    /// A turn begins.
    Prompted,
    /// It is doing this now, or has quit.
    Doing(Option<Doing>),
    /// It calls a tool, which nobody is to decide.
    Called {
        /// The call.
        call: ToolCall,
        /// Its payload's class.
        class: Class,
        /// Its payload, unless that was too large.
        payload: Option<Bytes>,
    },
    /// It is about to ask for this call as an effect.
    Asking(ToolCall),
    /// The call with this key goes on in the background, and is known by the key `task` from now.
    Detached {
        /// The call's key.
        key: Name,
        /// Its new key, which may be the same.
        task: Name,
    },
    /// The call with this key is over.
    Ended {
        /// The call's key.
        key: Name,
        /// How.
        outcome: CallOutcome,
        /// A command's exit status.
        status: Option<u16>,
    },
    /// Whichever of these calls have had no end have this one.
    AllEnded(WhichCalls, CallOutcome),
    /// It asks the person about the call with this fingerprint.
    Prompting(Digest),
}

/// The names of one tool call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Its id in the ledger, which no other call has.
    pub id: Name,
    /// What later events know it by. Of calls that share a key they mean the newest, since an
    /// older one may have been refused without a word.
    pub key: Name,
    /// A hash of its tool and input, for the events that have no key.
    pub fingerprint: Digest,
    /// The subagent that makes it, if one does.
    pub subagent: Option<Name>,
}

/// Some of an agent's calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WhichCalls {
    /// Those that this subagent waits for, or the agent itself.
    Foreground(Option<Name>),
    /// All those of this subagent.
    Subagent(Name),
    /// The one that it last asked the person about.
    Prompted,
    /// All, in the background too.
    Everything,
}

impl AgentEvent {
    /// The event as it counts if this subagent says it, which is not at all for most.
    pub(super) fn of_subagent(mut self, name: &Name) -> Option<Self> {
        match &mut self {
            Self::Called { call: ToolCall { subagent, .. }, .. }
            | Self::Asking(ToolCall { subagent, .. })
            | Self::AllEnded(WhichCalls::Foreground(subagent), _) => {
                subagent.get_or_insert_with(|| name.clone());
            }
            Self::AllEnded(which @ WhichCalls::Everything, _) => {
                *which = WhichCalls::Subagent(name.clone());
            }
            Self::AllEnded(WhichCalls::Prompted, _) => return None,
            Self::AllEnded(WhichCalls::Subagent(_), _)
            | Self::Detached { .. }
            | Self::Ended { .. } => {}
            Self::CheckedIn | Self::Conversation(_) | Self::Prompted => return None,
            Self::Doing(_) | Self::Prompting(_) => return None,
        }
        Some(self)
    }
}
