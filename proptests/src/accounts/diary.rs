//! What callers asked and were told, noted as it happens.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use stepin::records::InterventionOutcome;
use stepin::{Answer, Code, EffectAnswer, Refusal, Reported};

use super::Files;
use super::journal::{Journal, root};
use super::outside::Way;
use super::rule::Rule;

/// Begins every text that is typed, so that a search for it finds any of them.
pub const KEYS: &str = "typed-keys-";

/// What a caller can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Deed {
    /// Runs a witness as the worker's next generation.
    Run,
    Shape {
        rows: u32,
        cols: u32,
    },
    /// Types the call's own [`Call::text`].
    Drive,
    Stop,
    /// The worker's agent asks for an effect, under the request's id.
    Effect {
        way: Way,
        in_scope: bool,
    },
    /// It says that it has carried out the effect with that id.
    Report,
    Rule(Rule),
}

impl Deed {
    /// A resize that no other `n` gives, and that no terminal starts with.
    pub fn shape(n: u64) -> Self {
        Self::Shape { rows: 25 + (n % 100) as u32, cols: 81 + (n / 100) as u32 }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Shape { .. } => "SHAPE",
            Self::Drive => "DRIVE",
            Self::Stop => "STOP",
            Self::Effect { way: Way::Exec, .. } => "exec",
            Self::Effect { way: Way::Http, .. } => "http",
            Self::Effect { way: Way::Own, .. } => "request",
            Self::Report => "report",
            Self::Rule(Rule::Freeze { .. }) => "FREEZE",
            Self::Rule(Rule::Thaw { .. }) => "THAW",
            Self::Rule(_) => "rule",
        }
    }
}

/// A deed and its target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub worker: String,
    pub generation: u64,
    pub deed: Deed,
    pub id: Option<String>,
}

impl Request {
    pub fn new(worker: &str, generation: u64, deed: Deed) -> Self {
        Self { worker: worker.into(), generation, deed, id: None }
    }

    pub fn with_id(self, id: impl ToString) -> Self {
        Self { id: Some(id.to_string()), ..self }
    }
}

/// A request, as one connection made it once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub number: u64,
    /// Names the connection, here and in the ledger.
    pub label: String,
    pub request: Request,
}

impl Call {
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
}

impl Heard {
    pub fn reference(&self) -> Option<String> {
        if let Self::Answer(answer) = self { Some(answer.reference().to_string()) } else { None }
    }

    /// The outcome that the caller was told is in the ledger.
    pub fn recorded(&self) -> Option<&InterventionOutcome> {
        if let Self::Answer(answer) = self { answer.recorded() } else { None }
    }

    pub fn is_running(&self) -> bool {
        matches!(self, Self::Refusal(refusal) if refusal.code == Code::InvocationInProgress)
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
            Self::Ruled => "ruled".into(),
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

/// How far the disk had come when a runtime was found dead.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Death {
    pub journal: u64,
    pub root: u64,
    /// How many calls had been made.
    pub calls: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    /// Noted before the call is made.
    Asked(Call),
    Heard(u64, Heard),
    /// Someone was shown that the record with this `seq`, holding this text, is durable.
    Shown(u64, String),
    /// Someone was told that the root holds the record with this `seq`.
    Anchored(u64),
    /// Someone was told that the payload with this hash is stored.
    Stored(String),
    /// A world started, sealed for this reason.
    Sealed(String),
}

/// The events so far.
#[derive(Clone, Default)]
pub struct History {
    pub calls: BTreeMap<u64, Call>,
    pub heard: BTreeMap<u64, Heard>,
    pub shown: Vec<(u64, String)>,
    /// Each with the count of deaths before it.
    pub anchored: Vec<(u64, usize)>,
    pub stored: Vec<String>,
    pub seals: Vec<String>,
    pub deaths: Vec<Death>,
}

impl History {
    pub fn next_number(&self) -> u64 {
        self.calls.last_key_value().map_or(0, |(number, _)| number + 1)
    }

    /// How many times someone was told that a record is durable.
    pub fn acknowledged(&self) -> usize {
        self.heard.values().filter_map(Heard::recorded).count() + self.shown.len()
    }
}

/// Where events go. Clones share it.
#[derive(Clone, Default)]
pub struct Diary {
    history: Arc<Mutex<History>>,
    numbers: Arc<AtomicU64>,
    prints: bool,
}

impl Diary {
    pub fn starting_at(first_number: u64) -> Self {
        Self { numbers: Arc::new(first_number.into()), ..Self::default() }
    }

    /// One for a process that will be killed: it prints each event, for its parent's diary.
    pub fn printing(first_number: u64) -> Self {
        Self { prints: true, ..Self::starting_at(first_number) }
    }

    pub fn number(&self) -> u64 {
        self.numbers.fetch_add(1, Ordering::Relaxed)
    }

    pub fn note(&self, event: Event) {
        if self.prints {
            return println!("{}", serde_json::to_string(&event).expect("events serialise"));
        }
        let history = &mut *self.history.lock();
        match event {
            Event::Asked(call) => {
                self.numbers.fetch_max(call.number + 1, Ordering::Relaxed);
                history.calls.insert(call.number, call);
            }
            Event::Heard(number, heard) => drop(history.heard.insert(number, heard)),
            Event::Shown(seq, text) => history.shown.push((seq, text)),
            Event::Anchored(seq) => history.anchored.push((seq, history.deaths.len())),
            Event::Stored(hash) => history.stored.push(hash),
            Event::Sealed(why) => history.seals.push(why),
        }
    }

    /// Notes what a dead runtime left, before any recovery touches it.
    pub fn note_death(&self, files: &Files) {
        let journal = Journal::read(files).entries.len() as u64;
        let history = &mut *self.history.lock();
        let (root, calls) = (root(files)["seq"].as_u64().unwrap_or(0), history.next_number());
        history.deaths.push(Death { journal, root, calls });
    }

    /// How many calls have been made.
    pub fn calls(&self) -> usize {
        self.history.lock().calls.len()
    }

    pub fn history(&self) -> History {
        self.history.lock().clone()
    }
}
