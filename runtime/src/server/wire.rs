//! What a client and the server say to each other, in the frames that hosts use too.
//!
//! A client makes one call at a time. It then reads responses until the last one.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
pub use stepin_actors::model::Side;
pub use stepin_actors::orchestration::{Deed, Job};
use stepin_host::protocol::Bytes;

use crate::records::{Member, Mode, Role, Signal};
use crate::{
    Account, EffectRef, Findings, Granting, InterventionRef, Name, Progress, Query, Ref, Refusal,
    Run, Signature, Stream, Vote,
};

/// The version of the protocol. The server refuses any other by name.
pub const PROTOCOL: u32 = 2;

#[derive(Serialize, Deserialize)]
pub(super) struct Envelope<C> {
    pub protocol: u32,
    pub call: C,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Response<T> {
    /// The call goes on, so the client's deadline starts anew.
    Working,
    Progress(Progress),
    Done(T),
    Refused(Refusal),
}

/// A call, by who may make it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Call {
    /// A person's call that changes nothing in the world.
    Read(Reading),
    /// A person's call that may.
    Person(PersonCall),
    /// An agent's call.
    Agent(AgentCall),
    /// A call that proves itself by signature, from either side.
    Council(CouncilCall),
}

/// The calls of [`crate::Reader`], by the same names.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is documented on its method")]
pub enum Reading {
    /// With `wait`, an empty page is not given until it has something on it.
    Records {
        query: Query,
        wait: bool,
    },
    Stories(Query),
    Story(Ref),
    Unresolved(Query),
    Workers,
    /// Gives a [`Located`].
    Locate(String),
    Screen(String),
    Wait(String),
    Status,
    Export(Bytes),
    RepairPlan,
    Pending,
    Show(EffectRef),
    Authority,
    Grants,
    /// Gives nothing, unless it is refused: only a person may stop the server.
    MayStop,
}

/// The calls of [`crate::Person`], by the same names.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is documented on its method")]
pub enum PersonCall {
    Run(Box<Run>),
    /// The environment and size come from `like`.
    Restart {
        worker: String,
        like: Box<Run>,
    },
    Remove(String),
    /// Without a generation, it is aimed at the current one.
    Intervene {
        worker: String,
        generation: Option<u64>,
        id: Option<String>,
        deed: Deed,
    },
    StopUnrecorded(String),
    /// Without references, all.
    Acknowledge(Option<Vec<InterventionRef>>),
    Forget(String),
    Prune(Duration),
    Repair,
    Approve {
        reference: EffectRef,
        hash: String,
    },
    Deny {
        reference: EffectRef,
        reason: Option<String>,
    },
    Reconcile {
        reference: EffectRef,
        findings: Findings,
    },
    Freeze {
        worker: Option<String>,
        unrecorded: bool,
    },
    Thaw(Option<String>),
    SetMode {
        mode: Mode,
        epoch: u64,
    },
    Grant(Granting),
    /// Without any, all.
    Revoke(Vec<Name>),
    /// Without a member, a removal.
    Enrol {
        role: Role,
        name: Name,
        member: Option<Member>,
    },
}

/// The calls of [`crate::Agent`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is documented on its method")]
pub enum AgentCall {
    /// With `wait`, an empty page is not given until it has something on it.
    Page {
        side: Side,
        query: Query,
        wait: bool,
    },
    Effect(Box<Job>),
    Report(Account),
    /// Nobody reads this output of the command with this id. Gives whether it is being closed.
    CloseOutput(Name, Stream),
    News,
}

/// The calls of [`crate::Council`], by the same names.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is documented on its method")]
pub enum CouncilCall {
    Seal(Name),
    Pending { seat: Name, docket: Signature },
    Show { seat: Name, docket: Signature, reference: EffectRef },
    Vote(Vote),
    Red(Signal),
    Green(Signal),
}

/// A worker, and where a viewer finds its host.
#[derive(Debug, Serialize, Deserialize)]
pub struct Located {
    /// The worker.
    pub worker: crate::WorkerInfo,
    pub(super) socket: Bytes,
}

impl Located {
    /// Where its host listens.
    pub fn socket(&self) -> PathBuf {
        self.socket.as_path().into()
    }
}

impl Call {
    /// The command that makes this call.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Read(
                Reading::Records { .. }
                | Reading::Stories(_)
                | Reading::Story(_)
                | Reading::Unresolved(_),
            ) => "log",
            Self::Read(Reading::Workers) => "ls",
            Self::Read(Reading::Locate(_)) => "attach",
            Self::Read(Reading::Screen(_)) => "screen",
            Self::Read(Reading::Wait(_)) => "wait",
            Self::Read(Reading::Status) => "status",
            Self::Read(Reading::MayStop) => "daemon stop",
            Self::Read(Reading::Export(_)) => "export",
            Self::Read(Reading::RepairPlan) | Self::Person(PersonCall::Repair) => "repair",
            Self::Person(PersonCall::Forget(_)) => "forget",
            Self::Person(PersonCall::Prune(_)) => "prune",
            Self::Read(Reading::Pending) => "pending",
            Self::Read(Reading::Show(_)) => "show",
            Self::Read(Reading::Authority) | Self::Person(PersonCall::SetMode { .. }) => "mode",
            Self::Read(Reading::Grants) | Self::Person(PersonCall::Grant(_)) => "grant",
            Self::Person(PersonCall::Approve { .. }) => "approve",
            Self::Person(PersonCall::Deny { .. }) => "deny",
            Self::Person(PersonCall::Reconcile { .. }) => "reconcile",
            Self::Person(PersonCall::Freeze { .. }) => "freeze",
            Self::Person(PersonCall::Thaw(_)) => "thaw",
            Self::Person(PersonCall::Revoke(_)) => "revoke",
            Self::Person(PersonCall::Enrol { role: Role::Seat, .. }) => "seat",
            Self::Person(PersonCall::Enrol { .. })
            | Self::Council(CouncilCall::Red(_) | CouncilCall::Green(_)) => "sentinel",
            Self::Council(_) => "vote",
            Self::Agent(AgentCall::Effect(job)) => job.command(),
            Self::Agent(AgentCall::Report(_)) => "report",
            Self::Agent(AgentCall::CloseOutput(..)) => "exec",
            Self::Agent(AgentCall::News) => "hook",
            Self::Person(PersonCall::Run(_)) => "run",
            Self::Person(PersonCall::Restart { .. }) => "restart",
            Self::Person(PersonCall::Remove(_)) => "rm",
            Self::Person(PersonCall::Intervene { deed, .. }) => deed.command(),
            Self::Person(PersonCall::StopUnrecorded(_)) => "stop",
            Self::Person(PersonCall::Acknowledge(_)) => "ack",
            Self::Agent(AgentCall::Page { side: Side::Intervention, .. }) => "inbox",
            Self::Agent(AgentCall::Page { side: Side::Effect, .. }) => "receipts",
        }
    }

    /// Whether a lost reply leaves it open that something was done.
    pub fn may_change(&self) -> bool {
        // No arm is a wildcard that says no, so that a new call is not taken for harmless.
        match self {
            Self::Read(reading) => match reading {
                Reading::Export(_) => true,
                Reading::Records { .. }
                | Reading::Stories(_)
                | Reading::Story(_)
                | Reading::Unresolved(_)
                | Reading::Workers
                | Reading::Locate(_)
                | Reading::Screen(_)
                | Reading::Wait(_)
                | Reading::Status
                | Reading::RepairPlan
                | Reading::Pending
                | Reading::Show(_)
                | Reading::Authority
                | Reading::Grants
                | Reading::MayStop => false,
            },
            Self::Agent(AgentCall::Page { .. })
            | Self::Council(
                CouncilCall::Seal(_) | CouncilCall::Pending { .. } | CouncilCall::Show { .. },
            ) => false,
            Self::Person(_) | Self::Agent(_) | Self::Council(_) => true,
        }
    }
}

impl From<Reading> for Call {
    fn from(call: Reading) -> Self {
        Self::Read(call)
    }
}

impl From<PersonCall> for Call {
    fn from(call: PersonCall) -> Self {
        Self::Person(call)
    }
}

impl From<AgentCall> for Call {
    fn from(call: AgentCall) -> Self {
        Self::Agent(call)
    }
}

impl From<CouncilCall> for Call {
    fn from(call: CouncilCall) -> Self {
        Self::Council(call)
    }
}
