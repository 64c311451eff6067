//! Random callers, for the workloads that kill a world under them.

use std::path::Path;

use fastrand::Rng;
use stepin::{EffectAnswer, WorkerInfo, WorkerState, World};

use super::steward;
use crate::accounts::call::{Heard, Intent, Verb};
use crate::accounts::diary::{Diary, History};
use crate::accounts::id::{again, retry};
use crate::accounts::rule::{Rule, release};
use crate::accounts::time::Shift;
use crate::accounts::way::Way;
use crate::caller::{AGENTS, Caller};
use crate::faults::sources::Sources;
use crate::rig::Rig;

/// The root is unwritable during one call in this many.
const LOCKED_ROOTS: u8 = 50;

/// The latest requests that had an id, which a caller who lost the reply would make again.
pub fn worth_repeating(history: &History) -> Vec<Intent> {
    let requests = history.calls.values().rev().map(|call| &call.request);
    let asks = |request: &&Intent| request.id.is_some() && request.verb != Verb::Report;
    requests.filter(asks).take(8).cloned().collect()
}

pub struct Load<'a> {
    pub world: &'a World,
    pub diary: &'a Diary,
    pub sources: &'a Sources,
    pub witnesses: &'a Path,
    /// Made first, each by several callers at once.
    pub repeats: Vec<Intent>,
    /// One act in this many is a STOP.
    pub stops: u32,
    /// This many choices in ten are interventions. The others are about effects and authority.
    pub interventions: u8,
}

enum Move {
    Ask(Intent),
    Shift(Shift),
}

impl<'a> Load<'a> {
    pub fn of(rig: &'a Rig, stops: u32, interventions: u8) -> Self {
        let (world, Rig { diary, sources, witnesses, .. }) = (rig.world(), rig);
        let repeats = worth_repeating(&diary.history());
        Self { world, diary, sources, witnesses: &witnesses.socket, repeats, stops, interventions }
    }

    /// Has several callers make calls at once, each for as long as `goes_on` with its count.
    pub async fn run(&self, callers: u64, seed: u64, goes_on: impl Fn(usize) -> bool) {
        let mut rng = Rng::with_seed(seed);
        futures_util::future::join_all((0..callers).map(|_| self.call(rng.fork(), &goes_on))).await;
    }

    async fn call(&self, mut rng: Rng, goes_on: &impl Fn(usize) -> bool) {
        let connect = || Caller::connect(self.world, self.diary, self.witnesses);
        let (mut caller, mut past) = (connect(), self.repeats.clone());
        // What it means to do, with the next move last.
        let mut plan = asking(rng.choose_multiple(past.iter().cloned(), 2));
        for _ in (0..).take_while(|count| goes_on(*count)) {
            let request = loop {
                match plan.pop() {
                    Some(Move::Ask(request)) => break request,
                    Some(Move::Shift(shift)) => self.sources.shift(shift, self.diary),
                    None => plan.extend(self.choose(&past, &mut rng).await.into_iter().rev()),
                }
            };
            if request.id.is_some() && request.verb != Verb::Report {
                plan.extend(rng.u8(..8).eq(&0).then(|| Move::Ask(request.clone())));
                past.push(request.clone());
            }
            if caller.spent {
                caller = connect();
            }
            let locked = (rng.u8(..LOCKED_ROOTS) == 0).then(|| self.sources.lock_root());
            let heard = caller.ask(request.clone()).await;
            drop(locked);
            plan.extend(self.follow_up(request, heard, &mut rng).await.into_iter().rev());
        }
    }

    async fn follow_up(&self, request: Intent, heard: Heard, rng: &mut Rng) -> Vec<Move> {
        match heard {
            _ if rng.u8(..8) == 0 => Vec::new(),
            Heard::Effect(EffectAnswer::GoAhead) => {
                asking([Intent { verb: Verb::Report, ..request }])
            }
            Heard::Pending => {
                let (reader, name) = (self.world.reader(), &*request.worker);
                let mut moves = ruling(name, steward::decide(&reader, &request, rng).await);
                // The worker or the time goes where that matters most: just after the decision.
                match rng.u8(..24) {
                    0 => {
                        let generation = reader.worker(name).await.map_or(0, |it| it.generation);
                        moves.push(Move::Ask(Intent::new(name, generation, Verb::Stop)));
                        moves.extend(succession(name, rng));
                    }
                    1 => moves.extend([shift(rng), shift(rng)]),
                    _ => {}
                }
                let is_same = rng.u8(..5) > 0;
                moves.push(Move::Ask(if is_same { request } else { self.renamed(request, rng) }));
                moves
            }
            _ => Vec::new(),
        }
    }

    async fn choose(&self, past: &[Intent], rng: &mut Rng) -> Vec<Move> {
        let (name, reader) = (AGENTS[rng.usize(..3)], self.world.reader());
        let worker = reader.worker(name).await.ok();
        let is_frozen = reader.authority().await.unwrap().frozen
            || worker.as_ref().is_some_and(|worker| worker.state == WorkerState::Frozen);
        let WorkerInfo { generation, .. } = match worker {
            _ if is_frozen && rng.bool() => return ruling(name, release(&reader).await),
            Some(it) if matches!(it.state, WorkerState::Running | WorkerState::Frozen) => it,
            Some(_) => return succession(name, rng),
            None => return asking([Intent::new(name, 0, Verb::Run)]),
        };
        let number = self.diary.number();
        let earlier = || past.iter().rev().take(20).filter(|request| request.worker == name);
        match (rng.u8(..100), rng.choice(earlier().collect::<Vec<_>>())) {
            (0, _) => return vec![shift(rng)],
            // A later run, and perhaps another agent, has the name by now.
            (1..=6, Some(old)) => return asking([Intent { generation, ..old.clone() }]),
            (7..=10, Some(old)) if matches!(old.verb, Verb::Effect { .. }) => {
                return asking([self.renamed(old.clone(), rng)]);
            }
            _ => {}
        }
        if rng.u8(..10) >= self.interventions {
            return match rng.u8(..4) {
                0 => ruling(name, steward::govern(&reader, rng).await),
                _ => asking([Intent::new(name, 0, effect(rng)).with_id(format!("e{number}"))]),
            };
        }
        let verb = match rng.u8(..8) {
            _ if rng.u32(..self.stops) == 0 => Verb::Stop,
            0 => Verb::Type,
            1..=3 => Verb::Drive,
            _ => Verb::shape(number),
        };
        let request = Intent::new(name, generation, verb);
        asking([if rng.u8(..4) == 0 { request.with_id(format!("id-{number}")) } else { request }])
    }

    /// An effect with the same payload, under a new id.
    fn renamed(&self, effect: Intent, rng: &mut Rng) -> Intent {
        let joins = matches!(effect.verb, Verb::Effect { way: Way::Own, .. }) && rng.u8(..4) > 0;
        let id = if joins { retry } else { again }(effect.id(), self.diary.number());
        effect.with_id(id)
    }
}

fn asking(requests: impl IntoIterator<Item = Intent>) -> Vec<Move> {
    requests.into_iter().map(Move::Ask).collect()
}

fn ruling(worker: &str, rules: Vec<Rule>) -> Vec<Move> {
    asking(rules.into_iter().map(|rule| Intent::rule(worker, rule)))
}

/// What follows a worker's end.
fn succession(name: &str, rng: &mut Rng) -> Vec<Move> {
    let verbs = [&[Verb::Restart][..], &[Verb::Run], &[Verb::Remove, Verb::Run]][rng.usize(..3)];
    asking(verbs.iter().map(|verb| Intent::new(name, 0, *verb)))
}

/// Some are too short for a grant or a request to expire, and some too long for a report.
fn shift(rng: &mut Rng) -> Move {
    let seconds = [1, 400, 1000, 4000][rng.usize(..4)];
    Move::Shift(match rng.u8(..5) {
        0 => Shift::Step(seconds),
        1 | 2 => Shift::Step(-seconds),
        _ => Shift::Suspend(seconds as u64),
    })
}

/// An effect that a grant would most often reach.
fn effect(rng: &mut Rng) -> Verb {
    Verb::Effect { way: Way::ALL[rng.usize(..Way::ALL.len())], in_scope: rng.u8(..6) > 0 }
}
