//! Law 11: which calls each record can have come from, given what they were told.

use std::collections::{HashMap, HashSet};

use stepin::{Code, Happened};

use super::Breaches;
use crate::accounts::Evidence;
use crate::accounts::call::{Heard, LoggedCall, Verb};
use crate::accounts::journal::*;
use crate::accounts::rule::{Rule, SEATS};

/// No record stands, and no effect ran, for a call that was told otherwise.
pub fn told_the_truth(evidence: &Evidence, breaches: &mut Breaches) {
    let (causes, heard) = (Causes::of(evidence), &evidence.history.heard);
    let brief = |number| heard.get(&number).map_or("nothing".into(), Heard::brief);
    for entry in &evidence.journal.entries {
        let Some(askers) = causes.askers(entry) else { continue };
        breaches.require(causes.of_record(entry).next().is_some(), || {
            let told: Vec<_> =
                askers.iter().map(|call| (call.number, brief(call.number))).collect();
            format!(
                "record {} is a {}, and those who asked heard {told:?}",
                entry.seq,
                entry.kind()
            )
        });
    }
    for ran in &evidence.runs {
        let call = evidence.history.calls.get(&ran.call);
        let is_denied =
            heard.get(&ran.call).is_some_and(|it| it.is_nothing() || it.is_of_an_earlier_call());
        breaches.require(
            call.is_some_and(|call| call.request.mark() == ran.mark) && !is_denied,
            || {
                format!(
                    "{} ran for call {}, which heard \"{}\"",
                    ran.mark,
                    ran.call,
                    brief(ran.call)
                )
            },
        );
    }
}

/// What joins a record to the calls that asked for it.
#[derive(PartialEq, Eq, Hash)]
enum AskedFor<'a> {
    /// Whatever a person's connection asked for last.
    Person(&'a str),
    Effect(String),
    Report(String),
    Vote(String, &'a str),
    Red,
    Green,
}

impl<'a> AskedFor<'a> {
    fn of_call(call: &'a LoggedCall) -> Self {
        match call.request.verb {
            Verb::Effect { .. } => Self::Effect(call.request.mark()),
            Verb::Report => Self::Report(call.request.mark()),
            Verb::Rule(Rule::Vote(seat, of, ..)) => Self::Vote(of.to_string(), SEATS[seat].0),
            Verb::Rule(Rule::Red) => Self::Red,
            Verb::Rule(Rule::Green) => Self::Green,
            _ => Self::Person(&call.label),
        }
    }
}

/// The calls, by what they asked for. Interventions are joined by [`Evidence::cases`] instead.
pub struct Causes<'a> {
    evidence: &'a Evidence,
    calls: HashMap<AskedFor<'a>, Vec<&'a LoggedCall>>,
    /// The id that each effect went ahead under, as a mark.
    spenders: HashMap<&'a str, String>,
    never_started: HashSet<(&'a str, u64)>,
}

impl<'a> Causes<'a> {
    pub fn of(evidence: &'a Evidence) -> Self {
        let (journal, mut calls) = (&evidence.journal, HashMap::<_, Vec<_>>::new());
        for call in evidence.last_calls().into_values() {
            calls.entry(AskedFor::of_call(call)).or_default().push(call);
        }
        let attempts = journal.of_kind(EFFECT_ATTEMPT);
        let spenders =
            attempts.map(|attempt| (attempt.text("/effect_ref"), attempt.mark())).collect();
        let failed = journal.of_kind(ENDED).filter(|end| end.says_not_started());
        Self { evidence, calls, spenders, never_started: failed.map(RawRecord::run).collect() }
    }

    /// The calls that can have made this record.
    pub fn of_record(&self, entry: &'a RawRecord) -> impl Iterator<Item = &'a LoggedCall> {
        let askers = self.askers(entry).unwrap_or_default().iter().copied();
        askers.filter(move |call| call.began.seq < entry.seq && self.leaves_open(call, entry))
    }

    /// Those who asked for such a record, unless it is of a sort that the runtime writes unasked.
    fn askers(&self, entry: &'a RawRecord) -> Option<&[&'a LoggedCall]> {
        let reference = entry.text("/effect_ref");
        let wish = match entry.kind() {
            ATTEMPT => return None,
            REQUEST | EFFECT_ATTEMPT => AskedFor::Effect(entry.mark()),
            RECEIPT | LATE_REPORT if entry.text("/attested_by") == "agent" => {
                AskedFor::Report(self.spenders.get(reference)?.clone())
            }
            VOTE => AskedFor::Vote(reference.into(), entry.text("/seat")),
            LATCH if entry.json.get("red").is_some() => AskedFor::Red,
            "authority-green@1" => AskedFor::Green,
            _ if entry.label().is_empty() => return None,
            _ => AskedFor::Person(entry.label()),
        };
        Some(self.calls.get(&wish).map_or(&[], Vec::as_slice))
    }

    /// Whether what the call heard leaves it open that it made the record.
    fn leaves_open(&self, call: &LoggedCall, entry: &RawRecord) -> bool {
        let Evidence { history, journal, .. } = self.evidence;
        let last = history.seq_after(call);
        match history.heard.get(&call.number) {
            None => true,
            Some(heard) if heard.is_of_an_earlier_call() => false,
            Some(Heard::Refusal(refusal)) if refusal.happened == Happened::Unknown => true,
            // Only a record that says that the act did not take place can go with "nothing".
            Some(Heard::Refusal(refusal)) => match entry.kind() {
                REQUEST => !matches!(refusal.code, Code::LedgerUnwritable | Code::WorldSealed),
                START => self.never_started.contains(&entry.run()),
                _ => false,
            },
            // If its authority came just as the caller left, the effect goes ahead without it.
            Some(Heard::Pending) if entry.kind() == EFFECT_ATTEMPT => {
                journal.between(call.began.seq, last).iter().any(|other| match other.kind() {
                    DECISION | VOTE => other.json["effect_ref"] == entry.json["effect_ref"],
                    kind => kind.starts_with("authority-"),
                })
            }
            Some(_) => entry.seq <= last,
        }
    }
}
