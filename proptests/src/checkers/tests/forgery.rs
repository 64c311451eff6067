//! The accounts of a few real runs, and the means to falsify them.

use serde_json::{Value, json};
use stepin::records::{Mode, Stance};
use stepin::{Code, Run, Size};

use crate::accounts::call::{Heard, Intent, LoggedCall, Verb};
use crate::accounts::diary::{Condition, DiaryEvent, History};
use crate::accounts::journal::{self, sha256};
use crate::accounts::outside::Ran;
use crate::accounts::rule::Rule;
use crate::accounts::time::Shift;
use crate::accounts::way::Way;
use crate::accounts::witness::Testimony;
use crate::accounts::{Evidence, Files};
use crate::caller::{Caller, moment};
use crate::checkers::check;
use crate::faults::disk::SimulatedDisk;
use crate::rig::Rig;

#[derive(Clone)]
pub struct Forgery {
    pub files: Files,
    pub records: Vec<Value>,
    pub witness: Testimony,
    pub history: History,
    pub runs: Vec<Ran>,
}

/// Runs a worker, and gives the label that it is recorded with. A test's program is no witness.
async fn run_cat(rig: &Rig) -> anyhow::Result<String> {
    let (Caller { person, label, .. }, number) = (rig.caller(), rig.diary.number());
    let (request, began) = (Intent::new("agent", 0, Verb::Run), rig.diary.now());
    rig.diary.note(DiaryEvent::Asked(LoggedCall { number, label: label.clone(), request, began }));
    let generation = person.run(Run::new(["cat"]).name("agent")).await?.generation;
    rig.diary.note(DiaryEvent::Heard(
        number,
        Heard::Started { generation },
        moment(&person, &rig.diary).await,
    ));
    Ok(label)
}

/// A real world's files after a SHAPE and a DRIVE, with the other accounts to match.
pub async fn sound() -> anyhow::Result<Forgery> {
    let mut rig = Rig::new(Some(SimulatedDisk::new(0)))?;
    rig.start().await?;
    let (label, mut caller, size) = (run_cat(&rig).await?, rig.caller(), Size::new(30, 90));
    caller.ask(Intent::new("agent", 1, Verb::Shape { rows: size.rows, cols: size.cols })).await;
    caller.ask(Intent::new("agent", 1, Verb::Drive).with_id("id")).await;
    let lines = rig.diary.history().calls.values().skip(2).map(LoggedCall::text).collect();
    let sizes = vec![(30, 90)];
    let witness = Testimony { label, pid: 1, sizes, lines, ..Testimony::default() };
    Forgery::of(rig, witness).await
}

/// A real world's files after effects that a person, a grant and a quorum allowed, and a freeze.
pub async fn governed() -> anyhow::Result<Forgery> {
    let mut rig = Rig::new(Some(SimulatedDisk::new(0)))?;
    rig.start().await?;
    let rule = async |rule| rig.expect(&Intent::rule("agent", rule), "ruled").await;
    let effect = |id, in_scope| {
        Intent::new("agent", 0, Verb::Effect { way: Way::Http, in_scope }).with_id(id)
    };
    let reader = rig.world().reader();
    for mode in [Mode::Policy, Mode::Quorum] {
        rule(Rule::Mode(mode, reader.authority().await.unwrap().epoch)).await?;
    }
    for seat in 0..4 {
        rule(Rule::Seat { seat, held: false }).await?;
    }
    rig.approve(&effect("person", true)).await?;
    rig.carry_out(&effect("person", true)).await?;
    rule(Rule::Grant { way: Way::Http, budget: 1, millis: 600_000, shadow: false }).await?;
    rig.carry_out(&effect("grant", true)).await?;
    rig.expect(&effect("quorum", false), "pending").await?;
    let pending = reader.pending().await?.remove(0);
    for seat in 0..3 {
        rule(Rule::Vote(seat, pending.reference, pending.display_hash, Stance::Approve)).await?;
    }
    rig.carry_out(&effect("quorum", false)).await?;
    rule(Rule::Freeze { all: true }).await?;
    rule(Rule::Thaw { all: true }).await?;
    Forgery::of(rig, Testimony::default()).await
}

/// A real world's files after a dissent, an expiry, a freeze, and a second worker of one name.
pub async fn succeeded() -> anyhow::Result<Forgery> {
    let mut rig = Rig::new(Some(SimulatedDisk::new(0)))?;
    rig.start().await?;
    let label = run_cat(&rig).await?;
    let rule = async |rule| rig.expect(&Intent::rule("agent", rule), "ruled").await;
    let effect =
        |id| Intent::new("agent", 0, Verb::Effect { way: Way::Http, in_scope: true }).with_id(id);
    let grant = Rule::Grant { way: Way::Http, budget: 9, millis: 600_000, shadow: false };
    let reader = rig.world().reader();
    for mode in [Mode::Policy, Mode::Quorum] {
        rule(Rule::Mode(mode, reader.authority().await.unwrap().epoch)).await?;
    }
    for seat in 0..4 {
        rule(Rule::Seat { seat, held: false }).await?;
    }
    rig.expect(&effect("opposed"), "pending").await?;
    let pending = reader.pending().await?.remove(0);
    rule(Rule::Vote(0, pending.reference, pending.display_hash, Stance::Dissent)).await?;
    rule(grant).await?;
    rig.shift(Shift::Suspend(1000));
    rig.approve(&effect("opposed:again")).await?;
    rig.carry_out(&effect("opposed:again")).await?;
    rule(Rule::Freeze { all: false }).await?;
    rule(Rule::Thaw { all: false }).await?;
    rule(grant).await?;
    rig.carry_out(&effect("first")).await?;
    rig.expect(&Intent::new("agent", 1, Verb::Stop), "APPLIED").await?;
    run_cat(&rig).await?;
    rig.expect(&effect("first"), "refusal invocation-spent").await?;
    rule(grant).await?;
    rig.carry_out(&effect("second")).await?;
    Forgery::of(rig, Testimony { label, pid: 1, terms: 1, gone: true, ..Testimony::default() })
        .await
}

impl Forgery {
    async fn of(mut rig: Rig, witness: Testimony) -> anyhow::Result<Self> {
        rig.shutdown().await?;
        let Evidence { files, journal, history, runs, .. } = rig.evidence();
        let records = journal.entries.into_iter().map(|entry| entry.json).collect();
        Ok(Self { files, records, witness, history, runs })
    }

    /// Where the last record is whose kind ends so, of the effect with this id if one is given.
    pub fn at(&self, kind: &str, id: &str) -> usize {
        let fits = |record: &Value| {
            record["kind"].as_str().unwrap().ends_with(&format!("{kind}@1"))
                && (id.is_empty() || record["invocation_id"] == id)
        };
        self.records.iter().rposition(fits).unwrap()
    }

    pub fn record(&mut self, kind: &str, id: &str) -> &mut Value {
        let at = self.at(kind, id);
        &mut self.records[at]
    }

    /// Moves the last records of these kinds to just before the last effect's attempt.
    pub fn hasten(&mut self, kinds: &[&str]) {
        for kind in kinds {
            let record = self.records.remove(self.at(kind, ""));
            self.records.insert(self.at("attempt", "quorum"), record);
        }
    }

    /// Changes what callers asked for.
    pub fn ask(&mut self, change: fn(&mut Verb)) {
        self.history.calls.values_mut().for_each(|call| change(&mut call.request.verb));
    }

    /// The names of the checkers that object, once the records are chained again.
    pub fn objections(mut self) -> Vec<&'static str> {
        let (mut prev, mut bytes) = ("0".repeat(64), String::new());
        for (seq, record) in (1..).zip(&mut self.records) {
            record.as_object_mut().unwrap().shift_remove("hash");
            (record["id"], record["seq"]) = (json!(format!("rcpt-{seq:012}")), json!(seq));
            record["prev"] = json!(prev);
            let text = record.to_string();
            let hashed = text.strip_suffix('}').unwrap();
            prev = sha256(hashed.as_bytes());
            bytes += &format!("{hashed},\"hash\":\"{prev}\"}}\n");
        }
        self.files.retain(|path, _| path.extension().is_none_or(|end| end != "jsonl"));
        self.files.insert("ledger/1.jsonl".into(), bytes.into());
        let evidence = Evidence::new(self.files, vec![self.witness], self.history);
        check(&Evidence { runs: self.runs, ..evidence })
            .iter()
            .map(|violation| violation.check)
            .collect()
    }

    /// The number of the last call that heard this.
    pub fn call_that_heard(&self, brief: &str) -> u64 {
        *self.history.heard.iter().rfind(|(_, heard)| heard.brief() == brief).unwrap().0
    }

    /// The number of the last call that asked for this.
    pub fn call_of(&self, is_it: fn(Verb) -> bool) -> u64 {
        self.history.calls.values().rfind(|call| is_it(call.request.verb)).unwrap().number
    }

    /// Has the last call that asked for this hear that nothing was done.
    pub fn deny(&mut self, is_it: fn(Verb) -> bool) {
        self.history
            .heard
            .insert(self.call_of(is_it), Heard::Refusal(Code::LedgerUnwritable.into()));
    }

    /// Has the last attempt rest on the `nth` grant.
    pub fn rest_on(&mut self, nth: usize) {
        let mut grants = self.records.iter().filter(|record| record["kind"] == journal::GRANT);
        let grant = grants.nth(nth).unwrap()["grant_ref"].clone();
        self.record("effect-attempt", "")["decided_by"]["grant_ref"] = grant;
    }

    /// Has this been found of the home, before the call with this number.
    pub fn found(&mut self, number: u64, conditions: impl IntoIterator<Item = Condition>) {
        self.history.conditions.extend(conditions.into_iter().map(|found| (number, found)));
    }

    pub fn last_call(&self) -> u64 {
        self.history.next_number() - 1
    }
}
