//! Effects as a person is shown them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stepin_host::protocol::Bytes;

use super::performed::Performed;
use crate::ledger::Story;
use crate::model::approval::{Class, Payload, TEXT_VERSION};
use crate::model::{Code, Digest, EffectRef, Name, Refusal};

/// The most bytes of an agent's claim, or of a person's reason or scopes.
pub(crate) const MAX_WORDS: usize = 64 * 1024;

/// What an agent says about its request. It is shown apart from what is approved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// What it says the request does.
    pub summary: Option<String>,
    /// Why it wants to.
    pub reason: Option<String>,
}

/// A request, for a list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RequestInfo {
    /// Its reference.
    #[serde(rename = "ref")]
    pub reference: EffectRef,
    /// The agent.
    pub actor: Name,
    /// The agent's own id for it.
    pub id: Name,
    /// The hash of its text, which an approval must name.
    pub display_hash: Digest,
    /// Its class.
    pub class: Class,
    /// One line of it, escaped. That omits and cuts, so approve nothing by it.
    pub summary: String,
    /// When it can no longer be approved or spent.
    pub expires_at: Timestamp,
    /// Whether a repair may have set aside an earlier run under this id.
    pub may_have_run: bool,
    /// Whether a seat has dissented or abstained, on it or on the same from its agent.
    pub contested: bool,
    /// Those seats, for as long as its agent is listed.
    pub objectors: Vec<Name>,
}

/// How far an effect has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EffectState {
    /// It awaits a decision.
    Pending,
    /// It is approved and unspent.
    Approved,
    /// A person denied it.
    Denied,
    /// Its time ran out with no attempt.
    Expired,
    /// A freeze or repair took it away with no attempt.
    Voided,
    /// Its agent gave it up, or was removed or replaced. Only a tool call may have begun by then.
    Withdrawn,
    /// Its executor is alive, or its report is not yet due.
    Running,
    /// It was carried out.
    Applied,
    /// It was approved, but could not be begun.
    Refused,
    /// Its outcome is unknown, and awaits a person's finding.
    Indeterminate,
    /// A person has made a finding.
    Reconciled,
}

display_as_stored!(EffectState);

/// All that is known of one effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shown {
    /// Its request.
    pub request: RequestInfo,
    /// How far it has come.
    pub state: EffectState,
    /// Names it as it stands, for a finding.
    pub snapshot: Digest,
    /// What the agent says about it. That is the agent's text, and no part of what is approved.
    pub claim: Claim,
    /// A person's reason for a denial or a finding.
    pub reason: Option<String>,
    /// What was measured, if it has an outcome.
    pub result: Option<Performed>,
    /// Its records.
    pub story: Story,
    pub(super) payload: Option<Bytes>,
    pub(super) text_version: u32,
}

impl Shown {
    /// Its payload. It is refused if that has been deleted.
    pub fn payload(&self) -> Result<Payload, Refusal> {
        let stored = self.payload.as_ref().ok_or(Code::PayloadMissing)?;
        Ok(Payload::parse(&stored.0)?.at_version(self.text_version))
    }

    /// The text that a person approves, checked against the request's display hash.
    pub fn text(&self) -> Result<String, Refusal> {
        let other = || {
            Refusal::new(
                Code::DisplayHashMismatch,
                "this version renders another text than the one that was recorded",
            )
        };
        Some(self.payload()?.text())
            .filter(|text| Digest::of(text.as_bytes()) == self.request.display_hash)
            .ok_or_else(other)
    }
}

/// All that is known of one tool call that its agent attests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ShownCall {
    /// Its records.
    pub story: Story,
    pub(super) payload: Option<(Bytes, Class)>,
}

impl ShownCall {
    /// Its payload. It is refused if that was never stored, or has been deleted.
    pub fn payload(&self) -> Result<Payload, Refusal> {
        let (stored, class) = self.payload.as_ref().ok_or(Code::PayloadMissing)?;
        of_class(&stored.0, *class)
    }
}

/// A stored payload, as the record that gives it this class has it.
pub(super) fn of_class(stored: &[u8], class: Class) -> Result<Payload, Refusal> {
    // An agent's own JSON in a structure of the later version has this class.
    let version = if class == Class::Other { 1 } else { TEXT_VERSION };
    Ok(Payload::parse(stored)?.at_version(version))
}
