//! What is done to the workers and their requests, chosen by what is true of them.

use anyhow::{Context, Result};
use fastrand::Rng;
use stepin::WorkerState;

use crate::accounts::call::{Heard, Intent, Verb};
use crate::accounts::process;
use crate::accounts::rule::Rule;
use crate::accounts::truth::Truth;
use crate::accounts::way::Way;
use crate::rig::Rig;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Run,
    Resize,
    Title,
    Freeze,
    Thaw,
    Stop,
    Restart,
    Remove,
    Ask,
    Approve,
    Deny,
}

use Change::*;

impl Change {
    pub const ALL: [Self; 11] =
        [Run, Resize, Title, Freeze, Thaw, Stop, Restart, Remove, Ask, Approve, Deny];

    /// Those that a worker would not refuse now. The likelier ones are there twice.
    pub fn open_to(worker: &str, truth: &Truth) -> &'static [Self] {
        let (state, is_latched) =
            (truth.run_of(worker).map(|it| it.state), truth.is_latched(worker));
        match state {
            Some(WorkerState::Frozen) => &[Thaw, Thaw, Resize, Stop],
            _ if is_latched => &[Thaw],
            None => &[Run],
            // One stays listed, so that there is always a terminal to kill.
            Some(WorkerState::Exited) if truth.listed().count() == 1 => &[Restart, Run],
            Some(WorkerState::Exited) => &[Restart, Run, Remove],
            _ if truth.pending_of(worker).is_empty() => &[Resize, Title, Freeze, Stop, Ask, Ask],
            _ => &[Resize, Title, Freeze, Stop, Ask, Approve, Approve, Deny, Deny],
        }
    }

    /// Makes it, and says whether no call was refused. A kill may refuse any.
    pub async fn make(
        self,
        worker: &str,
        rig: &Rig,
        truth: &mut Truth,
        rng: &mut Rng,
    ) -> Result<bool> {
        let (number, run) = (rig.diary.number(), truth.run_of(worker));
        let (generation, pid) = run.map_or((0, 0), |run| (run.generation, run.pid));
        let call = |verb| Intent::new(worker, generation, verb);
        let rule = |rule| Intent::rule(worker, rule);
        let calls = match self {
            Run => vec![call(Verb::Run)],
            Resize => vec![call(Verb::shape(number))],
            Title => {
                let title = format!("title {number}");
                // A STOP whose answer was lost may have ended it since the last look.
                let is_set = process::set_title(pid, &title).is_ok();
                truth.titles.extend(is_set.then_some((pid, title)));
                return Ok(is_set);
            }
            Freeze => vec![rule(Rule::Freeze { all: rng.u8(..4) == 0 })],
            Thaw => vec![rule(Rule::Thaw { all: truth.latches.contains("") })],
            Stop => vec![call(Verb::Stop)],
            Restart => vec![call(Verb::Restart)],
            Remove => vec![call(Verb::Remove)],
            Ask => vec![effect(worker, &format!("e{number}"))],
            Approve | Deny => {
                let request = rng.choice(truth.pending_of(worker)).context("none is pending")?;
                let reference = request.text("/effect_ref").parse()?;
                let approval = Rule::Approve(reference, request.text("/display_hash").parse()?);
                match self {
                    Deny => vec![rule(Rule::Deny(reference))],
                    _ => vec![rule(approval), effect(worker, request.text("/invocation_id"))],
                }
            }
        };
        for call in calls {
            if matches!(rig.ask(call).await?, Heard::Refusal(_)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

pub fn effect(worker: &str, id: &str) -> Intent {
    Intent::new(worker, 0, Verb::Effect { way: Way::Embedder, in_scope: true }).with_id(id)
}
