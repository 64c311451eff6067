//! What an agent has not yet been told: what people did to it, and which outcomes are unknown.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Context;
use crate::ledger::{Ledger, Query};
use crate::model::records::{Body, Executor, Intervention, Outcome, Record};
use crate::model::view::{AgentRecord, agent_view};
use crate::model::{Digest, Key, Name, RecordId, Ref, Refusal, Side};

/// More than this would crowd an agent's context.
const MAX_NEWS: usize = 24;

/// For each actor, how far it has been told, once that has been read from its file.
pub(super) type Heard = parking_lot::Mutex<HashMap<Name, Arc<tokio::sync::Mutex<Option<Cursor>>>>>;

/// How far an agent has been told.
#[derive(Clone, Default)]
pub(super) struct Cursor {
    /// The last record that was looked at.
    through: u64,
    /// The acts up to there that were under way. Each is news if it never gets an outcome.
    withheld: Vec<Ref>,
}

impl Cursor {
    /// It is kept as a number and the references, with spaces between.
    fn read(file: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(file).ok()?;
        let mut words = text.split(' ');
        Some(Self {
            through: words.next()?.parse().ok()?,
            withheld: words.flat_map(str::parse).collect(),
        })
    }

    /// If this is lost the agent hears something twice, which is no reason to wait for a sync.
    fn write(&self, file: &Path) {
        let withheld: String = self.withheld.iter().map(|it| format!(" {it}")).collect();
        let _ = std::fs::write(file, format!("{}{withheld}", self.through));
    }
}

/// What an agent is told, once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct News {
    /// Oldest first, in the agent's view:
    /// - the attempt of each typing, stop, freeze and thaw that is not known to be refused;
    /// - each INDETERMINATE outcome of an intervention or an effect;
    /// - the attempt of each resize or effect that has no outcome;
    /// - each finding.
    pub records: Vec<AgentRecord>,
    /// How many earlier ones are left out.
    pub omitted: u64,
}

impl Context {
    /// What `actor` has not been told. Each thing is given to one caller only.
    pub async fn news(&self, actor: &Name) -> Result<News, Refusal> {
        let cursor = self.heard.lock().entry(actor.clone()).or_default().clone();
        let mut cursor = cursor.lock().await;
        let head = self.ledger.head();
        let (latest, flights) = (self.ledger.latest_for(actor), self.flights.all());
        let is_current = |Cursor { through, withheld }: &Cursor| {
            latest.is_some_and(|latest| latest <= *through)
                && *through <= head
                && withheld.iter().all(|act| flights.contains(act))
        };
        if cursor.as_ref().is_some_and(is_current) {
            return Ok(News::default());
        }
        let (actor, known) = (actor.clone(), cursor.clone());
        let gather = move |ledger: &Ledger| {
            let file = cursor_file(ledger, &actor);
            let before = known.or_else(|| Cursor::read(&file)).unwrap_or_default();
            let mut records = lone_attempts(ledger, &actor, &before.withheld)?;
            records.extend(unheard(ledger, &actor, before.through.min(head), head)?);
            let (news, withheld) = select(records, &flights);
            let cursor = Cursor { through: head, withheld };
            cursor.write(&file);
            Ok((news, cursor))
        };
        let (news, moved) = self.read(gather).await?;
        *cursor = Some(moved);
        Ok(news)
    }
}

/// Deletes what says how far the agent of this name has been told.
pub(super) fn forget_cursor(ledger: &Ledger, actor: &Name) {
    let _ = std::fs::remove_file(cursor_file(ledger, actor));
}

/// The attempts of those of `acts` that have no outcome, and are this agent's.
fn lone_attempts(ledger: &Ledger, actor: &Name, acts: &[Ref]) -> Result<Vec<Record>, Refusal> {
    let since = ledger.state(|state| state.workers.get(actor).map_or(0, |worker| worker.since));
    let mut attempts = Vec::new();
    for act in acts {
        let story = ledger.story(&Key::Ref(*act))?;
        if story.iter().all(|record| settles(&record.body).is_none()) {
            attempts.extend(
                story.into_iter().find(|it| it.body.attempt().is_some() && it.seq >= since),
            );
        }
    }
    Ok(attempts)
}

fn cursor_file(ledger: &Ledger, actor: &Name) -> PathBuf {
    ledger.home().hosts().join(format!("heard-{:.32}", Digest::of(actor.as_str().as_bytes())))
}

fn unheard(ledger: &Ledger, actor: &Name, heard: u64, head: u64) -> Result<Vec<Record>, Refusal> {
    let (mut records, mut settled) = (Vec::new(), HashSet::new());
    for side in [Side::Intervention, Side::Effect] {
        let mut next = Some(Query::newest().after(RecordId(heard)).limit(Query::MAX_PAGE));
        while let Some(query) = next {
            let page = ledger.records_for(actor, side, &query)?;
            next = query.next(&page);
            for record in page.items {
                settled.extend(settles(&record.body));
                records.extend((record.seq <= head && may_be_news(&record.body)).then_some(record));
            }
            // Done page by page, so that a long run of resizes is never held at once.
            records.retain(|record| {
                record
                    .body
                    .attempt()
                    .is_none_or(|attempt| !is_moot(&record.body, attempt, &settled))
            });
            settled.clear();
        }
    }
    records.sort_by_key(|record| record.seq);
    Ok(records)
}

fn may_be_news(body: &Body) -> bool {
    match body {
        Body::InterventionAttempt(_) | Body::EffectAttempt(_) | Body::EffectReconciliation(_) => {
            true
        }
        Body::InterventionOutcome(outcome) => outcome.outcome == Outcome::Indeterminate,
        Body::EffectReceipt(receipt) => receipt.outcome == Outcome::Indeterminate,
        _ => false,
    }
}

/// The attempt that a record gives an outcome, and that outcome.
fn settles(body: &Body) -> Option<(Ref, Outcome)> {
    match body {
        Body::InterventionOutcome(outcome) => {
            Some((outcome.intervention_ref.into(), outcome.outcome))
        }
        Body::EffectReceipt(receipt) => Some((receipt.of.effect_ref.into(), receipt.outcome)),
        Body::EffectReconciliation(finding) => {
            Some((finding.of.effect_ref.into(), Outcome::Indeterminate))
        }
        _ => None,
    }
}

/// Whether an attempt's outcome makes it not worth telling.
fn is_moot(attempt: &Body, reference: Ref, settled: &HashSet<(Ref, Outcome)>) -> bool {
    let has = |outcome| settled.contains(&(reference, outcome));
    match attempt {
        Body::InterventionAttempt(attempt) if attempt.intervention != Intervention::Shape => {
            has(Outcome::Refused)
        }
        // The outcome's record does not say what was asked, so an unknown one needs its attempt.
        Body::InterventionAttempt(_) => has(Outcome::Refused) || has(Outcome::Applied),
        _ => has(Outcome::Refused) || has(Outcome::Applied) || has(Outcome::Indeterminate),
    }
}

/// The news among `records`, and the acts that may yet become news.
fn select(mut records: Vec<Record>, flights: &HashSet<Ref>) -> (News, Vec<Ref>) {
    // Typing is told while its span is open. Anything else under way is only news if it goes wrong.
    let is_withheld = |record: &mut Record| match &*record.body {
        Body::InterventionAttempt(attempt) if attempt.intervention == Intervention::Shape => {
            flights.contains(&attempt.intervention_ref.into())
        }
        Body::EffectAttempt(attempt) if attempt.executor != Executor::Agent => {
            flights.contains(&attempt.of.effect_ref.into())
        }
        _ => false,
    };
    let withheld = records.extract_if(.., is_withheld).filter_map(|it| it.body.attempt()).collect();
    let omitted = records.len().saturating_sub(MAX_NEWS);
    let records = records[omitted..].iter().map(agent_view).collect();
    (News { records, omitted: omitted as u64 }, withheld)
}
