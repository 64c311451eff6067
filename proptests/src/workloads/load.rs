//! Random callers, for the workloads that kill a world under them.

use std::path::Path;

use fastrand::Rng;
use stepin::{EffectAnswer, WorkerInfo, WorkerState, World};

use super::steward;
use crate::accounts::call::{Deed, Heard, Request};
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
pub fn worth_repeating(history: &History) -> Vec<Request> {
    let requests = history.calls.values().rev().map(|call| &call.request);
    let asks = |request: &&Request| request.id.is_some() && request.deed != Deed::Report;
    requests.filter(asks).take(8).cloned().collect()
}

pub struct Load<'a> {
    pub world: &'a World,
    pub diary: &'a Diary,
    pub sources: &'a Sources,
    pub witnesses: &'a Path,
    /// Made first, each by several callers at once.
    pub repeats: Vec<Request>,
    /// One act in this many is a STOP.
    pub stops: u32,
    /// This many choices in ten are interventions. The others are about effects and authority.
    pub interventions: u8,
}

enum Move {
    Ask(Request),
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
            if request.id.is_some() && request.deed != Deed::Report {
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

    async fn follow_up(&self, request: Request, heard: Heard, rng: &mut Rng) -> Vec<Move> {
        match heard {
            _ if rng.u8(..8) == 0 => Vec::new(),
            Heard::Effect(EffectAnswer::GoAhead) => {
                asking([Request { deed: Deed::Report, ..request }])
            }
            Heard::Pending => {
                let (reader, name) = (self.world.reader(), &*request.worker);
                let mut moves = ruling(name, steward::decide(&reader, &request, rng).await);
                // The worker or the time goes where that matters most: just after the decision.
                match rng.u8(..24) {
                    0 => {
                        let generation = reader.worker(name).await.map_or(0, |it| it.generation);
                        moves.push(Move::Ask(Request::new(name, generation, Deed::Stop)));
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

    async fn choose(&self, past: &[Request], rng: &mut Rng) -> Vec<Move> {
        let (name, reader) = (AGENTS[rng.usize(..3)], self.world.reader());
        let worker = reader.worker(name).await.ok();
        let is_frozen = reader.authority().frozen
            || worker.as_ref().is_some_and(|worker| worker.state == WorkerState::Frozen);
        let WorkerInfo { generation, .. } = match worker {
            _ if is_frozen && rng.bool() => return ruling(name, release(&reader)),
            Some(it) if matches!(it.state, WorkerState::Running | WorkerState::Frozen) => it,
            Some(_) => return succession(name, rng),
            None => return asking([Request::new(name, 0, Deed::Run)]),
        };
        let number = self.diary.number();
        let earlier = || past.iter().rev().take(20).filter(|request| request.worker == name);
        match (rng.u8(..100), rng.choice(earlier().collect::<Vec<_>>())) {
            (0, _) => return vec![shift(rng)],
            // A later run, and perhaps another agent, has the name by now.
            (1..=6, Some(old)) => return asking([Request { generation, ..old.clone() }]),
            (7..=10, Some(old)) if matches!(old.deed, Deed::Effect { .. }) => {
                return asking([self.renamed(old.clone(), rng)]);
            }
            _ => {}
        }
        if rng.u8(..10) >= self.interventions {
            return match rng.u8(..4) {
                0 => ruling(name, steward::govern(&reader, rng).await),
                _ => asking([Request::new(name, 0, effect(rng)).with_id(format!("e{number}"))]),
            };
        }
        let deed = match rng.u8(..8) {
            _ if rng.u32(..self.stops) == 0 => Deed::Stop,
            0 => Deed::Type,
            1..=3 => Deed::Drive,
            _ => Deed::shape(number),
        };
        let request = Request::new(name, generation, deed);
        asking([if rng.u8(..4) == 0 { request.with_id(format!("id-{number}")) } else { request }])
    }

    /// An effect with the same payload, under a new id.
    fn renamed(&self, effect: Request, rng: &mut Rng) -> Request {
        let joins = matches!(effect.deed, Deed::Effect { way: Way::Own, .. }) && rng.u8(..4) > 0;
        let id = if joins { retry } else { again }(effect.id(), self.diary.number());
        effect.with_id(id)
    }
}

fn asking(requests: impl IntoIterator<Item = Request>) -> Vec<Move> {
    requests.into_iter().map(Move::Ask).collect()
}

fn ruling(worker: &str, rules: Vec<Rule>) -> Vec<Move> {
    asking(rules.into_iter().map(|rule| Request::rule(worker, rule)))
}

/// What follows a worker's end.
fn succession(name: &str, rng: &mut Rng) -> Vec<Move> {
    let deeds = [&[Deed::Restart][..], &[Deed::Run], &[Deed::Remove, Deed::Run]][rng.usize(..3)];
    asking(deeds.iter().map(|deed| Request::new(name, 0, *deed)))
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
fn effect(rng: &mut Rng) -> Deed {
    Deed::Effect { way: Way::ALL[rng.usize(..3)], in_scope: rng.u8(..6) > 0 }
}
