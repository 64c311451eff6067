//! Says in one line what a story is, and what is known of it.

use jiff::Timestamp;

use super::lead::{self, Lead};
use super::phrases::{join, outcome_note, reason_in_words};
use crate::records::{
    Attester, Body, CallMade, CallOutcome, CallRecord, Decider, EffectRecord, EffectRequest,
    Executor, Finding, Group, InterventionAttempt, InterventionRecord, Reason, Ruling,
};
use crate::{Outcome, Story};

/// A story, for a person.
#[derive(Clone, Debug)]
pub struct StoryLine {
    /// When it began.
    pub at: Timestamp,
    /// The worker's name. It is empty if the story concerns no one worker.
    pub worker: String,
    /// What was done or asked for.
    pub what: String,
    /// What became of it, in a word or two. It is empty for what has no outcome.
    pub verdict: String,
    /// How the verdict should look.
    pub tone: Tone,
    /// Whatever else is worth a glance.
    pub note: String,
}

/// How a verdict should look.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    /// There is no verdict.
    #[default]
    Plain,
    /// It is under way, or has lapsed.
    Quiet,
    /// It was applied.
    Good,
    /// It was refused or denied.
    Bad,
    /// It still waits, or its outcome is unknown.
    Doubtful,
}

impl From<Outcome> for Tone {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Applied => Self::Good,
            Outcome::Refused => Self::Bad,
            Outcome::Indeterminate => Self::Doubtful,
        }
    }
}

/// The line that `stepin log` shows for a story.
pub fn describe(story: &Story) -> StoryLine {
    let first = story.lead();
    let (what, told) = match lead::of(&first.body) {
        Lead::Intervention(attempt) => {
            let size = attempt.request.size().map(|size| format!(" {size}")).unwrap_or_default();
            (format!("{}{size}", attempt.intervention), intervention(attempt, story))
        }
        Lead::Effect(request) => (request.class.as_str().into(), effect(request, story)),
        Lead::Call(made) => (made.class.as_str().into(), call(made, story)),
        Lead::Event(what, note) => (what, Telling { notes: vec![note], ..Telling::default() }),
    };
    let worker = first.body.subject().worker.map(ToString::to_string).unwrap_or_default();
    let Telling { tone, verdict, notes, .. } = told;
    StoryLine { at: first.at, worker, what, verdict, tone, note: join(notes) }
}

fn intervention(attempt: &InterventionAttempt, story: &Story) -> Telling {
    let mut told = Telling::default();
    told.attempted(story.in_flight);
    told.is_unresolved = !story.in_flight;
    // The first note is the outcome's, even if that was recorded after some other record.
    told.notes.push(if story.in_flight { "" } else { "no outcome was recorded" }.into());
    told.follow(story);
    told.notes.extend(attempt.caller_id.as_ref().map(|id| format!("id {id}")));
    told.notes.extend(attempt.initiator.label.as_ref().map(|label| format!("by {label}")));
    told.notes.extend(told.is_unresolved.then(|| attempt.intervention_ref.to_string()));
    told
}

fn effect(request: &EffectRequest, story: &Story) -> Telling {
    let has_expired = Timestamp::now() >= request.expires_at;
    let mut told = Telling { has_expired, ..Telling::default() };
    told.waiting("pending");
    told.notes.push(format!("id {}", request.of.invocation_id));
    told.follow(story);
    told.notes.push(request.of.effect_ref.to_string());
    told
}

fn call(made: &CallMade, story: &Story) -> Telling {
    let mut told = Telling::default();
    told.attempted(true);
    told.follow(story);
    told.notes.extend(made.payload_hash.is_none().then(|| "its payload was not kept".into()));
    told.notes.push(made.of.call_ref.to_string());
    told
}

/// What the records of a story have said so far.
#[derive(Default)]
struct Telling {
    tone: Tone,
    verdict: String,
    notes: Vec<String>,
    /// Whether an intervention is on the unresolved list, so that a person needs its reference.
    is_unresolved: bool,
    /// Whether an effect's request is past its time.
    has_expired: bool,
}

impl Telling {
    fn say(&mut self, tone: Tone, verdict: impl ToString) {
        (self.tone, self.verdict) = (tone, verdict.to_string());
    }

    fn waiting(&mut self, verdict: &str) {
        if self.has_expired {
            self.say(Tone::Quiet, "expired");
        } else {
            self.say(Tone::Doubtful, verdict);
        }
    }

    fn attempted(&mut self, is_under_way: bool) {
        if is_under_way {
            self.say(Tone::Quiet, "under way");
        } else {
            self.say(Tone::Doubtful, "UNRESOLVED");
        }
    }

    /// Takes in each record after the first.
    fn follow(&mut self, story: &Story) {
        story.records[1..].iter().for_each(|record| self.add(&record.body, story.in_flight));
    }

    fn add(&mut self, body: &Body, in_flight: bool) {
        match body.group() {
            Group::Intervention(record) => self.add_to_intervention(record),
            Group::Effect(record) => self.add_to_effect(record, in_flight),
            Group::Call(record) => self.add_to_call(record),
            // These stand alone, and never follow in a story.
            Group::World(_) | Group::Storage(_) | Group::Worker(_) | Group::Authority(_) => {}
        }
    }

    fn add_to_intervention(&mut self, record: InterventionRecord) {
        match record {
            // It begins the story.
            InterventionRecord::Attempt(_) => {}
            InterventionRecord::Outcome(outcome) => {
                self.say(outcome.outcome.into(), outcome.outcome);
                self.notes[0] = outcome_note(outcome);
                self.is_unresolved = outcome.outcome == Outcome::Indeterminate;
            }
            InterventionRecord::Observation(seen) => {
                self.notes.push(format!("later seen at {}x{}", seen.rows, seen.cols));
            }
            InterventionRecord::Acknowledgement(_) => {
                self.notes.push("acknowledged".into());
                self.is_unresolved = false;
            }
        }
    }

    fn add_to_call(&mut self, record: CallRecord) {
        match record {
            // One begins the story, and the other stands alone.
            CallRecord::Made(_) | CallRecord::Gap(_) => {}
            CallRecord::Ended(ended) => {
                let tone = match ended.outcome {
                    CallOutcome::Done if ended.status.is_none_or(|it| it == 0) => Tone::Good,
                    CallOutcome::Done | CallOutcome::Refused => Tone::Bad,
                    CallOutcome::Withdrawn => Tone::Quiet,
                    CallOutcome::Unknown => Tone::Doubtful,
                };
                self.say(tone, ended.outcome);
                self.notes.extend(ended.status.map(|status| format!("status {status}")));
                self.notes.push(match ended.attested_by {
                    Attester::Agent => "by its own report".into(),
                    _ => "no end was reported".into(),
                });
            }
            CallRecord::Acknowledgement(_) => self.notes.push("acknowledged".into()),
        }
    }

    fn add_to_effect(&mut self, record: EffectRecord, in_flight: bool) {
        match record {
            // It begins the story.
            EffectRecord::Request(_) => {}
            EffectRecord::Vote(vote) => self.notes.push(format!("{}: {}", vote.seat, vote.verdict)),
            EffectRecord::Decision(decided) => {
                if decided.decision == Ruling::Denied {
                    self.say(Tone::Bad, "denied");
                } else {
                    self.waiting("approved");
                }
                self.notes.push(match &decided.decided_by {
                    Decider::Person { .. } => "decided by a person".into(),
                    Decider::Grant { grant_ref } => format!("under {grant_ref}"),
                    Decider::Quorum { .. } => "by quorum".into(),
                    Decider::Terms => "by the terms of its launch".into(),
                    Decider::Settings => "by the settings".into(),
                    Decider::EarlierApproval => "as approved before".into(),
                });
            }
            EffectRecord::Lapse(lapse) => self.say(Tone::Quiet, lapse.why),
            EffectRecord::Attempt(attempt) => {
                // A tool call has no time for its report, and gets an end in any case.
                let is_awaited = attempt.executor == Executor::Agent
                    && attempt.report_due.is_none_or(|due| due > Timestamp::now());
                self.attempted(in_flight || is_awaited);
            }
            EffectRecord::Overdue(_) => self.attempted(false),
            EffectRecord::Receipt(receipt) => {
                self.say(receipt.outcome.into(), receipt.outcome);
                if receipt.reason == Some(Reason::Withdrawn) {
                    self.say(Tone::Quiet, CallOutcome::Withdrawn);
                }
                self.notes.extend(receipt.status.map(|status| format!("status {status}")));
                let refused_as = receipt.refused_as.map(|code| code.to_string());
                self.notes.extend(refused_as.or(receipt.reason.map(reason_in_words)));
                if receipt.attested_by == Attester::Agent {
                    self.notes.push("by its own report".into());
                }
            }
            EffectRecord::Observation(late) => {
                self.notes.push(format!("reported late as {}", late.outcome));
            }
            EffectRecord::Reconciliation(found) if found.finding == Finding::Unknown => {
                self.notes.push("acknowledged".into());
            }
            EffectRecord::Reconciliation(found) => {
                self.notes.push(format!("a person found: {}", found.finding));
            }
        }
    }
}
