//! Takes worlds through every kill, with a change beside each and a rest after it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use futures_util::{StreamExt, stream};

use super::changes::Change;
use super::duties::Duty;
use super::kills::Kill;
use super::watched::Watched;
use crate::caller::AGENTS;
use crate::checkers::Violation;
use crate::tally::Tally;

const WORKERS: [&str; 3] = [AGENTS[0], AGENTS[1], AGENTS[2]];
/// How many changes may pass before one has brought about what is wanted.
const TRIES: usize = 300;
const AT_ONCE: usize = 3;

/// Each world has the seed after the last one's, and can be run alone by that.
pub async fn run(worlds: usize, time: Duration, seed: u64) -> Tally {
    let (mut tally, began) = (Tally::default(), Instant::now());
    let seeds = (0..worlds as u64).take_while(|nth| *nth == 0 || began.elapsed() < time);
    let mut results = stream::iter(seeds.map(|nth| seed.wrapping_add(nth)))
        .map(|seed| async move {
            let mut counts = Tally::default();
            (seed, play(seed, &mut counts).await, counts)
        })
        .buffer_unordered(AT_ONCE);
    while let Some((seed, found, counts)) = results.next().await {
        tally.judge(&format!("the world of seed {seed}"), found);
        counts.counts.into_iter().for_each(|(name, count)| tally.add(name, count));
        tally.add("worlds", 1);
    }
    tally
}

async fn play(seed: u64, tally: &mut Tally) -> Result<Vec<Violation>> {
    let mut rounds = Rounds { world: Watched::start().await?, rng: Rng::with_seed(seed), tally };
    if let Err(error) = rounds.play(seed).await {
        return Ok([vec![Violation::of_run(&error)], rounds.world.violations].concat());
    }
    if let Some((name, _)) = rounds.tally.counts.iter().find(|(_, count)| **count == 0) {
        bail!("it had no {name}");
    }
    Ok(rounds.world.rig.judge().await?.1)
}

struct Rounds<'a> {
    world: Watched,
    rng: Rng,
    /// Each of its counts must end above zero.
    tally: &'a mut Tally,
}

impl Rounds<'_> {
    async fn play(&mut self, seed: u64) -> Result<()> {
        let deck = Kill::deck(seed, &mut self.rng);
        let names = deck.iter().flat_map(|kill| kill.counted_as());
        for name in names.chain(Change::ALL.map(made)).chain(Duty::ALL.map(done)) {
            self.tally.add(name, 0);
        }
        for worker in WORKERS {
            self.change(worker, Change::Run).await?;
        }
        for kill in deck {
            self.round(kill).await.with_context(|| format!("{:?}", kill.counted_as()))?;
        }
        for _ in 0..TRIES {
            if Change::ALL.iter().all(|change| self.tally.count(&made(*change)) > 0) {
                break;
            }
            let (worker, change) = self.choose();
            self.change(worker, change).await?;
        }
        // The late subscribers must find a request that is still pending.
        let worker = self.worker_for(Change::Ask).await?;
        self.change(worker, Change::Ask).await?;
        self.world.wake_the_late(worker).await?;
        self.world.dismiss(self.tally);
        Ok(())
    }

    async fn round(&mut self, kill: Kill) -> Result<()> {
        for _ in 0..TRIES {
            let (worker, change) = match kill {
                Kill::Syncing(change) => (self.worker_for(change).await?, change),
                _ => self.choose(),
            };
            let truth = &self.world.truth;
            let listed = truth.run_of(worker).or(truth.listed().next());
            let listed = listed.context("no worker is listed")?.worker.clone();
            let story = || format!("during {change:?} of {worker}");
            if !self.strike(kill, &listed, (worker, change)).await.with_context(story)? {
                continue;
            }
            self.world.truth.brackets_killed += u64::from(kill.ends_a_bracket());
            self.world.rest().await.with_context(story)?;
            kill.counted_as().into_iter().for_each(|name| self.tally.add(name, 1));
            self.tally.add("kills", 1);
            if matches!(kill, Kill::Syncing(Change::Run)) {
                // A run that never began has taken nothing from the agent before it.
                let is_made = self.change(worker, Change::Restart).await?;
                ensure!(is_made, "{worker} is listed as ended, and cannot be restarted");
            }
            if let Some(duty) = kill.victim(&listed).as_ref().and_then(Duty::of)
                // Once is enough, since a keeper may pause for a second first.
                && self.tally.count(&done(duty)) == 0
            {
                let worker = self.worker_for(duty.needs()).await?;
                duty.demand(&mut self.world, worker).await.context(done(duty))?;
                self.tally.add(done(duty), 1);
            }
            return Ok(());
        }
        bail!("no change reached its point")
    }

    /// Makes a change under `kill`, and says whether that struck.
    async fn strike(
        &mut self,
        kill: Kill,
        listed: &str,
        (worker, change): (&str, Change),
    ) -> Result<bool> {
        let Watched { rig, truth, .. } = &mut self.world;
        let for_the_kill = self.rng.fork();
        let making = change.make(worker, rig, truth, &mut self.rng);
        let (is_made, struck) = kill.strike(rig, listed, for_the_kill, making).await?;
        self.tally.add(made(change), is_made.into());
        self.world.agree().await?;
        Ok(struck.conclude())
    }

    /// Makes a change with no kill, and says whether no call was refused.
    async fn change(&mut self, worker: &str, change: Change) -> Result<bool> {
        let Watched { rig, truth, .. } = &mut self.world;
        let is_made = change.make(worker, rig, truth, &mut self.rng).await?;
        self.tally.add(made(change), is_made.into());
        self.world.agree().await.with_context(|| format!("after {change:?} of {worker}"))?;
        Ok(is_made)
    }

    /// Prefers a change that this world has not had yet.
    fn choose(&mut self) -> (&'static str, Change) {
        let worker = WORKERS[self.rng.usize(..WORKERS.len())];
        let open = Change::open_to(worker, &self.world.truth);
        let is_new = |change: &Change| self.tally.count(&made(*change)) == 0;
        let new = self.rng.choice(open.iter().copied().filter(is_new).collect::<Vec<_>>());
        (worker, new.unwrap_or_else(|| open[self.rng.usize(..open.len())]))
    }

    /// Makes changes until some listed worker is open to `wanted`.
    async fn worker_for(&mut self, wanted: Change) -> Result<&'static str> {
        for _ in 0..TRIES {
            let truth = &self.world.truth;
            let is_open = |it: &&str| {
                truth.run_of(it).is_some() && Change::open_to(it, truth).contains(&wanted)
            };
            if let Some(worker) = WORKERS.into_iter().find(is_open) {
                return Ok(worker);
            }
            let (worker, change) = self.choose();
            self.change(worker, change).await?;
        }
        bail!("no worker became open to {wanted:?}")
    }
}

fn made(change: Change) -> String {
    format!("made_{change:?}")
}

fn done(duty: Duty) -> String {
    format!("duties_{duty:?}")
}
