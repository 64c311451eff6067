//! What callers asked and were told, noted as it happens.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Files;
use super::call::{Heard, LoggedCall};
use super::journal::{RawJournal, root};
use super::time::{RunMoment, Shift, awake};

/// How far the disk had come when a runtime was found dead.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Death {
    pub journal: u64,
    pub root: u64,
    /// How many calls had been made.
    pub calls: u64,
}

/// What was done to a home, or seen of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Condition {
    /// The harness changed its files, so it may seal.
    Tampered,
    /// A world said that it is sealed, for this reason.
    Sealed(String),
    /// A world started, and was not sealed.
    Whole,
    /// A repair was begun.
    Repairing,
}

/// Someone was told that a run stands still.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SeenHeld {
    pub worker: String,
    pub generation: u64,
    /// What was thawed or stopped by this record was so before the hold.
    pub after: u64,
    pub since: Duration,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum DiaryEvent {
    /// Noted before the call is made.
    Asked(LoggedCall),
    /// The moment is absent if the ledger could not be read just then.
    Heard(u64, Heard, Option<RunMoment>),
    Held(SeenHeld),
    /// Noted before it is made.
    Shifted(Shift),
    /// Someone was shown that the record with this `seq`, holding this text, is durable.
    Shown(u64, String),
    /// Someone was told that the root holds the record with this `seq`.
    Anchored(u64),
    /// Someone was told that the payload with this hash is stored.
    Stored(String),
    Found(Condition),
}

/// The events so far.
#[derive(Clone, Default)]
pub struct History {
    pub calls: BTreeMap<u64, LoggedCall>,
    pub heard: BTreeMap<u64, Heard>,
    pub ended: BTreeMap<u64, RunMoment>,
    pub holds: Vec<SeenHeld>,
    pub shifts: Vec<Shift>,
    pub shown: Vec<(u64, String)>,
    /// Each with the count of deaths before it.
    pub anchored: Vec<(u64, usize)>,
    pub stored: Vec<String>,
    /// Each with the number of the next call.
    pub conditions: Vec<(u64, Condition)>,
    pub deaths: Vec<Death>,
}

impl History {
    pub fn next_number(&self) -> u64 {
        self.calls.last_key_value().map_or(0, |(number, _)| number + 1)
    }

    /// The newest record that was durable when a call had been answered, as far as is known.
    pub fn seq_after(&self, call: &LoggedCall) -> u64 {
        self.ended.get(&call.number).map_or(u64::MAX, |moment| moment.seq)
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
    /// The last moment that was noted.
    latest: Arc<Mutex<RunMoment>>,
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

    /// This moment, at which the record `seq` is known to be durable.
    pub fn moment(&self, seq: u64) -> RunMoment {
        let mut latest = self.latest.lock();
        latest.seq = latest.seq.max(seq);
        RunMoment { seq, awake: awake(), ..*latest }
    }

    /// This moment, by what has been noted.
    pub fn now(&self) -> RunMoment {
        RunMoment { awake: awake(), ..*self.latest.lock() }
    }

    /// Takes in a shift that is noted already, such as one from an earlier process.
    pub fn follow(&self, shift: Shift) {
        match shift {
            Shift::Step(_) => {}
            Shift::Suspend(seconds) => self.latest.lock().slept += Duration::from_secs(seconds),
            Shift::Reboot => self.latest.lock().reboots += 1,
        }
    }

    pub fn note(&self, event: DiaryEvent) {
        match event {
            DiaryEvent::Shown(seq, _) => _ = self.moment(seq),
            DiaryEvent::Shifted(shift) => self.follow(shift),
            _ => {}
        }
        if self.prints {
            return println!("{}", serde_json::to_string(&event).expect("events serialise"));
        }
        let history = &mut *self.history.lock();
        match event {
            DiaryEvent::Asked(call) => {
                self.numbers.fetch_max(call.number + 1, Ordering::Relaxed);
                history.calls.insert(call.number, call);
            }
            DiaryEvent::Heard(number, heard, moment) => {
                history.heard.insert(number, heard);
                history.ended.extend(moment.map(|moment| (number, moment)));
            }
            DiaryEvent::Held(hold) => history.holds.push(hold),
            DiaryEvent::Shifted(shift) => history.shifts.push(shift),
            DiaryEvent::Shown(seq, text) => history.shown.push((seq, text)),
            DiaryEvent::Anchored(seq) => history.anchored.push((seq, history.deaths.len())),
            DiaryEvent::Stored(hash) => history.stored.push(hash),
            DiaryEvent::Found(found) => history.conditions.push((history.next_number(), found)),
        }
    }

    /// Notes what a dead runtime left, before any recovery touches it.
    pub fn note_death(&self, files: &Files) {
        let journal = RawJournal::read(files).entries.len() as u64;
        let history = &mut *self.history.lock();
        let root = root(files)["seq"].as_u64().unwrap_or(0);
        let calls = history.next_number();
        history.deaths.push(Death { journal, root, calls });
    }

    /// Why the world is sealed, if that is the last that was seen of it.
    pub fn seal(&self) -> Option<String> {
        let history = self.history.lock();
        if let (_, Condition::Sealed(why)) = history.conditions.last()? {
            Some(why.clone())
        } else {
            None
        }
    }

    /// How many calls have been made.
    pub fn calls(&self) -> usize {
        self.history.lock().calls.len()
    }

    pub fn history(&self) -> History {
        self.history.lock().clone()
    }
}
