//! The reference model: what callers hear, the ledger holds and terminals see, by the laws alone.

use std::collections::BTreeMap;

use stepin::faults::Point;

use crate::accounts::call::{Intent, Verb};
use crate::faults::traps::{Blow, Fault};

const UNKNOWN: &str = "INDETERMINATE";
const ALONE: &str = "alone";

/// What one run's terminal has seen.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Terminal {
    pub size: Option<(u64, u64)>,
    pub lines: usize,
    pub stopped: bool,
}

#[derive(Default)]
struct Worker {
    runs: Vec<Terminal>,
    /// Rises whenever its link to a host is replaced.
    link: u64,
}

/// An attempt, and what the ledger says of it.
pub struct Attempt {
    pub request: Intent,
    pub outcome: &'static str,
    pub observed: bool,
    pub acknowledged: bool,
    in_flight: bool,
    link: u64,
}

#[derive(Default)]
pub struct Model {
    workers: BTreeMap<String, Worker>,
    pub ledger: Vec<Attempt>,
}

/// How a request fares in the coordinator.
pub enum Admission {
    /// With this answer, and no record.
    Answered(String),
    /// With an attempt and this outcome.
    Refused(&'static str),
    Go,
}

impl Model {
    pub fn generation(&self, worker: &str) -> u64 {
        self.workers[worker].runs.len() as u64
    }

    pub fn terminals(&self) -> impl Iterator<Item = ((&str, u64), &Terminal)> {
        self.workers.iter().flat_map(|(name, worker)| {
            (1..).zip(&worker.runs).map(|(generation, run)| ((name.as_str(), generation), run))
        })
    }

    fn is_running(&self, worker: &str) -> bool {
        self.workers.get(worker).and_then(|w| w.runs.last()).is_some_and(|run| !run.stopped)
    }

    pub fn run(&mut self, name: &str) -> String {
        if self.is_running(name) {
            return "refusal name-in-use".into();
        }
        self.workers.entry(name.into()).or_default().runs.push(Terminal::default());
        self.relink(Some(name));
        format!("started {}", self.generation(name))
    }

    /// Replaces the link of one worker, or of all.
    pub fn relink(&mut self, only: Option<&str>) {
        let chosen = self.workers.iter_mut().filter(|(name, _)| only.is_none_or(|o| o == *name));
        chosen.for_each(|(_, worker)| worker.link += 1);
    }

    pub fn crash(&mut self) {
        self.relink(None);
        for nth in 0..self.ledger.len() {
            self.ledger[nth].in_flight = false;
            self.observe(nth);
        }
    }

    /// Gives how many attempts that takes off the list.
    pub fn acknowledge(&mut self) -> usize {
        let listed =
            self.ledger.iter_mut().filter(|attempt| attempt.is_open() && !attempt.in_flight);
        listed.map(|attempt| attempt.acknowledged = true).count()
    }

    pub fn admission(&self, request: &Intent, connected: bool) -> Admission {
        let refusal = |code: &str| Admission::Answered(format!("refusal {code}"));
        let same_id = |attempt: &&Attempt| {
            let other = &attempt.request;
            request.id.is_some() && (&other.id, &other.worker) == (&request.id, &request.worker)
        };
        match self.ledger.iter().find(same_id) {
            _ if !connected => refusal("unknown-peer"),
            // Each run is another agent, and only a call aimed at the first one's may hear of it.
            Some(first)
                if ![request.generation, self.generation(&request.worker)]
                    .contains(&first.request.generation) =>
            {
                refusal("invocation-spent")
            }
            Some(first) if first.request.verb != request.verb => refusal("invocation-conflict"),
            Some(first) if first.in_flight => refusal("invocation-in-progress"),
            Some(first) if first.outcome == ALONE => Admission::Answered("unresolved".into()),
            Some(first) => Admission::Answered(format!("repeated {}", first.outcome)),
            None if request.generation != self.generation(&request.worker) => {
                refusal("worker-generation-stale")
            }
            None => match request.verb {
                Verb::Shape { rows: 0, .. } => {
                    Admission::Refused("REFUSED terminal-resize-degenerate")
                }
                Verb::Shape { .. } | Verb::Drive if !self.is_running(&request.worker) => {
                    Admission::Refused("REFUSED worker-exited")
                }
                _ => Admission::Go,
            },
        }
    }

    /// Appends an attempt, and gives its place.
    pub fn admit(&mut self, request: &Intent) -> usize {
        let (request, link) = (request.clone(), self.workers[&request.worker].link);
        let (observed, acknowledged) = (false, false);
        self.ledger.push(Attempt {
            request,
            outcome: ALONE,
            observed,
            acknowledged,
            in_flight: true,
            link,
        });
        self.ledger.len() - 1
    }

    /// Hands an attempt to its host, and gives what that replies.
    pub fn perform(&mut self, nth: usize) -> &'static str {
        let Attempt { request, link, .. } = &self.ledger[nth];
        let worker = self.workers.get_mut(&request.worker).expect("it was admitted");
        let run = &mut worker.runs[request.generation as usize - 1];
        match request.verb {
            _ if *link != worker.link => return "REFUSED terminal-attachment-stale",
            _ if run.stopped => return "REFUSED worker-exited",
            Verb::Shape { rows, cols } => run.size = Some((rows.into(), cols.into())),
            Verb::Drive => run.lines += 1,
            Verb::Stop => run.stopped = true,
            other => unreachable!("{other:?} is no intervention of the model"),
        }
        "APPLIED"
    }

    pub fn settle(&mut self, nth: usize, outcome: &'static str) -> String {
        (self.ledger[nth].outcome, self.ledger[nth].in_flight) = (outcome, false);
        if outcome == UNKNOWN {
            self.observe(nth);
        }
        outcome.into()
    }

    fn observe(&mut self, nth: usize) {
        let Intent { worker, generation, verb, .. } = &self.ledger[nth].request;
        let is_due = matches!(verb, Verb::Shape { .. }) && *generation == self.generation(worker);
        self.ledger[nth].observed |= is_due && self.ledger[nth].is_open();
    }

    /// One whole act with no fault.
    pub fn act(&mut self, request: &Intent, connected: bool) -> String {
        let refused = match self.admission(request, connected) {
            Admission::Answered(answer) => return answer,
            Admission::Refused(outcome) => Some(outcome),
            Admission::Go => None,
        };
        let nth = self.admit(request);
        let outcome = refused.unwrap_or_else(|| self.perform(nth));
        self.settle(nth, outcome)
    }

    /// One whole act that would go ahead, under a fault. Gives how the answer begins.
    pub fn struck(&mut self, request: &Intent, fault: Fault) -> String {
        use Fault::*;
        let heard = match fault {
            Attempt(Blow::CoordinatorDies | Blow::ReceiptsDies) => "refusal participant-".into(),
            Attempt(blow) => {
                if matches!(blow, Blow::SyncFails | Blow::RootFails) {
                    let nth = self.admit(request);
                    self.settle(nth, ALONE);
                }
                // A full disk is met before the first byte, unless room had been made ahead.
                if blow == Blow::DiskFull {
                    "refusal ledger-"
                } else {
                    "refusal ledger-indeterminate"
                }
                .into()
            }
            BracketDies(point) | RuntimeDies(point) => {
                if point != Point::BeforeAdmit {
                    let nth = self.admit(request);
                    let reply = if point == Point::BeforeSend { ALONE } else { self.perform(nth) };
                    self.settle(nth, if point == Point::BeforeReply { reply } else { ALONE });
                }
                "unresolved".into()
            }
            Outcome(blow) => {
                let nth = self.admit(request);
                let reply = self.perform(nth);
                self.settle(nth, if blow == Blow::SyncFails { reply } else { ALONE });
                format!("unrecorded {reply}")
            }
            LinkReplaced => {
                let nth = self.admit(request);
                self.relink(Some(&request.worker));
                let reply = self.perform(nth);
                self.settle(nth, reply)
            }
            TerminalDies | RequestFails | RequestLate | ReplyFails | ReplyLost => {
                let nth = self.admit(request);
                if !matches!(fault, TerminalDies | RequestFails) {
                    self.perform(nth);
                }
                if !matches!(fault, RequestLate | ReplyLost) {
                    self.relink(Some(&request.worker));
                }
                self.settle(nth, UNKNOWN)
            }
        };
        if matches!(fault, RuntimeDies(_)) {
            self.crash();
        }
        heard
    }
}

impl Attempt {
    fn is_open(&self) -> bool {
        matches!(self.outcome, ALONE | UNKNOWN) && !self.acknowledged
    }
}
