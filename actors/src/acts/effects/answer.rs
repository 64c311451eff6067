//! What an agent hears of its effect. None of it holds stepin's own reference.

use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Bytes, Stream};

use crate::model::records::Finding;
use crate::model::view::AgentRecord;
use crate::views::Performed;

/// What an agent hears of an effect, short of a refusal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[must_use = "the effect may have been refused, or its outcome may be unknown"]
pub enum EffectAnswer {
    /// It was carried out, now or before.
    Done(Performed),
    /// The agent may carry it out, once, and must then report. Only one caller ever hears this.
    GoAhead,
    /// Its outcome is unknown, and a person has made this signed finding.
    Reconciled {
        /// What they found.
        finding: Finding,
        /// Their reason, unless it has been deleted.
        reason: Option<String>,
        /// The record, with its signature.
        record: AgentRecord,
    },
}

/// What an agent hears while its call goes on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Progress {
    /// The request awaits a decision.
    Waiting,
    /// Its attempt is durable, and it is being carried out.
    Started,
    /// A command or a response gave this. All their output comes this way, also past what is saved.
    Output(Stream, Bytes),
}
