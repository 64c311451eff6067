//! Records of an agent's effects. Each has an `actor`, and never a `target_actor`.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Attester, Boot, Initiator, Outcome, Reason, Target, Verdict};
use crate::model::class::Class;
use crate::model::{Code, Digest, EffectRef, GrantRef, Name, PeerId, Signature, WorldRef};

/// The members by which each record of an effect names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invocation {
    /// Joins the records of one request.
    pub effect_ref: EffectRef,
    /// The agent.
    pub actor: Name,
    /// The agent's own id for it.
    pub invocation_id: Name,
}

/// Who carries an effect out. None of them holds any authority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Executor {
    /// The worker's host runs a command, or lets connections through.
    Host,
    /// The runtime sends an HTTP request.
    Runtime,
    /// The agent does it itself, and reports.
    Agent,
    /// The program that embeds the runtime performs it, in the bracket. Format 1 has no such.
    Embedder,
}

/// An agent asks to do something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EffectRequest {
    /// The effect that this record is about.
    #[serde(flatten)]
    pub of: Invocation,
    /// The run of the agent's worker, if it has one.
    pub target: Option<Target>,
    /// The class that the payload's structure gives.
    pub class: Class,
    /// Who is to carry it out.
    pub executor: Executor,
    /// The payload. The id is bound to it for ever, unless there is an `asked` hash.
    pub payload_hash: Digest,
    /// For a command, the hash of what the agent asked, without what stepin then found on the disk.
    /// The id is bound to that, so that a repeat is known whatever has become of the program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asked: Option<Digest>,
    /// The version of the renderer.
    pub text_version: u32,
    /// The hash of the text that a person approves.
    pub display_hash: Digest,
    /// The payload that holds what the agent claims about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim_hash: Option<Digest>,
    /// When it can no longer be approved or spent.
    pub expires_at: Timestamp,
    /// How the clock stood when that was set. Format 1 does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boot: Option<Boot>,
    /// Whether a repair may have set aside an earlier run under this id. Only a person decides it
    /// then.
    pub may_have_run: bool,
    /// Whether a seat has objected to this agent's asking the same before. Only a person decides it
    /// then.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub contested: bool,
    /// The shadow grants that would have allowed it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shadowed_by: Vec<GrantRef>,
    /// Whether it is a gated tool call, whose end is awaited for as long as its run lasts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tool_call: bool,
}

impl EffectRequest {
    /// What its id is bound to.
    pub fn bound_to(&self) -> Digest {
        self.asked.unwrap_or(self.payload_hash)
    }

    /// Whether it asks stepin to let connections through.
    pub fn is_connection(&self) -> bool {
        self.class == Class::Network && matches!(self.executor, Executor::Host | Executor::Runtime)
    }
}

/// Who made a decision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Decider {
    /// A person.
    Person {
        /// The person's connection.
        control_peer_ref: Option<PeerId>,
        /// An embedder's word for them.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        label: Option<Name>,
    },
    /// A grant.
    Grant {
        /// The grant's reference.
        grant_ref: GrantRef,
    },
    /// A quorum.
    Quorum {
        /// The seats that approved.
        seats: Vec<Name>,
    },
    /// The terms of the worker's launch. This and the next two are only for a connection.
    Terms,
    /// The settings, as they were at that moment.
    Settings,
    /// An approval of the same for this agent, with no freeze since.
    EarlierApproval,
}

impl From<Initiator> for Decider {
    fn from(Initiator { control_peer_ref, label, .. }: Initiator) -> Self {
        Self::Person { control_peer_ref, label }
    }
}

/// What was decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ruling {
    /// It may run, once.
    Approved,
    /// It may not.
    Denied,
}

/// A request was approved or denied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EffectDecision {
    /// The effect that this record is about.
    #[serde(flatten)]
    pub of: Invocation,
    /// What was decided.
    pub decision: Ruling,
    /// The person, grant or quorum that decided.
    pub decided_by: Decider,
    /// The text that it is about.
    pub display_hash: Digest,
    /// The payload that holds a person's reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason_hash: Option<Digest>,
}

/// What a seat says of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stance {
    /// It may run.
    Approve,
    /// It may not, so a person must decide.
    Dissent,
    /// The seat will not say, so a person must decide.
    Abstain,
}

/// A seat voted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EffectVote {
    /// The request that the vote is on.
    #[serde(flatten)]
    pub of: Invocation,
    /// The seat.
    pub seat: Name,
    /// Whether the seat approves, dissents or abstains.
    pub verdict: Stance,
    /// The authority epoch that it signed.
    pub authority_epoch: u64,
    /// The signature by the seat's key.
    pub signature: Signature,
}

/// How a request ends that nobody denied and nothing spent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lapse {
    /// Its time ran out.
    Expired,
    /// A freeze or a repair took it away.
    Voided,
    /// Its agent gave it up, or was removed or replaced.
    Withdrawn,
}

/// A request ended with no attempt. Its id may ask again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EffectLapse {
    /// The effect that this record is about.
    #[serde(flatten)]
    pub of: Invocation,
    /// What ended the request.
    pub why: Lapse,
}

/// An approval is spent. This is durable, and in the root, before anything is carried out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EffectAttempt {
    /// The effect that this record is about.
    #[serde(flatten)]
    pub of: Invocation,
    /// What is carried out.
    pub payload_hash: Digest,
    /// The text that was approved.
    pub display_hash: Digest,
    /// The authority that it rests on.
    pub decided_by: Decider,
    /// The authority epoch at that moment.
    pub authority_epoch: u64,
    /// When that authority was found to be in force.
    pub checked_at: Timestamp,
    /// Who carries it out.
    pub executor: Executor,
    /// If the agent does, when its report is due. A worker's tool call has no such time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report_due: Option<Timestamp>,
    /// The id of a retry that took up this request by its payload.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spent_as: Option<Name>,
    /// Always false: an attempt claims nothing.
    pub committed: bool,
}

/// What was measured of an effect: its outcome, or a report that came too late to be one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EffectReceipt {
    /// The effect that this record is about.
    #[serde(flatten)]
    pub of: Invocation,
    /// The outcome.
    pub outcome: Outcome,
    /// Why it is REFUSED.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused_as: Option<Code>,
    /// Why it is INDETERMINATE.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Who measured it.
    pub attested_by: Attester,
    /// A command's exit status, or a response's status code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The payload that holds its output, if it had any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result_hash: Option<Digest>,
    /// Whether there was more output than is saved.
    pub cut: bool,
    /// True only for an APPLIED outcome.
    pub committed: bool,
}

impl EffectReceipt {
    /// Whether it leaves a person something to find out. The agent saw a withdrawn call stop.
    pub fn is_unknown(&self) -> bool {
        self.outcome == Outcome::Indeterminate && self.reason != Some(Reason::Withdrawn)
    }
    pub(crate) fn new(of: Invocation, verdict: Verdict, status: Option<u16>) -> Self {
        let (outcome, refused_as, reason, attested_by) = verdict.members();
        let committed = outcome == Outcome::Applied;
        Self {
            of,
            outcome,
            refused_as,
            reason,
            attested_by,
            status,
            result_hash: None,
            cut: false,
            committed,
        }
    }
}

/// What a person found of an effect whose outcome is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finding {
    /// It took place in full.
    Completed,
    /// It failed, perhaps after a part.
    Failed,
    /// Nothing came of it.
    NoEffects,
    /// They closed it without finding out. Only a tool call can be closed so.
    Unknown,
}

/// A person's signed finding. It changes no outcome, and never reopens the id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EffectReconciliation {
    /// The effect that this record is about.
    #[serde(flatten)]
    pub of: Invocation,
    /// What the person found had happened.
    pub finding: Finding,
    /// The effect as the person saw it, by `Effect::snapshot`.
    pub snapshot: Digest,
    /// The payload that holds their reason.
    pub reason_hash: Digest,
    /// The hashes of their evidence files.
    pub evidence: Vec<Digest>,
    /// The person who did it.
    pub initiator: Initiator,
    /// By the world's key, over [`Self::message`].
    pub signature: Signature,
}

impl EffectReconciliation {
    /// The bytes that it signs.
    pub fn message(&self, world_ref: &WorldRef) -> String {
        let Self { finding, snapshot, reason_hash, evidence, .. } = self;
        let evidence: String = evidence.iter().map(|hash| format!("{hash}\n")).collect();
        // The snapshot stands for the effect, whose reference the agent's view does not show.
        format!(
            "stepin-reconciliation-v1\n{world_ref}\n{snapshot}\n{finding}\n{reason_hash}\n{evidence}"
        )
    }
}

display_as_stored!(Executor, Ruling, Stance, Lapse, Finding);
