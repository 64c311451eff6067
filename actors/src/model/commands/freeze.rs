//! Freezing and thawing. A freeze is a latch: it only takes authority away, and it stands until a
//! person lifts it.

use crate::model::records::{Body, Initiator, Lapse, Latch, Launch, Signal};
use crate::model::state::{SigningContext, Statement};
use crate::model::{Code, Command, Decision, Digest, Facts, Name, PeerId, Refusal, State};

/// A person freezes one worker, or the world.
#[derive(Debug)]
pub struct Freeze {
    /// The connection of the person who asks.
    pub peer: PeerId,
    /// The worker to freeze, or `None` for the whole world.
    pub worker: Option<Name>,
}

impl Command for Freeze {
    type Answer = ();

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<()>, Refusal> {
        let initiator = facts.person(self.peer)?;
        self.worker.iter().try_for_each(|worker| state.workers.listed(worker).map(drop))?;
        let stands = self
            .worker
            .as_ref()
            .map_or(state.authority.frozen, |worker| state.authority.is_frozen(worker));
        Decision::new(
            if stands { Vec::new() } else { latch(state, self.worker, initiator, None, None) },
            (),
        )
    }
}

/// The boundary freezes a run whose protected paths have changed. A latch that stands is set again,
/// so that the change is on record.
#[derive(Debug)]
pub(crate) struct FreezeForChange {
    pub run: Launch,
    pub changed_hash: Option<Digest>,
}

impl Command for FreezeForChange {
    type Answer = ();

    fn decide(self, state: &State, _: &dyn Facts) -> Result<Decision<()>, Refusal> {
        if state.workers.listed(&self.run.worker)?.launch.worker_ref != self.run.worker_ref {
            return Err(Code::WorkerGenerationStale.into());
        }
        let worker = Some(self.run.worker);
        Decision::new(latch(state, worker, Initiator::BOUNDARY, None, self.changed_hash), ())
    }
}

/// A sentinel freezes the world.
#[derive(Debug)]
pub struct Red(pub Signal);

impl Command for Red {
    /// Whether it froze anything, which a RED that was heard before does not.
    type Answer = bool;

    fn decide(self, state: &State, _: &dyn Facts) -> Result<Decision<bool>, Refusal> {
        let Some(initiator) = self.news(state)? else { return Decision::new([], false) };
        Decision::new(latch(state, None, initiator, Some(self.0), None), true)
    }
}

impl Red {
    /// Its sentinel as an initiator, unless it adds nothing.
    pub(in crate::model) fn news(&self, state: &State) -> Result<Option<Initiator>, Refusal> {
        let Signal { sentinel: name, epoch, signature } = &self.0;
        let sentinel = state.authority.sentinels.get(name);
        SigningContext::of(state, *epoch)?.check(
            name,
            sentinel.map(|sentinel| &sentinel.member),
            Statement::Red,
            signature,
        )?;
        if *epoch > state.authority.epoch {
            return Err(Refusal::new(
                Code::AuthorityEpochStale,
                format!("the authority epoch has not reached {epoch}"),
            ));
        } else if sentinel.is_some_and(|sentinel| *epoch < sentinel.since) {
            let message =
                format!("that RED was signed before {name} was enrolled, so sign another");
            return Err(Refusal::new(Code::AuthorityEpochStale, message));
        }
        // An older epoch still counts, so that no change of mode can race a RED away.
        let is_news = sentinel
            .is_some_and(|sentinel| sentinel.red.is_none() && *epoch >= sentinel.heard_until);
        Ok(is_news.then(|| Initiator::sentinel(name.clone())))
    }
}

/// A sentinel withdraws its RED. That thaws nothing.
#[derive(Debug)]
pub struct Green(pub Signal);

impl Command for Green {
    type Answer = ();

    fn decide(self, state: &State, _: &dyn Facts) -> Result<Decision<()>, Refusal> {
        self.check(state)?;
        Decision::new([Body::Green(self.0)], ())
    }
}

impl Green {
    pub(in crate::model) fn check(&self, state: &State) -> Result<(), Refusal> {
        let Signal { sentinel: name, epoch, signature } = &self.0;
        let sentinel = state.authority.sentinels.get(name);
        SigningContext::of(state, *epoch)?.check(
            name,
            sentinel.map(|sentinel| &sentinel.member),
            Statement::Green,
            signature,
        )?;
        if sentinel.and_then(|sentinel| sentinel.red) == Some(*epoch) {
            Ok(())
        } else {
            Err(Refusal::new(
                Code::AuthorityEpochStale,
                format!("that GREEN names no standing RED of {name}"),
            ))
        }
    }
}

/// A person thaws one worker, or everything.
#[derive(Debug)]
pub struct Thaw {
    /// The connection of the person who asks.
    pub peer: PeerId,
    /// The worker to thaw, or `None` for the world and every worker.
    pub worker: Option<Name>,
    /// The workers whose hosts hold them still.
    pub held: Vec<Name>,
}

impl Command for Thaw {
    /// The workers that it frees.
    type Answer = Vec<Name>;

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<Vec<Name>>, Refusal> {
        let initiator = facts.person(self.peer)?;
        let now = &state.authority;
        if let Some((name, _)) = now.sentinels.iter().find(|(_, sentinel)| sentinel.red.is_some()) {
            return Err(Refusal::new(
                Code::SentinelRed,
                format!("the sentinel {name} has not withdrawn its RED"),
            ));
        }
        let latched = match &self.worker {
            Some(_) if now.frozen => {
                return Err(Refusal::new(
                    Code::WorkerFrozen,
                    "the whole world is frozen, and thaws only as a whole",
                ));
            }
            Some(worker) => {
                now.frozen_workers.contains(worker)
                    || state.workers.listed(worker).map(|_| false)?
            }
            None => now.frozen || !now.frozen_workers.is_empty(),
        };
        // A freeze that could not be recorded has voided nothing yet, so it is recorded now.
        let unrecorded = self.held.iter().any(|held| !now.is_frozen(held));
        let mut records = if unrecorded {
            latch(state, self.worker.clone(), initiator.clone(), None, None)
        } else {
            Vec::new()
        };
        let listed = state.workers.all_listed().map(|worker| &worker.launch.worker);
        let freed = listed.filter(|name| {
            now.is_frozen(name) && self.worker.as_ref().is_none_or(|one| one == *name)
        });
        let freed = freed.cloned().chain(self.held).collect();
        let authority_epoch = now.epoch + 1 + u64::from(unrecorded);
        records.extend((latched || unrecorded).then_some(Body::Thawed(Latch {
            worker: self.worker,
            authority_epoch,
            initiator,
            red: None,
            changed_hash: None,
        })));
        Decision::new(records, freed)
    }
}

/// The latch, and a lapse for each request that it voids. The latch alone does the voiding, so it
/// comes first, and the lapses only tell each story how it ended.
fn latch(
    state: &State,
    worker: Option<Name>,
    initiator: Initiator,
    red: Option<Signal>,
    changed_hash: Option<Digest>,
) -> Vec<Body> {
    let voided = state
        .effects
        .waiting()
        .filter(|effect| worker.as_ref().is_none_or(|worker| *worker == effect.request.of.actor));
    let lapses: Vec<_> = voided.map(|effect| effect.lapse(Lapse::Voided)).collect();
    let latch = Body::Frozen(Latch {
        worker,
        authority_epoch: state.authority.epoch + 1,
        initiator,
        red,
        changed_hash,
    });
    [latch].into_iter().chain(lapses).collect()
}
