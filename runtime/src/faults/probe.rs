//! Faults in the actors.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use stepin_actors::otp::Census;
use stepin_actors::participants::{self, Killed, Point};

use super::trap::{Armed, Trap, Traps};
use crate::Participant;

/// Stalls or kills actors when one of them reaches a [`Point`]. Clones share their traps.
#[derive(Clone, Default)]
pub struct Probe(Arc<Traps<Point, Action>>);

#[derive(Clone)]
pub enum Action {
    Stall,
    Die,
    Kill(Participant),
}

impl Probe {
    /// A probe with nothing armed.
    pub fn new() -> Self {
        Self::default()
    }

    /// Begins a trap at `point`.
    pub fn on(&self, point: Point) -> Trap<'_, Point, Action> {
        self.0.on(point)
    }
}

impl Trap<'_, Point, Action> {
    /// Holds the actor that gets there, until released.
    pub fn stall(self) -> Armed {
        self.arm(Action::Stall)
    }

    /// Makes the actor that gets there die.
    pub fn die(self) -> Armed {
        self.arm(Action::Die)
    }

    /// Kills `participant`. The actor that got there goes on once that is dead.
    pub fn kill(self, participant: Participant) -> Armed {
        self.arm(Action::Kill(participant))
    }
}

impl participants::Probe for Probe {
    fn reached(
        &self,
        point: Point,
        census: &Arc<Census>,
    ) -> BoxFuture<'static, Result<(), Killed>> {
        let sprung = self.0.spring(|site| *site == point);
        let census = census.clone();
        Box::pin(async move {
            match sprung {
                Some((Action::Stall, spring)) => spring.hold().await,
                Some((Action::Die, _)) => return Err(Killed),
                Some((Action::Kill(participant), _)) => drop(census.kill(&participant).await),
                None => {}
            }
            Ok(())
        })
    }
}
