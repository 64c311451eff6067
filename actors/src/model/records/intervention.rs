//! Records of a person's acts. Each has a `target_actor`, and never an `actor`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Reach, Size};

use super::{Attester, Outcome, Reason, Verdict};
use crate::model::{Code, Incarnation, InterventionRef, LocusRef, Name, PeerId, WorkerRef};

/// What a person can do to a worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Intervention {
    /// Resize its terminal.
    Shape,
    /// Type into it.
    Drive,
    /// End its processes.
    Stop,
    /// Hold its processes still.
    Freeze,
    /// Let them go on.
    Thaw,
}

/// Who asked, as the connection showed it. It allows nothing later.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Initiator {
    /// A person, a sentinel or the boundary.
    pub kind: InitiatorKind,
    /// The person's connection.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub control_peer_ref: Option<PeerId>,
    /// An embedder's word for its user, or the sentinel's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<Name>,
}

impl Initiator {
    pub(crate) const BOUNDARY: Self =
        Self { kind: InitiatorKind::Boundary, control_peer_ref: None, label: None };

    pub(crate) fn sentinel(name: Name) -> Self {
        Self { kind: InitiatorKind::Sentinel, control_peer_ref: None, label: Some(name) }
    }
}

/// Who can step in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum InitiatorKind {
    /// A person.
    HumanControl,
    /// An enrolled sentinel, which can only freeze.
    Sentinel,
    /// The watch on a confined worker's protected paths, which can only freeze that worker.
    Boundary,
}

/// The run of a worker that an act is aimed at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// The worker's agent.
    pub worker_ref: WorkerRef,
    /// The generation of its run.
    pub worker_generation: u64,
    /// Its working directory, opaquely.
    pub locus_ref: LocusRef,
}

/// What an attempt rested on. The host's four members are null when no host was attached.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Basis {
    /// The world's incarnation.
    pub world_incarnation: Incarnation,
    /// The world's generation.
    pub world_generation: u64,
    /// The link to the host.
    pub attachment_ref: Option<Arc<str>>,
    /// How many links that host had had.
    pub attachment_epoch: Option<u64>,
    /// Names the host, which no other host shares.
    pub carrier_epoch: Option<Arc<str>>,
    /// Names that host's PTY.
    pub pty_epoch: Option<Arc<str>>,
}

/// What was asked, beyond the kind of act. Typed text is never part of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// For SHAPE, the rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rows: Option<u32>,
    /// For SHAPE, the columns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cols: Option<u32>,
}

impl Request {
    /// The size that a SHAPE asked for.
    pub fn size(self) -> Option<Size> {
        Some(Size::new(self.rows?, self.cols?))
    }
}

impl From<Size> for Request {
    fn from(size: Size) -> Self {
        Self { rows: Some(size.rows), cols: Some(size.cols) }
    }
}

/// A person is about to act. This is durable before anything is sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InterventionAttempt {
    /// Joins it to its outcome.
    pub intervention_ref: InterventionRef,
    /// The kind of act.
    pub intervention: Intervention,
    /// The agent whose worker it is.
    pub target_actor: Name,
    /// Who asked.
    pub initiator: Initiator,
    /// The run that it is aimed at.
    pub target: Target,
    /// What it rests on.
    pub basis: Basis,
    /// The size, for a SHAPE.
    pub request: Request,
    /// The caller's id, unique for the target actor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caller_id: Option<Name>,
    /// For DRIVE, whether an agent's program was there to read it, with no tool running.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub at_prompt: bool,
    /// Always false: an attempt claims nothing.
    pub committed: bool,
}

/// What was measured of a person's act.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InterventionOutcome {
    /// The attempt's reference.
    pub intervention_ref: InterventionRef,
    /// The agent whose worker it is.
    pub target_actor: Name,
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
    /// For DRIVE, the bytes that the PTY took, rounded up to a multiple of 64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes_at_most: Option<u64>,
    /// For DRIVE, up to 8 names of programs that were in the foreground.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub foreground: Option<Vec<Name>>,
    /// For STOP, FREEZE and THAW, which processes the host could reach.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reach>,
    /// True only when APPLIED.
    pub committed: bool,
}

impl InterventionOutcome {
    pub(crate) fn new(
        intervention_ref: InterventionRef,
        target_actor: Name,
        verdict: Verdict,
    ) -> Self {
        let (outcome, refused_as, reason, attested_by) = verdict.members();
        Self {
            intervention_ref,
            target_actor,
            outcome,
            refused_as,
            reason,
            attested_by,
            bytes_at_most: None,
            foreground: None,
            reach: None,
            committed: outcome == Outcome::Applied,
        }
    }
}

/// The terminal's size at one moment after an unresolved SHAPE. It settles nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InterventionObservation {
    /// The attempt's reference.
    pub intervention_ref: InterventionRef,
    /// The agent whose worker it is.
    pub target_actor: Name,
    /// The run that was looked at.
    pub worker_generation: u64,
    /// The rows seen.
    pub rows: u32,
    /// The columns seen.
    pub cols: u32,
    /// How that compares with the request.
    pub observation: Observation,
}

/// How a size that was seen compares with the one asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Observation {
    /// They match, which fits a request that ran and one that was lost.
    RequestedGeometryObserved,
    /// The size that was seen is not the one that was asked for.
    NotConverged,
}

/// A person has seen that an act is unresolved. That says nothing of what happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InterventionAcknowledgement {
    /// The attempt's reference.
    pub intervention_ref: InterventionRef,
    /// The agent whose worker it is.
    pub target_actor: Name,
    /// Who saw it.
    pub initiator: Initiator,
}

display_as_stored!(Intervention, Observation);
