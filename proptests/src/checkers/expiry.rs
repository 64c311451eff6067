//! Expiry is final, and nothing lasts longer than it was given, whatever is done to the clock.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use stepin::Validity;

use super::Breaches;
use super::causes::Causes;
use crate::accounts::Evidence;
use crate::accounts::call::Verb;
use crate::accounts::journal::*;
use crate::accounts::rule::Rule;

/// The product takes a smaller change of the clock than this for noise.
const NOISE: Duration = Duration::from_millis(100);

/// By the records: nothing is used once its expiry is recorded, or its deadline has passed.
pub fn by_the_records(Evidence { journal, .. }: &Evidence, breaches: &mut Breaches) {
    let millis = |entry: &RawRecord, at| entry.text(at).parse().ok().map(Timestamp::as_millisecond);
    // One that has expired has no deadline.
    let mut deadlines = HashMap::new();
    for entry in &journal.entries {
        let (reference, seq) = (subject(entry), entry.seq);
        match entry.kind() {
            REQUEST | GRANT => drop(deadlines.insert(reference, millis(entry, "/expires_at"))),
            GRANT_EXPIRY | OVERDUE => drop(deadlines.insert(reference, None)),
            LAPSE if entry.text("/why") == "expired" => drop(deadlines.insert(reference, None)),
            CLOCK => {
                let by = entry.number("/set_back_ms") as i64;
                deadlines.values_mut().flatten().for_each(|deadline| *deadline -= by);
            }
            EFFECT_ATTEMPT => {
                for source in sources(entry) {
                    let is_due = |deadline| millis(entry, "/checked_at") <= deadline;
                    breaches.require(deadlines.get(source).copied().is_none_or(is_due), || {
                        format!("record {seq} spends {source}, which had expired")
                    });
                }
            }
            RECEIPT => breaches.require(deadlines.get(reference) != Some(&None), || {
                format!("record {seq} is the outcome of a report that was overdue")
            }),
            _ => {}
        }
    }
}

/// By the time that really passed: nothing is spent by a call that began after its time was up.
pub fn by_the_time(evidence: &Evidence, breaches: &mut Breaches) {
    let (Evidence { journal, history, .. }, causes) = (evidence, Causes::of(evidence));
    let mut moments: Vec<_> = history.ended.values().collect();
    moments.sort_by_key(|moment| moment.time());
    let mut made = HashMap::new();
    for entry in &journal.entries {
        let given = match entry.kind() {
            // No workload gives a request longer than this.
            REQUEST => Some(Validity::default().approval),
            GRANT => causes.of_record(entry).find_map(|call| match call.request.verb {
                Verb::Rule(Rule::Grant { millis, .. }) => Some(Duration::from_millis(millis)),
                _ => None,
            }),
            _ => None,
        };
        made.extend(given.map(|given| (subject(entry), (entry.seq, given))));
    }
    for attempt in journal.of_kind(EFFECT_ATTEMPT) {
        let asked = causes.of_record(attempt).map(|call| call.began).min_by_key(|it| it.time());
        for (source, (seq, given)) in sources(attempt).filter_map(|it| made.get_key_value(it)) {
            let seen = moments.iter().find(|moment| moment.seq >= *seq);
            let in_one_boot = asked.zip(seen).filter(|(asked, seen)| asked.reboots == seen.reboots);
            let age = in_one_boot.map(|(asked, seen)| asked.time().saturating_sub(seen.time()));
            breaches.require(age.is_none_or(|age| age <= *given + NOISE), || {
                let (seq, age) = (attempt.seq, age.unwrap_or_default());
                format!("record {seq} spends {source} after {age:.0?}, and it was given {given:?}")
            });
        }
    }
}

/// The request or the grant that a record is about.
fn subject(entry: &RawRecord) -> &str {
    entry.json["grant_ref"].as_str().unwrap_or(entry.text("/effect_ref"))
}

/// The request, and any grant, that an attempt spends.
fn sources(attempt: &RawRecord) -> impl Iterator<Item = &str> {
    let sources = ["/effect_ref", "/decided_by/grant_ref"].map(|at| attempt.text(at));
    sources.into_iter().filter(|source| !source.is_empty())
}
