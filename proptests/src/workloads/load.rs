//! Random callers, for the workloads that kill a world under them.

use std::path::Path;

use fastrand::Rng;
use stepin::{EffectAnswer, WorkerState, World};

use super::steward;
use crate::accounts::call::{Deed, Heard, Request};
use crate::accounts::diary::{Diary, History};
use crate::accounts::outside::Way;
use crate::accounts::rule::{Rule, release};
use crate::caller::{AGENTS, Caller};

/// The latest requests that had an id, which a caller who lost the reply would make again.
pub fn worth_repeating(history: &History) -> Vec<Request> {
    let requests = history.calls.values().rev().map(|call| &call.request);
    let asks = |request: &&Request| request.id.is_some() && request.deed != Deed::Report;
    requests.filter(asks).take(8).cloned().collect()
}

pub struct Load<'a> {
    pub world: &'a World,
    pub diary: &'a Diary,
    pub witnesses: &'a Path,
    /// Made first, each by several callers at once.
    pub repeats: &'a [Request],
    /// One act in this many is a STOP.
    pub stops: u32,
    /// This many choices in ten are interventions. The others are about effects and authority.
    pub interventions: u8,
}

impl Load<'_> {
    /// Has several callers make calls at once, each for as long as `goes_on` with its count.
    pub async fn run(&self, callers: u64, seed: u64, goes_on: impl Fn(usize) -> bool) {
        let mut rng = Rng::with_seed(seed);
        futures_util::future::join_all((0..callers).map(|_| self.call(rng.fork(), &goes_on))).await;
    }

    async fn call(&self, mut rng: Rng, goes_on: &impl Fn(usize) -> bool) {
        let connect = || Caller::connect(self.world, self.diary, self.witnesses);
        let (mut caller, mut repeats) = (connect(), self.repeats.to_vec());
        rng.shuffle(&mut repeats);
        repeats.truncate(2);
        for _ in (0..).take_while(|count| goes_on(*count)) {
            while repeats.is_empty() {
                repeats.extend(self.choose(&mut rng).await.into_iter().rev());
            }
            let request = repeats.remove(repeats.len() - 1);
            repeats.extend((request.id.is_some() && rng.u8(..8) == 0).then(|| request.clone()));
            if caller.spent {
                caller = connect();
            }
            match caller.ask(request.clone()).await {
                Heard::Pending if rng.u8(..8) > 0 => {
                    let rules = steward::decide(&self.world.reader(), &request, &mut rng).await;
                    let steps = ruling(&request.worker, rules).into_iter().chain([request]);
                    repeats.extend(steps.rev());
                }
                Heard::Effect(EffectAnswer::GoAhead) if rng.u8(..8) > 0 => {
                    repeats.push(Request { deed: Deed::Report, ..request });
                }
                _ => {}
            }
        }
    }

    async fn choose(&self, rng: &mut Rng) -> Vec<Request> {
        let (name, number) = (AGENTS[rng.usize(..3)], self.diary.number());
        let reader = self.world.reader();
        let worker = reader.worker(name).await.ok();
        let is_frozen = reader.authority().frozen
            || worker.as_ref().is_some_and(|worker| worker.state == WorkerState::Frozen);
        if is_frozen && rng.bool() {
            return ruling(name, release(&reader));
        }
        let lives = |state| matches!(state, WorkerState::Running | WorkerState::Frozen);
        let Some(worker) = worker.filter(|worker| lives(worker.state)) else {
            return vec![Request::new(name, 0, Deed::Run)];
        };
        if rng.u8(..10) >= self.interventions {
            return match rng.u8(..4) {
                0 => ruling(name, steward::govern(&reader, rng).await),
                _ => {
                    vec![Request::new(name, 0, effect(rng)).with_id(format!("e{number}"))]
                }
            };
        }
        let deed = match rng.bool() {
            _ if rng.u32(..self.stops) == 0 => Deed::Stop,
            true => Deed::shape(number),
            false => Deed::Drive,
        };
        let request = Request::new(name, worker.generation, deed);
        vec![if rng.u8(..4) == 0 { request.with_id(format!("id-{number}")) } else { request }]
    }
}

fn ruling(worker: &str, rules: Vec<Rule>) -> Vec<Request> {
    rules.into_iter().map(|rule| Request::new(worker, 0, Deed::Rule(rule))).collect()
}

/// An effect that a grant would most often reach.
fn effect(rng: &mut Rng) -> Deed {
    Deed::Effect { way: Way::ALL[rng.usize(..3)], in_scope: rng.u8(..6) > 0 }
}
