//! Where a caller's handle finds each part of a world.

use std::sync::Arc;

use super::refusals::RefusalLog;
use super::status::Inspector;
use super::subscriptions::Subscriptions;
use crate::acts::{
    Attestations, Decisions, EffectRunner, Grants, InterventionRunner, Latches, Lifecycle,
    Projects, Retention, Seats, Worktrees,
};
use crate::otp::Work;
use crate::participants::{Coordinator, Deadlines, Peers, SharedLedger, WorkerList};
use crate::views::{Inboxes, Requests, Roster, Stories};

/// The parts that callers' requests are handed to. It is only a directory: it does nothing itself,
/// and no part has it.
#[expect(missing_docs, reason = "each field's type says what it is for")]
pub struct Services {
    pub ledger: SharedLedger,
    pub peers: Peers,
    pub coordinator: Arc<Coordinator>,
    pub workers: WorkerList,

    pub stories: Arc<Stories>,
    pub requests: Arc<Requests>,
    pub roster: Roster,
    pub inboxes: Arc<Inboxes>,
    pub inspector: Inspector,
    pub subscriptions: Subscriptions,

    pub lifecycle: Arc<Lifecycle>,
    pub worktrees: Arc<Worktrees>,
    pub interventions: Arc<InterventionRunner>,
    pub latches: Arc<Latches>,
    pub effects: Arc<EffectRunner>,
    pub projects: Arc<Projects>,
    pub decisions: Decisions,
    pub attestations: Arc<Attestations>,
    pub grants: Arc<Grants>,
    pub seats: Seats,
    pub retention: Arc<Retention>,

    pub refusals: Arc<RefusalLog>,
    pub work: Work,
    pub deadlines: Deadlines,
}
