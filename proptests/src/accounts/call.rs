//! What a caller can ask for, and what it can be told.

use serde::{Deserialize, Serialize};
use stepin::records::InterventionOutcome;
use stepin::{Answer, Code, EffectAnswer, Happened, Refusal, Reported, Swept};

use super::rule::Rule;
use super::time::RunMoment;
use super::way::{Way, mark};

/// Begins every text that is typed, so that a search for it finds any of them.
pub const KEYS: &str = "typed-keys-";

/// What a caller can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verb {
    /// Runs a witness as the worker's next generation, which is another agent.
    Run,
    /// Runs the last one's witness again, as the same agent.
    Restart,
    Remove,
    Shape {
        rows: u32,
        cols: u32,
    },
    /// Types the call's own [`LoggedCall::text`].
    Drive,
    /// Types it as an attached viewer.
    Type,
    Stop,
    /// Empties the list of unresolved interventions.
    Acknowledge,
    /// Deletes every payload that nothing needs.
    Prune,
    /// The worker's agent asks for an effect, under the request's id.
    Effect {
        way: Way,
        in_scope: bool,
    },
    /// It says that it has carried out the effect with that id.
    Report,
    Rule(Rule),
}

impl Verb {
    /// A resize that no other `n` gives, and that no terminal starts with.
    pub fn shape(n: u64) -> Self {
        Self::Shape { rows: 25 + (n % 100) as u32, cols: 81 + (n / 100) as u32 }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Restart => "restart",
            Self::Remove => "rm",
            Self::Acknowledge => "ack",
            Self::Prune => "prune",
            Self::Shape { .. } => "SHAPE",
            Self::Drive | Self::Type => "DRIVE",
            Self::Stop => "STOP",
            Self::Effect { way: Way::Exec, .. } => "exec",
            Self::Effect { way: Way::Http, .. } => "http",
            Self::Effect { way: Way::Own, .. } => "request",
            Self::Effect { way: Way::Embedder, .. } => "perform",
            Self::Report => "report",
            Self::Rule(Rule::Freeze { .. }) => "FREEZE",
            Self::Rule(Rule::Thaw { .. }) => "THAW",
            Self::Rule(_) => "rule",
        }
    }
}

/// A verb and its target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Intent {
    pub worker: String,
    pub generation: u64,
    pub verb: Verb,
    pub id: Option<String>,
}

impl Intent {
    pub fn new(worker: &str, generation: u64, verb: Verb) -> Self {
        Self { worker: worker.into(), generation, verb, id: None }
    }

    pub fn with_id(self, id: impl ToString) -> Self {
        Self { id: Some(id.to_string()), ..self }
    }

    pub fn rule(worker: &str, rule: Rule) -> Self {
        Self::new(worker, 0, Verb::Rule(rule))
    }

    /// Its id, or nothing.
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or("")
    }

    /// The line that its effect leaves when it runs.
    pub fn mark(&self) -> String {
        mark(&self.worker, self.id())
    }
}

/// A request, as one connection made it once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedCall {
    pub number: u64,
    /// Names the connection, here and in the ledger.
    pub label: String,
    pub request: Intent,
    pub began: RunMoment,
}

impl LoggedCall {
    /// What a DRIVE types. A repeat of an id types its own, which shows whose text arrived.
    pub fn text(&self) -> String {
        format!("{KEYS}{}", self.number)
    }
}

/// What a caller was told.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Heard {
    Answer(Answer),
    Refusal(Refusal),
    Started {
        generation: u64,
    },
    Effect(EffectAnswer),
    /// The effect awaits a decision.
    Pending,
    Reported(Reported),
    Ruled,
    /// A latch was set or lifted, with this result for each worker.
    Swept(Vec<Swept>),
    /// This many were revoked, acknowledged or deleted.
    Counted(usize),
}

impl Heard {
    pub fn reference(&self) -> Option<String> {
        if let Self::Answer(answer) = self { Some(answer.reference().to_string()) } else { None }
    }

    /// The outcome that the caller was told is in the ledger.
    pub fn recorded(&self) -> Option<&InterventionOutcome> {
        if let Self::Answer(answer) = self { answer.recorded() } else { None }
    }

    /// Whether the caller was told that nothing was done.
    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Refusal(refusal) if refusal.happened == Happened::Nothing)
    }

    pub fn code(&self) -> Option<Code> {
        if let Self::Refusal(refusal) = self { Some(refusal.code) } else { None }
    }

    /// Whether it tells of what an earlier call did under the same id.
    pub fn is_of_an_earlier_call(&self) -> bool {
        match self {
            Self::Effect(EffectAnswer::Done(done)) => done.repeated,
            Self::Refusal(refusal) => matches!(
                refusal.code,
                Code::InvocationInProgress | Code::InvocationRequiresReconciliation
            ),
            Self::Answer(Answer::Repeated(_))
            | Self::Effect(EffectAnswer::Reconciled { .. })
            | Self::Reported(Reported::Repeated) => true,
            _ => false,
        }
    }

    pub fn is_running(&self) -> bool {
        self.code() == Some(Code::InvocationInProgress)
    }

    pub fn brief(&self) -> String {
        match self {
            Self::Answer(Answer::Settled(outcome)) => spell(outcome),
            Self::Answer(Answer::Repeated(outcome)) => format!("repeated {}", spell(outcome)),
            Self::Answer(Answer::Unrecorded { measured, .. }) => {
                format!("unrecorded {}", spell(measured))
            }
            Self::Answer(Answer::Unresolved(_)) => "unresolved".into(),
            Self::Refusal(refusal) => format!("refusal {}", refusal.code),
            Self::Started { generation } => format!("started {generation}"),
            Self::Effect(EffectAnswer::Done(done)) => match (done.repeated, done.recorded) {
                (true, _) => format!("repeated {}", done.outcome),
                (_, false) => format!("unrecorded {}", done.outcome),
                _ => done.outcome.to_string(),
            },
            Self::Effect(EffectAnswer::GoAhead) => "go ahead".into(),
            Self::Effect(EffectAnswer::Reconciled { .. }) => "reconciled".into(),
            Self::Pending => "pending".into(),
            Self::Reported(Reported::Outcome) => "APPLIED, as reported".into(),
            Self::Reported(other) => format!("reported {other:?}"),
            Self::Ruled | Self::Swept(_) | Self::Counted(_) => "ruled".into(),
        }
    }
}

/// An outcome with any `refused_as`.
pub fn spell(outcome: &InterventionOutcome) -> String {
    match outcome.refused_as {
        Some(code) => format!("{} {code}", outcome.outcome),
        None => outcome.outcome.to_string(),
    }
}
