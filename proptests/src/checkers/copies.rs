//! What each subscriber has been told, against the truth. All of it must come to hold by itself.

use std::collections::{BTreeMap, BTreeSet};

use stepin::{Listed, Notice, Update, WorkerInfo, WorkerState};

use super::breaches::{Breaches, Violation};
use crate::accounts::subscriber::{Feed, Subscriber};
use crate::accounts::truth::{TrueRun, Truth};

type CopyChecker = fn(&Truth, &Subscriber, &mut Breaches);

const OF_COPIES: &[(&str, CopyChecker)] = &[
    ("stays-subscribed", stays_subscribed),
    ("workers-are-current", workers),
    ("runs-are-current", runs),
    ("requests-are-current", requests),
    ("each-record-once", records),
    ("one-notice", notices),
];

pub fn check_copies(truth: &Truth, subscriber: &Subscriber) -> Vec<Violation> {
    let mut violations = Vec::new();
    for (check, checker) in OF_COPIES {
        let mut breaches = Breaches::default();
        checker(truth, subscriber, &mut breaches);
        let named =
            |it: Violation| Violation { what: format!("{}: {}", subscriber.name, it.what), ..it };
        violations.extend(breaches.under(check).map(named));
    }
    violations
}

fn stays_subscribed(_: &Truth, subscriber: &Subscriber, breaches: &mut Breaches) {
    fn is_open<T>(topic: &str, feed: &Feed<T>, breaches: &mut Breaches) {
        let told = feed.told();
        breaches.require(!told.has_ended, || format!("{topic} ended, with {:?}", told.refusal));
    }
    is_open("workers", &subscriber.workers, breaches);
    is_open("pending", &subscriber.pending, breaches);
    is_open("records", &subscriber.records, breaches);
    subscriber.notices.iter().for_each(|notices| is_open("notices", notices, breaches));
}

fn workers(truth: &Truth, subscriber: &Subscriber, breaches: &mut Breaches) {
    let told = subscriber.workers.told();
    let mut copy = fold(&told.items);
    for run in truth.listed() {
        let (worker, pending) = (copy.remove(&run.worker), truth.pending_of(&run.worker).len());
        let agrees = worker.is_some_and(|it| is_of(it, run, truth) && it.pending == pending as u64);
        breaches.require(agrees, || {
            format!("{}, with {pending} pending, is given as {worker:?}", describe(run, truth))
        });
    }
    breaches.require(copy.is_empty(), || format!("{:?} are not listed", copy.keys()));
}

/// A run's subscription ends with its run, and only its last update has the end.
fn runs(truth: &Truth, subscriber: &Subscriber, breaches: &mut Breaches) {
    for run in &truth.runs {
        let Some(feed) = subscriber.runs.get(&(run.worker.clone(), run.generation)) else {
            continue;
        };
        let told = feed.told();
        let (last, ends) = (told.items.last(), told.items.iter().filter(|it| it.end.is_some()));
        let agrees = last.is_some_and(|last| is_of(&last.worker, run, truth))
            && ends.count() == usize::from(run.has_ended())
            && (told.has_ended, &told.refusal) == (run.has_ended(), &None);
        breaches.require(agrees, || {
            format!("{} is last given as {last:?}, {:?}", describe(run, truth), told.refusal)
        });
    }
}

fn requests(truth: &Truth, subscriber: &Subscriber, breaches: &mut Breaches) {
    let told = subscriber.pending.told();
    let (copy, pending) = (fold(&told.items), truth.pending.keys());
    let agrees = copy.keys().eq(pending.clone());
    breaches.require(agrees, || format!("{pending:?} are pending, and not {:?}", copy.keys()));
}

fn records(truth: &Truth, subscriber: &Subscriber, breaches: &mut Breaches) {
    let (told, stored) = (subscriber.records.told(), &truth.journal.entries);
    let same = told.items.iter().zip(stored).take_while(|(a, b)| a.line == b.line).count();
    let lengths = [told.items.len(), stored.len()];
    breaches.require(lengths == [same; 2], || {
        format!("of {lengths:?} records told and stored, the first {same} agree")
    });
}

/// A late subscriber may miss the end of a run that has left the list, and no other.
fn notices(truth: &Truth, subscriber: &Subscriber, breaches: &mut Breaches) {
    let Some(told) = subscriber.notices.as_ref().map(Feed::told) else { return };
    let (mut ends, mut requests) = (BTreeMap::new(), BTreeSet::new());
    for notice in &told.items {
        match notice {
            Notice::Ended { worker, .. } => *ends.entry(worker.as_str()).or_default() += 1,
            Notice::Request { reference, .. } => {
                let is_new = requests.insert(reference.to_string());
                breaches.require(is_new, || format!("{reference} got two notices"));
            }
            Notice::Bell { worker, .. }
            | Notice::Waiting { worker, .. }
            | Notice::Idle { worker, .. } => {
                breaches.require(false, || format!("{worker} never rang, nor said what it does"));
            }
        }
    }
    for worker in truth.runs.iter().map(|run| run.worker.as_str()).collect::<BTreeSet<_>>() {
        let ended = truth.runs.iter().filter(|run| run.worker == worker && run.has_ended());
        let owed = ended.clone().filter(|run| run.is_listed || !subscriber.is_late).count();
        let (ended, got) = (ended.count(), ends.get(worker).copied().unwrap_or(0));
        breaches.require((owed..=ended).contains(&got), || {
            format!("{worker} ended {ended} times, and got {got} notices")
        });
    }
    for reference in truth.pending.keys() {
        breaches.require(requests.contains(reference), || format!("{reference} got no notice"));
    }
}

/// The list that these updates make, by its keys.
fn fold<T: Listed<Key: ToString>>(updates: &[Update<T>]) -> BTreeMap<String, &T> {
    let mut list = BTreeMap::new();
    for update in updates {
        match update {
            Update::Snapshot(all) => {
                list = all.iter().map(|it| (it.key().to_string(), it)).collect();
            }
            Update::Changed(item) => _ = list.insert(item.key().to_string(), item),
            Update::Removed(key) => _ = list.remove(&key.to_string()),
        }
    }
    list
}

/// Nothing outside knows the terminal of a run that has ended.
fn is_of(worker: &WorkerInfo, run: &TrueRun, truth: &Truth) -> bool {
    let title = truth.titles.get(&run.pid).map_or("", String::as_str);
    (worker.generation, worker.state, worker.pid) == (run.generation, run.state, Some(run.pid))
        && worker.status.is_some() == (run.state == WorkerState::Exited)
        && (run.has_ended() || worker.rows.zip(worker.cols) == run.size && worker.title == title)
}

fn describe(run: &TrueRun, truth: &Truth) -> String {
    let (TrueRun { worker, generation, pid, state, size, .. }, titles) = (run, &truth.titles);
    format!("{worker} {generation} ({pid}, {state}, {size:?}, {:?})", titles.get(pid))
}
