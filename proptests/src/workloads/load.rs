//! Random callers, for the workloads that kill a world under them.

use std::path::Path;

use fastrand::Rng;
use stepin::{WorkerState, World};

use crate::accounts::diary::{Deed, Diary, History, Request};
use crate::caller::Caller;

const WORKERS: [&str; 3] = ["ada", "bo", "cy"];

/// The latest requests that had an id, which a caller who lost the reply would make again.
pub fn worth_repeating(history: &History) -> Vec<Request> {
    let requests = history.calls.values().rev().map(|call| &call.request);
    requests.filter(|request| request.id.is_some()).take(8).cloned().collect()
}

pub struct Load<'a> {
    pub world: &'a World,
    pub diary: &'a Diary,
    pub witnesses: &'a Path,
    /// Made first, each by several callers at once.
    pub repeats: &'a [Request],
    /// One act in this many is a STOP.
    pub stops: u32,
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
        repeats.truncate(3);
        for _ in (0..).take_while(|count| goes_on(*count)) {
            let request = match repeats.pop() {
                Some(request) => request,
                None => self.choose(&mut rng).await,
            };
            repeats.extend((request.id.is_some() && rng.u8(..8) == 0).then(|| request.clone()));
            if caller.spent {
                caller = connect();
            }
            caller.ask(request).await;
        }
    }

    async fn choose(&self, rng: &mut Rng) -> Request {
        let (name, number) = (WORKERS[rng.usize(..WORKERS.len())], self.diary.number());
        let worker = self.world.reader().worker(name).await.ok();
        let Some(worker) = worker.filter(|worker| worker.state == WorkerState::Running) else {
            return Request::new(name, 0, Deed::Run);
        };
        let deed = match rng.bool() {
            _ if rng.u32(..self.stops) == 0 => Deed::Stop,
            true => Deed::shape(number),
            false => Deed::Drive,
        };
        let request = Request::new(name, worker.generation, deed);
        if rng.u8(..4) == 0 { request.with_id(format!("id-{number}")) } else { request }
    }
}
