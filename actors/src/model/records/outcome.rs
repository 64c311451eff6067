//! The words in which any act's result is stated.

use serde::{Deserialize, Serialize};

use crate::model::Code;

/// What was measured of an act.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    /// Whoever attests it saw it succeed.
    Applied,
    /// It did not happen, for a named reason.
    Refused,
    /// It may or may not have happened, and that stays so for ever.
    Indeterminate,
}

/// Who measured an outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Attester {
    /// The worker's host.
    Host,
    /// The runtime.
    Runtime,
    /// The agent, by its own report.
    Agent,
    /// The embedding program, of an effect that it performed. Format 1 has no such.
    Embedder,
}

/// Why an outcome is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// Writing the request to the host failed, perhaps after some of it.
    HostWriteFailed,
    /// The link to the host ended before its reply.
    HostLinkLost,
    /// The host did not reply in time.
    HostTimeout,
    /// The host's reply did not fit the request.
    HostReplyInvalid,
    /// The terminal actor died or stalled while it was sending.
    ParticipantIndeterminate,
    /// The PTY took only part of the input.
    InputPartial,
    /// A line was longer than the kernel keeps in canonical mode.
    LineTooLong,
    /// Signals were sent, but not every process was seen to obey.
    NotConfirmed,
    /// A signal ended the command.
    Signalled,
    /// The command or request ran out of time.
    TimedOut,
    /// The connection ended before the response did.
    ResponseCut,
    /// The agent reported that it does not know.
    AgentUnsure,
    /// The embedding program performed it, and does not know what came of it.
    EmbedderUnsure,
    /// The agent's program gave a tool call up before its end.
    Withdrawn,
    /// The run ended, and its program had told of no end to the tool call.
    RunEnded,
}

/// An outcome with its grounds. No other combination can be recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It was seen to succeed.
    Applied(Attester),
    /// It was refused, and did not happen.
    Refused(Attester, Code),
    /// It may or may not have happened.
    Indeterminate(Attester, Reason),
}

impl Verdict {
    /// The members that spell it in a record: `outcome`, `refused_as`, `reason` and `attested_by`.
    pub(crate) fn members(self) -> (Outcome, Option<Code>, Option<Reason>, Attester) {
        match self {
            Self::Applied(by) => (Outcome::Applied, None, None, by),
            Self::Refused(by, code) => (Outcome::Refused, Some(code), None, by),
            Self::Indeterminate(by, reason) => (Outcome::Indeterminate, None, Some(reason), by),
        }
    }
}

display_as_stored!(Outcome, Attester, Reason);
