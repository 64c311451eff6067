//! What an agent has not yet been told: what people did to it, and which outcomes are unknown.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::requests::summary;
use crate::ledger::{Ledger, Query};
use crate::model::approval::escape;
use crate::model::records::{
    Body, CallOutcome, CallRecord, EffectRecord, Executor, Finding, Group, Intervention,
    InterventionRecord, Outcome, Reason, Record, Ruling,
};
use crate::model::view::{AgentRecord, agent_view};
use crate::model::{Key, Name, RecordId, Ref, Refusal, Side};

/// More than this would crowd an agent's context.
const MAX_NEWS: usize = 24;
/// Of a person's reason, in bytes.
const MAX_REASON: usize = 1000;

/// What an agent is told, once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct News {
    /// Oldest first, in the agent's view:
    /// - the attempt of each typing, stop, freeze and thaw that is not known to be refused, but for
    ///   typing at its program's own prompt;
    /// - each unknown outcome of an intervention, an effect or a tool call;
    /// - the attempt of each resize or effect that has no outcome;
    /// - each denial and each finding.
    pub records: Vec<AgentRecord>,
    /// How many earlier ones are left out.
    pub omitted: u64,
    /// For those of the records that are about its own acts, what each act was.
    pub subjects: Vec<NewsSubject>,
}

/// The agent's act that a record is about. Both texts are escaped, and may be cut.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewsSubject {
    /// The record.
    pub record: RecordId,
    /// One line of the act's payload.
    pub summary: String,
    /// A person's reason for a denial or a finding.
    pub reason: Option<String>,
}

/// What one record means for its agent's news.
#[derive(Clone, Copy)]
enum Meaning {
    Attempt(Ref, Told),
    /// An outcome, or a finding, which stands for an unknown one.
    Outcome(Ref, Outcome),
    /// News whatever else has happened.
    Told,
    Nothing,
}

/// When an attempt is told.
#[derive(Clone, Copy, PartialEq)]
enum Told {
    /// At once, and whatever comes of it, short of a refusal: typing, stops, freezes and thaws.
    UnlessRefused,
    /// If it ends with no outcome or an unknown one, whose record does not say what was asked.
    IfUnknown,
    /// If it ends with no outcome.
    IfAlone,
    /// While it has no outcome, which the agent itself is to report.
    UntilReported,
}

fn meaning(record: &Record) -> Meaning {
    match record.body.group() {
        Group::Intervention(InterventionRecord::Attempt(it)) if it.at_prompt => Meaning::Nothing,
        Group::Intervention(InterventionRecord::Attempt(attempt)) => {
            let is_resize = attempt.intervention == Intervention::Shape;
            let told = if is_resize { Told::IfUnknown } else { Told::UnlessRefused };
            Meaning::Attempt(attempt.intervention_ref.into(), told)
        }
        Group::Intervention(InterventionRecord::Outcome(outcome)) => {
            Meaning::Outcome(outcome.intervention_ref.into(), outcome.outcome)
        }
        Group::Effect(EffectRecord::Attempt(attempt)) => {
            let told = match (attempt.executor, attempt.report_due) {
                // A tool call gets an end in any case.
                (Executor::Agent, None) => return Meaning::Nothing,
                (Executor::Agent, Some(_)) => Told::UntilReported,
                _ => Told::IfAlone,
            };
            Meaning::Attempt(attempt.of.effect_ref.into(), told)
        }
        Group::Effect(EffectRecord::Receipt(it)) if it.reason == Some(Reason::Withdrawn) => {
            Meaning::Nothing
        }
        Group::Effect(EffectRecord::Reconciliation(it)) if it.finding == Finding::Unknown => {
            Meaning::Nothing
        }
        Group::Effect(EffectRecord::Decision(it)) if it.decision == Ruling::Denied => Meaning::Told,
        Group::Call(CallRecord::Ended(it)) if it.outcome == CallOutcome::Unknown => Meaning::Told,
        Group::Effect(EffectRecord::Receipt(receipt)) => {
            Meaning::Outcome(receipt.of.effect_ref.into(), receipt.outcome)
        }
        Group::Effect(EffectRecord::Reconciliation(finding)) => {
            Meaning::Outcome(finding.of.effect_ref.into(), Outcome::Indeterminate)
        }
        Group::Intervention(
            InterventionRecord::Observation(_) | InterventionRecord::Acknowledgement(_),
        )
        | Group::Effect(
            EffectRecord::Request(_)
            | EffectRecord::Vote(_)
            | EffectRecord::Decision(_)
            | EffectRecord::Lapse(_)
            | EffectRecord::Overdue(_)
            | EffectRecord::Observation(_),
        )
        | Group::Call(
            CallRecord::Made(_)
            | CallRecord::Ended(_)
            | CallRecord::Acknowledgement(_)
            | CallRecord::Gap(_),
        )
        | Group::World(_)
        | Group::Storage(_)
        | Group::Worker(_)
        | Group::Authority(_) => Meaning::Nothing,
    }
}

/// The attempts of those of `acts` that have no outcome, and are this agent's.
pub(super) fn lone_attempts(
    ledger: &Ledger,
    actor: &Name,
    acts: &[Ref],
) -> Result<Vec<Record>, Refusal> {
    let since = ledger.state(|state| state.workers.get(actor).map_or(0, |worker| worker.since));
    let mut attempts = Vec::new();
    for act in acts {
        let story = ledger.story(&Key::Ref(*act))?;
        if !story.iter().any(|record| matches!(meaning(record), Meaning::Outcome(..))) {
            attempts.extend(
                story.into_iter().find(|it| it.body.attempt().is_some() && it.seq >= since),
            );
        }
    }
    Ok(attempts)
}

/// The records after `heard`, up to `head`, that may be news.
pub(super) fn unheard(
    ledger: &Ledger,
    actor: &Name,
    heard: u64,
    head: u64,
) -> Result<Vec<Record>, Refusal> {
    let (mut records, mut outcomes) = (Vec::new(), HashSet::default());
    for side in [Side::Intervention, Side::Effect, Side::Call] {
        let mut next = Some(Query::newest().after(RecordId(heard)).limit(Query::MAX_PAGE));
        while let Some(query) = next {
            let page = ledger.records_for(actor, side, &query)?;
            next = query.next(&page);
            for record in page.items {
                let may_be_news = match meaning(&record) {
                    Meaning::Attempt(..) | Meaning::Told => true,
                    Meaning::Outcome(act, outcome) => {
                        outcomes.insert((act, outcome));
                        outcome == Outcome::Indeterminate
                    }
                    Meaning::Nothing => false,
                };
                records.extend((may_be_news && record.seq <= head).then_some(record));
            }
            // Done page by page, so that a long run of resizes is never held at once.
            records.retain(|record| !is_moot(record, &outcomes));
            outcomes.clear();
        }
    }
    records.sort_by_key(|record| record.seq);
    Ok(records)
}

/// Whether this is an attempt that one of `outcomes` makes not worth telling.
fn is_moot(record: &Record, outcomes: &HashSet<(Ref, Outcome)>) -> bool {
    let Meaning::Attempt(act, told) = meaning(record) else { return false };
    let has = |outcome| outcomes.contains(&(act, outcome));
    has(Outcome::Refused)
        || match told {
            Told::UnlessRefused => false,
            Told::IfUnknown => has(Outcome::Applied),
            Told::IfAlone | Told::UntilReported => {
                has(Outcome::Applied) || has(Outcome::Indeterminate)
            }
        }
}

/// The news among `records`, and the acts under way that may yet become news.
pub(super) fn select(
    ledger: &Ledger,
    mut records: Vec<Record>,
    in_flight: &HashSet<Ref>,
) -> (News, Vec<Ref>) {
    let is_withheld = |record: &mut Record| {
        let Meaning::Attempt(act, told) = meaning(record) else { return false };
        matches!(told, Told::IfUnknown | Told::IfAlone) && in_flight.contains(&act)
    };
    let withheld = records.extract_if(.., is_withheld).filter_map(|it| it.body.attempt()).collect();
    let omitted = records.len().saturating_sub(MAX_NEWS);
    let mut news = News { omitted: omitted as u64, ..News::default() };
    for record in records.drain(omitted..) {
        let lead = lead_of(&record, ledger);
        // The gate has given the denial of a tool call as its answer.
        let is_denial = matches!(*record.body, Body::EffectDecision(_));
        if !(is_denial && lead.as_ref().is_some_and(|lead| lead.body.is_tool_call())) {
            news.subjects.extend(lead.and_then(|lead| subject(&record, &lead.body, ledger)));
            news.records.push(agent_view(&record));
        }
    }
    (news, withheld)
}

/// The first record of the agent's own act that `record` is about.
fn lead_of(record: &Record, ledger: &Ledger) -> Option<Record> {
    let (_, act) = record.body.subject().story.filter(|(side, _)| *side != Side::Intervention)?;
    ledger.story(&Key::Ref(act)).ok()?.into_iter().next()
}

fn subject(record: &Record, lead: &Body, ledger: &Ledger) -> Option<NewsSubject> {
    let (hash, class) = lead.asked()?;
    let reason = match &*record.body {
        Body::EffectDecision(denial) => denial.reason_hash,
        Body::EffectReconciliation(finding) => Some(finding.reason_hash),
        _ => None,
    };
    let reason = reason.and_then(|hash| String::from_utf8(ledger.payloads().get(hash).ok()?).ok());
    Some(NewsSubject {
        record: record.id(),
        summary: summary(hash, class, ledger.payloads()),
        reason: reason.map(|it| escape(&it[..it.floor_char_boundary(MAX_REASON)])),
    })
}
