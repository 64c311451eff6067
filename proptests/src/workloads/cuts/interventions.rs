//! The cuts of a SHAPE, a DRIVE and a STOP.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use futures_util::StreamExt;
use serde_json::Value;
use stepin::Deadlines;
use stepin::faults::Point::{BeforeSend, BeforeSettle};

use super::shared::{UNKNOWN, UNSURE, WORKER, row, stop};
use crate::accounts::call::{Intent, Verb};
use crate::accounts::journal::{OBSERVATION, OUTCOME, RawJournal, RecordedAct};
use crate::accounts::witness::{Testimony, WitnessOrder};
use crate::caller::Caller;
use crate::checkers::{Breaches, Violation};
use crate::faults::traps::Blow::*;
use crate::faults::traps::Fault::{self, *};
use crate::patience::until;
use crate::rig::{Rig, strike};
use crate::tally::Tally;
use crate::workloads::at_once;

pub async fn run(tally: &mut Tally) {
    let (table, mut alike) = (table(), Vec::new());
    let verbs = |cut: &InterventionCut| match cut.twist {
        Twist::Degenerate => vec![Verb::Shape { rows: 0, cols: 0 }],
        _ => vec![Verb::shape(1), Verb::Drive, Verb::Stop],
    };
    let all = table.iter().flat_map(|cut| verbs(cut).into_iter().map(move |verb| (cut, verb)));
    let mut results =
        at_once(all.map(|(cut, verb)| async move { (cut, verb, make(cut, verb).await) }));
    while let Some((cut, verb, seen)) = results.next().await {
        let name = format!("cut {}, {}, {}", cut.number, verb.name(), cut.story);
        let found = seen.map(|seen| {
            let ledger = [&*seen.ledger, &seen.observation].join("");
            let number = cut.number.to_string();
            let arrivals = seen.arrivals.to_string();
            row([&number, verb.name(), cut.story, &seen.heard, &ledger, &arrivals]);
            alike.extend(matches!(cut.number, 2 | 8 | 9).then_some((verb, seen.records)));
            seen.violations
        });
        tally.judge(&name, found);
    }
    let differs =
        |(verb, one): &(Verb, _)| alike.iter().any(|(d, other)| d == verb && other != one);
    if alike.iter().any(differs) {
        tally.judge("cuts 2, 8 and 9", Err(anyhow!("their records can be told apart: {alike:?}")));
    }
    tally.add("cuts", table.iter().map(|cut| cut.number).collect::<BTreeSet<_>>().len());
}

/// What else happens, around the act.
#[derive(Clone, Copy, PartialEq)]
enum Twist {
    None,
    StoppedBefore,
    Degenerate,
    DisconnectsAfter,
    RunsAgainAfter,
}

struct InterventionCut {
    number: u8,
    story: &'static str,
    fault: Option<Fault>,
    twist: Twist,
    /// How the caller's answer begins.
    heard: &'static str,
    ledger: &'static str,
    arrives: bool,
}

impl InterventionCut {
    fn new(number: u8, story: &'static str) -> Self {
        Self {
            number,
            story,
            twist: Twist::None,
            fault: None,
            heard: "",
            ledger: "",
            arrives: false,
        }
    }

    fn fault(self, fault: Fault) -> Self {
        Self { fault: Some(fault), ..self }
    }

    fn twist(self, twist: Twist) -> Self {
        Self { twist, ..self }
    }

    fn gives(self, heard: &'static str, ledger: &'static str, arrives: bool) -> Self {
        Self { heard, ledger, arrives, ..self }
    }
}

fn table() -> Vec<InterventionCut> {
    let exited = "REFUSED worker-exited";
    let stale = "REFUSED terminal-attachment-stale";
    let degenerate = "REFUSED terminal-resize-degenerate";
    let unrecorded = "unrecorded APPLIED";
    vec![
        InterventionCut::new(1, "the attempt's write fails")
            .fault(Attempt(WriteFails))
            .gives(UNSURE, "nothing", false),
        InterventionCut::new(1, "the disk is full").fault(Attempt(DiskFull)).gives(
            "refusal ledger-unwritable",
            "nothing",
            false,
        ),
        InterventionCut::new(1, "the attempt's write is torn")
            .fault(Attempt(WriteTorn))
            .gives(UNSURE, "nothing", false),
        InterventionCut::new(1, "the attempt's sync fails")
            .fault(Attempt(SyncFails))
            .gives(UNSURE, "alone", false),
        InterventionCut::new(1, "the root's write fails")
            .fault(Attempt(RootFails))
            .gives(UNSURE, "alone", false),
        InterventionCut::new(1, "receipts dies with the attempt")
            .fault(Attempt(ReceiptsDies))
            .gives("refusal participant-", "nothing", false),
        InterventionCut::new(2, "the runtime dies before the send")
            .fault(RuntimeDies(BeforeSend))
            .gives("unresolved", "alone", false),
        InterventionCut::new(3, "the write to the host fails")
            .fault(RequestFails)
            .gives(UNKNOWN, UNKNOWN, false),
        InterventionCut::new(3, "the terminal dies with the request")
            .fault(TerminalDies)
            .gives(UNKNOWN, UNKNOWN, false),
        InterventionCut::new(4, "the size is 0x0")
            .twist(Twist::Degenerate)
            .gives(degenerate, degenerate, false),
        InterventionCut::new(4, "the program has ended")
            .twist(Twist::StoppedBefore)
            .gives(exited, exited, false),
        InterventionCut::new(4, "the link is replaced before the send")
            .fault(LinkReplaced)
            .gives(stale, stale, false),
        InterventionCut::new(5, "none").gives("APPLIED", "APPLIED", true),
        InterventionCut::new(6, "the link breaks under the reply")
            .fault(ReplyFails)
            .gives(UNKNOWN, UNKNOWN, true),
        InterventionCut::new(6, "the reply is lost").fault(ReplyLost).gives(UNKNOWN, UNKNOWN, true),
        InterventionCut::new(7, "the request lands after the deadline")
            .fault(RequestLate)
            .gives(UNKNOWN, UNKNOWN, true),
        InterventionCut::new(8, "the outcome's write fails")
            .fault(Outcome(WriteFails))
            .gives(unrecorded, "alone", true),
        InterventionCut::new(9, "the runtime dies after the act")
            .fault(RuntimeDies(BeforeSettle))
            .gives("unresolved", "alone", true),
        InterventionCut::new(10, "the person leaves before recovery")
            .twist(Twist::DisconnectsAfter)
            .fault(BracketDies(BeforeSend))
            .gives("unresolved", "alone", false),
        InterventionCut::new(11, "the generation moves before recovery")
            .twist(Twist::RunsAgainAfter)
            .fault(BracketDies(BeforeSend))
            .gives("unresolved", "alone", false),
    ]
}

/// What came of one cut.
struct CutResult {
    heard: String,
    ledger: String,
    observation: String,
    arrivals: usize,
    /// The act's attempt and outcome, ids and times aside.
    records: Vec<Value>,
    violations: Vec<Violation>,
}

async fn make(cut: &InterventionCut, verb: Verb) -> Result<CutResult> {
    let mut rig = Rig::new(None)?;
    if matches!(cut.fault, Some(ReplyLost | RequestLate)) {
        rig.adjust(|builder| builder.deadlines(Deadlines::divided_by(4)));
    }
    rig.start().await?;
    rig.run(WORKER).await?;
    if cut.twist == Twist::StoppedBefore {
        stop(&rig).await?;
    }
    let before = arrivals(&rig.witnesses.testimonies());
    let mut caller = rig.caller();
    let request = Intent::new(WORKER, 1, verb).with_id("once");
    let heard = match cut.fault {
        Some(fault) => strike(&mut rig, &mut caller, request.clone(), fault).await?,
        None => caller.ask(request.clone()).await,
    };
    let mut breaches = Breaches::default();
    let excused = recover(cut, &mut rig, &mut caller, &request, &mut breaches).await?;

    let (evidence, mut violations) = rig.judge().await?;
    let acts = evidence.journal.acts();
    let act = acts.iter().find(|act| act.attempt.label() == caller.label);
    let looks = act.iter().flat_map(|act| act.all(OBSERVATION));
    let observation: String = looks
        .map(|look| match look.text("/observation") {
            "NOT_CONVERGED" => ", size differs",
            _ => ", size matches",
        })
        .collect();
    let heard = heard.brief();
    let ledger = act.map_or("nothing".into(), RecordedAct::brief);
    let arrivals = arrivals(&evidence.testimonies) - before - excused;
    breaches.require(heard.starts_with(cut.heard), || format!("the caller heard {heard}"));
    breaches.require(ledger == cut.ledger, || format!("the ledger holds {ledger}"));
    breaches.require(arrivals == usize::from(cut.arrives), || format!("{arrivals} arrivals"));
    breaches.require(observation.is_empty() != is_looked_at(cut, verb), || {
        format!("the observation is \"{observation}\"")
    });
    violations.extend(breaches.under("cut-table"));
    let records = act.iter().flat_map(|act| [act.attempt].into_iter().chain(act.all(OUTCOME)));
    let records = records.map(|entry| anonymous(&entry.json)).collect();
    Ok(CutResult { heard, ledger, observation, arrivals, records, violations })
}

fn is_looked_at(cut: &InterventionCut, verb: Verb) -> bool {
    matches!(verb, Verb::Shape { .. })
        && matches!(cut.ledger, "alone" | "INDETERMINATE")
        && cut.twist != Twist::RunsAgainAfter
}

/// Gives the act every chance to be sent again. Gives the count of arrivals that other acts caused.
async fn recover(
    cut: &InterventionCut,
    rig: &mut Rig,
    caller: &mut Caller,
    request: &Intent,
    breaches: &mut Breaches,
) -> Result<usize> {
    if !matches!(cut.fault, Some(RuntimeDies(_))) {
        rig.settle().await?;
    }
    match cut.twist {
        Twist::DisconnectsAfter => {
            caller.person.disconnect().await;
            let refused = caller.person.drive(stepin::Aim::new(WORKER, 1), "\n").await.err();
            let is_unknown = refused.is_some_and(|r| r.code == stepin::Code::UnknownPeer);
            breaches.require(is_unknown, || "an ended connection could still act".into());
        }
        Twist::RunsAgainAfter => {
            stop(rig).await?;
            rig.run(WORKER).await?;
        }
        _ => {}
    }
    for _ in 0..2 {
        rig.crash().await?;
        rig.start().await?;
        let observed =
            async || RawJournal::read(&rig.durable_files()).of_kind(OBSERVATION).next().is_some();
        if is_looked_at(cut, request.verb) {
            until("the observation", observed).await?;
        }
        rig.witnesses.order(WitnessOrder::Shrink).await?;
    }
    if cut.ledger != "nothing" {
        let again = rig.ask(request.clone()).await?.brief();
        let recorded = match cut.ledger {
            "alone" => "unresolved".into(),
            outcome => format!("repeated {outcome}"),
        };
        breaches.require(again == recorded, || format!("a repeat of the id heard {again}"));
    }
    let expected = match cut.twist {
        Twist::DisconnectsAfter => "APPLIED",
        Twist::RunsAgainAfter => "refusal worker-generation-stale",
        _ => return Ok(0),
    };
    let fresh = rig.ask(Intent::new(WORKER, 1, request.verb)).await?.brief();
    breaches.require(fresh == expected, || format!("a new act heard {fresh}"));
    Ok(1)
}

fn arrivals(testimonies: &[Testimony]) -> usize {
    testimonies.iter().map(|seen| seen.sizes.len() + seen.lines.len() + seen.terms).sum()
}

/// A record with its ids, times and hashes blanked.
fn anonymous(value: &Value) -> Value {
    let Value::Object(members) = value else { return value.clone() };
    let blank = |(key, member): (&String, &Value)| {
        let varies =
            ["at", "prev", "hash", "label", "world_incarnation", "carrier_epoch", "pty_epoch"];
        let varies = varies.contains(&key.as_str()) || key.ends_with("_ref");
        (key.clone(), if varies { Value::Null } else { anonymous(member) })
    };
    Value::Object(members.iter().map(blank).collect())
}
