//! A workload for the ledger alone, which is fast enough to cut at every storage call many times.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use fastrand::Rng;
use serde_json::json;
use stepin::records::Body;
use stepin::{Code, Home, Limits, Name, Refusal};
use stepin_actors::ledger::{Closing, Ledger, LedgerWriter, Options};
use stepin_actors::model::{Key, Side};
use tempfile::TempDir;

use crate::accounts::diary::{Condition, Diary, DiaryEvent};
use crate::accounts::journal::{ATTEMPT, RawJournal};
use crate::accounts::{Evidence, read_files};
use crate::checkers::{self, Violation};
use crate::faults::disk::SimulatedDisk;
use crate::rig::SMALL;

pub struct Bench {
    pub diary: Diary,
    disk: SimulatedDisk,
    options: Options,
    writer: Option<LedgerWriter>,
    rng: Rng,
    home: TempDir,
}

impl Bench {
    pub fn new(disk: &SimulatedDisk, seed: u64) -> Result<Self> {
        let home = tempfile::tempdir()?;
        let mut rng = Rng::with_seed(seed);
        let limits = Limits {
            segment_bytes: rng.u64(1000..8000),
            write_ahead_bytes: [1, 700, 4096][rng.usize(..3)],
            // sled is slow to open, so most workloads leave it out.
            index_every: if seed.is_multiple_of(8) { SMALL.index_every } else { u64::MAX },
            reserve_bytes: [0, 1024][rng.usize(..2)],
        };
        let storage = Arc::new(disk.mount(home.path()));
        let options = Options { storage, limits, ..Options::new(Home::new(&home)) };
        Ok(Self { diary: Diary::default(), disk: disk.clone(), options, writer: None, rng, home })
    }

    /// Takes random steps, going on after any error, until the power fails.
    pub fn work(&mut self, steps: usize) {
        for _ in 0..steps {
            if self.disk.is_powered()
                && let Err(refusal) = self.step()
                && refusal.code == Code::WorldSealed
            {
                self.diary.note(DiaryEvent::Found(Condition::Sealed(refusal.message)));
            }
        }
    }

    fn step(&mut self) -> Result<(), Refusal> {
        let Some(ledger) = self.writer.as_ref().map(LedgerWriter::ledger) else {
            return self.open();
        };
        match self.rng.u8(..12) {
            0 => {
                let hash = ledger.put(self.rng.u8(..3).to_string().repeat(700).as_bytes())?;
                self.diary.note(DiaryEvent::Stored(hash.to_string()));
            }
            1 | 2 => drop(ledger.tend()),
            3 => self.close(Closing::Abrupt),
            4 if self.options.limits.index_every == SMALL.index_every => self.close(Closing::Clean),
            _ => self.append()?,
        }
        Ok(())
    }

    pub fn open(&mut self) -> Result<(), Refusal> {
        let (ledger, writer) = Ledger::open(self.options.clone())?;
        self.writer = Some(writer);
        if let Some(why) = ledger.damage() {
            self.diary.note(DiaryEvent::Found(Condition::Sealed(why.to_string())));
        }
        // Readers see only what is durable, so a record that a recovery shows must stay.
        let newest = ledger.records(&stepin::Query::newest().limit(1))?.items;
        for record in newest {
            self.diary.note(DiaryEvent::Shown(record.seq, record.line));
        }
        Ok(())
    }

    /// After an abrupt close, as after a process's death, what was not synced stays so.
    pub fn close(&mut self, closing: Closing) {
        if let Some(mut writer) = self.writer.take() {
            writer.close(closing);
        }
    }

    /// Appends a batch of attempts, and notes each if that succeeds.
    fn append(&mut self) -> Result<(), Refusal> {
        let Self { writer: Some(writer), rng, diary, .. } = self else { return Ok(()) };
        let batch: Vec<_> = (0..rng.u8(1..5)).map(|_| (diary.number(), rng.u8(..5) == 0)).collect();
        let records: Vec<_> = batch.iter().map(|&(number, id)| attempt(number, id)).collect();
        let after = writer.writable_state()?.seq;
        writer.append(after, &records)?;
        for (seq, (number, has_id)) in (after + 1..).zip(batch) {
            diary.note(DiaryEvent::Shown(seq, reference(number)));
            if has_id {
                diary.note(DiaryEvent::Anchored(seq));
            }
        }
        Ok(())
    }

    /// Recovers on a sound disk, shows that the ledger takes records again, and checks it.
    pub fn judge(mut self) -> Result<Vec<Violation>> {
        self.open().map_err(|refusal| anyhow!("the ledger did not open: {refusal}"))?;
        let appended = self.append();
        let mut files = self.disk.files();
        files.extend(read_files(self.home.path()));
        let evidence = Evidence::new(files, Vec::new(), self.diary.history());
        let violations = checkers::check_storage(&evidence);
        if violations.is_empty() {
            appended?;
            self.finds_every_id(&evidence.journal)?;
        }
        Ok(violations)
    }

    /// Opens, appends this many batches, signs the last and closes.
    pub fn session(&mut self, batches: usize, closing: Closing) -> Result<()> {
        self.open()?;
        (0..batches).try_for_each(|_| self.append())?;
        self.ledger().checkpoint()?;
        self.close(closing);
        Ok(())
    }

    pub fn home(&self) -> &Home {
        &self.options.home
    }

    pub fn ledger(&self) -> &Ledger {
        self.writer.as_ref().expect("the ledger has been opened").ledger()
    }

    pub fn writer(&mut self) -> &mut LedgerWriter {
        self.writer.as_mut().expect("the ledger has been opened")
    }

    pub fn finds_every_id(&self, journal: &RawJournal) -> Result<()> {
        let ledger = self.ledger();
        for attempt in journal.of_kind(ATTEMPT) {
            let Ok(id) = Name::new(attempt.text("/caller_id")) else { continue };
            let story = ledger.story(&Key::Id(Side::Intervention, Name::new("agent")?, id))?;
            let is_found = story.first().is_some_and(|found| found.line == attempt.line);
            ensure!(is_found, "the id of record {} could run again", attempt.seq);
        }
        Ok(())
    }
}

fn reference(number: u64) -> String {
    format!("iv_{number:012x}{:x}", number / 64)
}

fn attempt(number: u64, has_id: bool) -> Arc<Body> {
    // Its length varies, so that lines begin and end anywhere in a sector.
    let label = "x".repeat(1 + number as usize * 37 % 128);
    let attempt = json!({
        "intervention_ref": reference(number),
        "intervention": "STOP",
        "target_actor": "agent",
        "initiator": { "kind": "human-control", "label": label },
        "target": { "worker_ref": "wk", "worker_generation": 1, "locus_ref": "lc" },
        "basis": { "world_incarnation": "wi", "world_generation": 1 },
        "request": {},
        "caller_id": has_id.then(|| format!("id-{number}")),
        "committed": false,
    });
    Arc::new(Body::InterventionAttempt(serde_json::from_value(attempt).expect("it is an attempt")))
}
