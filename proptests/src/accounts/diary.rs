//! What callers asked and were told, noted as it happens.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Files;
use super::call::{Call, Heard};
use super::journal::{Journal, root};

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
        let root = root(files)["seq"].as_u64().unwrap_or(0);
        let calls = history.next_number();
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
