//! The journal as its bytes have it. Nothing here comes from the product, and any kind is read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Files, way};

pub const START: &str = "worker-start-attempt@1";
pub const STARTED: &str = "worker-started@1";
pub const ENDED: &str = "worker-ended@1";
pub const REMOVED: &str = "worker-removed@1";
pub const ATTEMPT: &str = "terminal-intervention-attempt@1";
pub const OUTCOME: &str = "terminal-intervention-outcome@1";
pub const OBSERVATION: &str = "terminal-intervention-observation@1";
pub const ACKNOWLEDGEMENT: &str = "terminal-intervention-acknowledgement@1";
pub const REQUEST: &str = "capability-effect-request@1";
pub const VOTE: &str = "capability-effect-vote@1";
pub const DECISION: &str = "capability-effect-decision@1";
pub const LAPSE: &str = "capability-effect-lapse@1";
pub const EFFECT_ATTEMPT: &str = "capability-effect-attempt@1";
pub const RECEIPT: &str = "capability-effect-receipt@1";
pub const RECONCILIATION: &str = "capability-effect-reconciliation@1";
pub const LATE_REPORT: &str = "capability-effect-observation@1";
pub const OVERDUE: &str = "capability-effect-overdue@1";
pub const GRANT: &str = "authority-grant@1";
pub const GRANT_EXPIRY: &str = "authority-expiry@1";
pub const REVOCATION: &str = "authority-revocation@1";
pub const LATCH: &str = "authority-freeze@1";
pub const THAW: &str = "authority-thaw@1";
pub const CLOCK: &str = "world-clock@1";

pub fn sha256(bytes: &[u8]) -> String {
    const_hex::encode(Sha256::digest(bytes))
}

/// One record.
pub struct RawRecord {
    pub seq: u64,
    pub line: String,
    pub json: Value,
}

impl RawRecord {
    /// The record that `line` is, if it follows `before`.
    fn parse(line: &[u8], before: Option<&RawRecord>) -> Option<Self> {
        let line = str::from_utf8(line).ok()?;
        let seq = before.map_or(1, |entry| entry.seq + 1);
        let (hashed, hash) = line.strip_suffix("\"}\n")?.rsplit_once(",\"hash\":\"")?;
        let entry = Self { seq, line: line.trim_end().into(), json: line.parse().ok()? };
        let prev = before.map_or("0".repeat(64), |entry| entry.text("/hash").into());
        let follows = line.starts_with('{')
            && entry.number("/seq") == seq
            && entry.text("/id") == format!("rcpt-{seq:012}")
            && entry.text("/prev") == prev;
        (follows && hash == sha256(hashed.as_bytes())).then_some(entry)
    }

    /// The string at a JSON pointer, or an empty one.
    pub fn text(&self, pointer: &str) -> &str {
        self.json.pointer(pointer).and_then(Value::as_str).unwrap_or("")
    }

    /// The number at a JSON pointer, or zero.
    pub fn number(&self, pointer: &str) -> u64 {
        self.json.pointer(pointer).and_then(Value::as_u64).unwrap_or(0)
    }

    pub fn kind(&self) -> &str {
        self.json["kind"].as_str().unwrap_or("")
    }

    /// The connection that asked for it.
    pub fn label(&self) -> &str {
        self.text(if self.kind() == DECISION { "/decided_by/label" } else { "/initiator/label" })
    }

    /// The worker and the generation that it starts, ends or removes.
    pub fn run(&self) -> (&str, u64) {
        (self.text("/worker"), self.number("/worker_generation"))
    }

    pub fn says_not_started(&self) -> bool {
        self.text("/end") == "not-started"
    }

    /// The line that this record's effect leaves when it runs: that of the id which spent it.
    pub fn mark(&self) -> String {
        self.marks().last().unwrap_or_default()
    }

    /// One for its effect's own id, and one for that of any retry which took it up.
    pub fn marks(&self) -> impl Iterator<Item = String> {
        let ids = ["/invocation_id", "/spent_as"].map(|at| self.text(at)).into_iter();
        ids.filter(|id| !id.is_empty()).map(|id| way::mark(self.text("/actor"), id))
    }
}

/// The records, as far as the chain holds.
#[derive(Default)]
pub struct RawJournal {
    pub entries: Vec<RawRecord>,
    /// Where bytes begin that are neither the next record nor the room written ahead.
    pub flaw: Option<String>,
}

impl RawJournal {
    pub fn read(files: &Files) -> Self {
        let mut journal = Self::default();
        journal.read_on(files.iter().filter(|(path, _)| path.starts_with("ledger")));
        journal
    }

    /// Adds the records that the files of `ledger/` have gained, and does not read the others again.
    pub fn read_on<'a>(&mut self, files: impl IntoIterator<Item = (&'a PathBuf, &'a Vec<u8>)>) {
        let lines = files.into_iter().flat_map(|(path, bytes)| {
            let ends = memchr::memchr_iter(b'\n', bytes).map(|at| at + 1).chain([bytes.len()]);
            ends.scan(0, move |start, end| Some((path, &bytes[std::mem::replace(start, end)..end])))
        });
        let lines = lines.filter(|(_, line)| line.iter().any(|byte| *byte != b' '));
        self.flaw = None;
        for (path, line) in lines.skip(self.entries.len()) {
            let Some(entry) = RawRecord::parse(line, self.entries.last()) else {
                self.flaw =
                    Some(format!("{}, after record {}", path.display(), self.entries.len()));
                return;
            };
            self.entries.push(entry);
        }
    }

    pub fn get(&self, seq: u64) -> Option<&RawRecord> {
        self.entries.get(seq.checked_sub(1)? as usize)
    }

    /// The records after `after`, up to and including `last`.
    pub fn between(&self, after: u64, last: u64) -> &[RawRecord] {
        let end = self.entries.len().min(last as usize);
        self.entries.get(after as usize..end).unwrap_or_default()
    }

    pub fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = &RawRecord> {
        self.entries.iter().filter(move |entry| entry.kind() == kind)
    }

    /// Every intervention, in the order of the attempts.
    pub fn acts(&self) -> Vec<RecordedAct<'_>> {
        self.joined(ATTEMPT, "/intervention_ref")
    }

    /// Every effect that was attempted, in that order.
    pub fn effects(&self) -> Vec<RecordedAct<'_>> {
        self.joined(EFFECT_ATTEMPT, "/effect_ref")
    }

    fn joined(&self, attempt: &str, by: &str) -> Vec<RecordedAct<'_>> {
        let (mut acts, mut places) = (Vec::new(), HashMap::new());
        for entry in &self.entries {
            let reference = entry.text(by);
            if entry.kind() == attempt {
                places.insert(reference, acts.len());
                acts.push(RecordedAct { attempt: entry, later: Vec::new() });
            } else if let Some(&place) = places.get(reference) {
                acts[place].later.push(entry);
            }
        }
        acts
    }
}

/// The checkpoint in the root's file, or null.
pub fn root(files: &Files) -> Value {
    let bytes = files.get(Path::new("root"));
    bytes.and_then(|bytes| serde_json::from_slice(bytes).ok()).unwrap_or_default()
}

/// An attempt, and the later records that share its reference.
#[derive(Clone)]
pub struct RecordedAct<'a> {
    pub attempt: &'a RawRecord,
    pub later: Vec<&'a RawRecord>,
}

impl<'a> RecordedAct<'a> {
    pub fn reference(&self) -> &'a str {
        self.attempt.text("/intervention_ref")
    }

    pub fn is(&self, intervention: &str) -> bool {
        self.attempt.text("/intervention") == intervention
    }

    pub fn target(&self) -> (&'a str, u64) {
        (self.attempt.text("/target_actor"), self.attempt.number("/target/worker_generation"))
    }

    /// The rows and columns that a SHAPE asked for.
    pub fn size(&self) -> (u64, u64) {
        (self.attempt.number("/request/rows"), self.attempt.number("/request/cols"))
    }

    pub fn records(&self) -> impl Iterator<Item = &'a RawRecord> {
        [self.attempt].into_iter().chain(self.later.iter().copied())
    }

    pub fn all(&self, kind: &'static str) -> impl Iterator<Item = &'a RawRecord> {
        self.later.iter().copied().filter(move |entry| entry.kind() == kind)
    }

    /// Its outcome, or "alone".
    pub fn outcome(&self) -> &'a str {
        self.all(OUTCOME)
            .chain(self.all(RECEIPT))
            .next()
            .map_or("alone", |entry| entry.text("/outcome"))
    }

    /// Its outcome with any `refused_as`.
    pub fn brief(&self) -> String {
        let code = self.all(OUTCOME).next().map_or("", |entry| entry.text("/refused_as"));
        format!("{} {code}", self.outcome()).trim_end().into()
    }

    /// Whether the ledger leaves it open that the act took place.
    pub fn may_have_run(&self) -> bool {
        self.outcome() != "REFUSED"
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.outcome(), "alone" | "INDETERMINATE")
    }
}
