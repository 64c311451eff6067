//! What a person may want to know of, and is never stored: notices, and the latest refusals.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::records::End;
use crate::model::{EffectRef, Name, Refusal};

/// Something that may want a person's attention. It is never stored.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// A worker rang its bell.
    Bell {
        /// The worker.
        worker: Name,
        /// Its terminal's title, which is the agent's text.
        title: String,
    },
    /// An agent's new request awaits a decision.
    Request {
        /// The agent.
        actor: Name,
        /// The request.
        reference: EffectRef,
    },
    /// A worker's run ended.
    Ended {
        /// The worker.
        worker: Name,
        /// How.
        end: End,
    },
}

/// A refusal that some caller was given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refused {
    /// When.
    pub at: Timestamp,
    /// The call.
    pub call: String,
    /// The agent that made it, if one did.
    pub actor: Option<Name>,
    /// The refusal.
    #[serde(flatten)]
    pub refusal: Refusal,
}
