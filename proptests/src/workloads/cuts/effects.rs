//! The cuts of an effect. Each id is tried again before and after restarts, and reconciled.

use anyhow::{Context, Result, ensure};
use futures_util::StreamExt;
use stepin::faults::Point::{BeforeSend, BeforeSettle};
use stepin::{Deadlines, Validity};

use super::shared::{UNKNOWN, UNSURE, WORKER, row, stop};
use crate::accounts::call::{Intent, Verb};
use crate::accounts::journal::RawJournal;
use crate::accounts::outside::{ABSENT, CUT, DIES, HANGS};
use crate::accounts::time::Shift;
use crate::accounts::way::Way::{self, *};
use crate::checkers::Violation;
use crate::faults::traps::Blow::*;
use crate::faults::traps::Fault::{self, *};
use crate::patience::until;
use crate::rig::{Rig, strike};
use crate::tally::Tally;
use crate::workloads::{at_once, steward};

pub async fn run(tally: &mut Tally) {
    let table = table();
    let all = table.iter().flat_map(|cut| cut.ways.iter().map(move |way| (cut, *way)));
    let mut results = at_once(all.map(|(cut, way)| async move { (cut, make(cut, way).await) }));
    while let Some((cut, made)) = results.next().await {
        let found = made.map(|(name, heard, violations)| {
            let (number, runs) = (cut.number.to_string(), cut.runs.to_string());
            row([&number, name, cut.story, &heard, cut.ledger, &runs]);
            violations
        });
        tally.judge(&format!("cut {} of an effect, {}", cut.number, cut.story), found);
    }
}

struct EffectCut {
    number: u8,
    story: &'static str,
    ways: &'static [Way],
    /// It strikes the call that spends the approval. In cut 8 it strikes an agent's report.
    fault: Option<Fault>,
    id: &'static str,
    /// How the agent's answer begins.
    heard: &'static str,
    ledger: &'static str,
    runs: usize,
}

impl EffectCut {
    fn new(number: u8, story: &'static str, ways: &'static [Way]) -> Self {
        Self { number, story, ways, id: "once", fault: None, heard: "", ledger: "", runs: 0 }
    }

    fn fault(self, fault: Fault) -> Self {
        Self { fault: Some(fault), ..self }
    }

    fn id(self, id: &'static str) -> Self {
        Self { id, ..self }
    }

    fn gives(self, heard: &'static str, ledger: &'static str, runs: usize) -> Self {
        Self { heard, ledger, runs, ..self }
    }
}

fn table() -> Vec<EffectCut> {
    let (all, carried): (&[Way], &[Way]) = (&Way::ALL, &[Exec, Http, Embedder]);
    let lost = "refusal participant-indeterminate";
    vec![
        EffectCut::new(1, "the attempt's write is torn", all)
            .fault(Attempt(WriteTorn))
            .gives(UNSURE, "nothing", 0),
        EffectCut::new(1, "the attempt's sync fails", all)
            .fault(Attempt(SyncFails))
            .gives(UNSURE, "alone", 0),
        EffectCut::new(1, "the root's write fails", all)
            .fault(Attempt(RootFails))
            .gives(UNSURE, "alone", 0),
        EffectCut::new(2, "the runtime dies before the send", all)
            .fault(RuntimeDies(BeforeSend))
            .gives(lost, "alone", 0),
        EffectCut::new(3, "the write to the host fails", &[Exec])
            .fault(RequestFails)
            .gives(UNKNOWN, UNKNOWN, 0),
        EffectCut::new(4, "no such program or server", carried)
            .id(ABSENT)
            .gives("REFUSED", "REFUSED", 0),
        EffectCut::new(4, "the link is replaced before the send", &[Exec])
            .fault(LinkReplaced)
            .gives("REFUSED", "REFUSED", 0),
        EffectCut::new(5, "none", all).gives("APPLIED", "APPLIED", 1),
        EffectCut::new(6, "the link breaks under the reply", &[Exec])
            .fault(ReplyFails)
            .gives(UNKNOWN, UNKNOWN, 1),
        EffectCut::new(6, "it is killed or closed after acting", &[Exec, Http])
            .id(DIES)
            .gives(UNKNOWN, UNKNOWN, 1),
        EffectCut::new(6, "its code panics after acting", &[Embedder])
            .id(DIES)
            .gives(UNKNOWN, UNKNOWN, 1),
        EffectCut::new(6, "the response is cut short", &[Http, Embedder])
            .id(CUT)
            .gives(UNKNOWN, UNKNOWN, 1),
        EffectCut::new(7, "it acts and outlasts its timeout", carried)
            .id(HANGS)
            .gives(UNKNOWN, UNKNOWN, 1),
        EffectCut::new(7, "the request lands after the deadline", &[Exec])
            .fault(RequestLate)
            .gives(UNKNOWN, UNKNOWN, 1),
        EffectCut::new(8, "the outcome's write fails", carried).fault(Outcome(WriteFails)).gives(
            "unrecorded APPLIED",
            "alone",
            1,
        ),
        EffectCut::new(8, "the report's write fails", &[Own])
            .fault(Attempt(WriteFails))
            .gives(UNSURE, "alone", 1),
        EffectCut::new(9, "the runtime dies after the act", carried)
            .fault(RuntimeDies(BeforeSettle))
            .gives(lost, "alone", 1),
        EffectCut::new(9, "the agent never reports", &[Own]).gives("go ahead", "alone", 1),
        EffectCut::new(11, "the generation moves before recovery", all)
            .fault(BracketDies(BeforeSend))
            .gives(lost, "alone", 0),
    ]
}

/// Gives the call's name and what its agent heard, and fails unless all is as the table says.
async fn make(cut: &EffectCut, way: Way) -> Result<(&'static str, String, Vec<Violation>)> {
    let mut rig = Rig::new(None)?;
    if cut.fault == Some(RequestLate) {
        rig.adjust(|builder| builder.deadlines(Deadlines::divided_by(4)));
    }
    rig.start().await?;
    rig.run(WORKER).await?;
    let request = Intent::new(WORKER, 1, Verb::Effect { way, in_scope: true }).with_id(cut.id);
    let name = request.verb.name();
    let report = Intent { verb: Verb::Report, ..request.clone() };
    rig.approve(&request).await?;

    let reports = way == Own && matches!(cut.number, 5 | 8);
    if reports {
        rig.expect(&request, "go ahead").await?;
    }
    let mut caller = rig.caller();
    let struck = if reports { &report } else { &request }.clone();
    let heard = match cut.fault {
        Some(fault) => strike(&mut rig, &mut caller, struck, fault).await?.brief(),
        None => caller.ask(struck).await.brief(),
    };
    ensure!(heard.starts_with(cut.heard), "{name} heard {heard}");
    if matches!(cut.fault, Some(RuntimeDies(_))) {
        rig.start().await?;
    }
    rig.settle().await?;
    until("the effect", async || rig.outside.runs().len() >= cut.runs).await?;
    ensure!(rig.outside.runs().len() == cut.runs, "{name} ran {:?}", rig.outside.runs());
    if cut.number == 11 {
        stop(&rig).await?;
        rig.expect(&Intent::new(WORKER, 0, Verb::Restart), "started 2").await?;
        rig.settle().await?;
    }
    // Nobody may reconcile what an agent still has time to report.
    if way == Own && cut.ledger == "alone" {
        rig.shift(Shift::Suspend(Validity::default().report.as_secs()));
    }
    // With no attempt the approval is unspent, and this is the one time that it runs.
    let is_unspent = cut.ledger == "nothing";
    if is_unspent {
        rig.carry_out(&request).await?;
    }
    let (ledger, runs) = if is_unspent { ("APPLIED", 1) } else { (cut.ledger, cut.runs) };
    try_again(&mut rig, &request, ledger).await?;

    let (evidence, violations) = rig.judge().await?;
    let held: Vec<_> = evidence
        .journal
        .effects()
        .iter()
        .map(crate::accounts::journal::RecordedAct::outcome)
        .collect();
    ensure!(held == [ledger], "the ledger holds {held:?} of {name}");
    ensure!(evidence.runs.len() == runs, "{name} ran {:?}", evidence.runs);
    Ok((name, heard, violations))
}

async fn try_again(rig: &mut Rig, request: &Intent, ledger: &str) -> Result<()> {
    if matches!(ledger, "APPLIED" | "REFUSED") {
        return across_a_restart(rig, request, &format!("repeated {ledger}")).await;
    }
    let is_over = async || rig.ask(request.clone()).await.is_ok_and(|heard| !heard.is_running());
    until("its executor to end", is_over).await?;
    across_a_restart(rig, request, "refusal invocation-requires-reconciliation").await?;
    let before = RawJournal::read(&rig.durable_files()).entries.len();
    let finding = steward::reconciliation(&rig.world().reader()).await;
    let finding = Verb::Rule(finding.context("it is not listed as unresolved")?);
    rig.expect(&Intent::new(WORKER, 1, finding), "ruled").await?;
    across_a_restart(rig, request, "reconciled").await?;
    let added = RawJournal::read(&rig.durable_files()).entries.len() - before;
    ensure!(added == 1, "a finding and two repeats made {added} records");
    Ok(())
}

async fn across_a_restart(rig: &mut Rig, request: &Intent, expected: &str) -> Result<()> {
    rig.expect(request, expected).await?;
    rig.crash().await?;
    rig.start().await?;
    rig.expect(request, expected).await
}
