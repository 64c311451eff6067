//! Records of the tool calls that an agent attests. Nobody decides these, and they are no effects.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Attester, Initiator, Target};
use crate::model::class::Class;
use crate::model::{CallRef, Digest, Name};

/// The members by which each record of a call names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallName {
    /// Joins the records of one call.
    pub call_ref: CallRef,
    /// The agent.
    pub actor: Name,
    /// The id that its program gave the call.
    pub call_id: Name,
}

/// An agent says that it is calling a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallMade {
    /// The call that this record is about.
    #[serde(flatten)]
    pub of: CallName,
    /// The run of the agent's worker, if it has one.
    pub target: Option<Target>,
    /// When, by the agent's word. The record is later if stepin could not be reached then.
    pub made_at: Timestamp,
    /// The class that the payload's structure gives.
    pub class: Class,
    /// The payload, unless it could not be stored.
    pub payload_hash: Option<Digest>,
}

/// How a tool call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CallOutcome {
    /// The tool ran to its end, however well.
    Done,
    /// It never began.
    Refused,
    /// The agent's program gave it up, and went on. It may have done a part.
    Withdrawn,
    /// Nobody saw it end, not even the agent's program.
    Unknown,
}

/// A call is over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallEnded {
    /// The call that this record is about.
    #[serde(flatten)]
    pub of: CallName,
    /// How it ended.
    pub outcome: CallOutcome,
    /// A command's exit status, if its program tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The agent, or the runtime, which can only say that it is unknown.
    pub attested_by: Attester,
}

/// A person took a call off the unresolved list. Its outcome stays unknown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallAcknowledgement {
    /// The call that this record is about.
    #[serde(flatten)]
    pub of: CallName,
    /// Who did.
    pub initiator: Initiator,
}

/// Some of an agent's words about its calls were lost before they could be recorded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallGap {
    /// The agent.
    pub actor: Name,
    /// How many, at least. Each was about the beginning or the end of a call.
    pub lost: u64,
}

display_as_stored!(CallOutcome);
