//! Faults in the time.

use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use parking_lot::Mutex;
use stepin_actors::ledger::{self, SystemClock};
use stepin_actors::model::time::Reading;

use crate::BootId;

/// The machine's clock, which a test can set or put to sleep for one world. Clones share that.
#[derive(Clone, Default)]
pub struct Clock(Arc<Mutex<Drift>>);

#[derive(Default)]
struct Drift {
    wall: SignedDuration,
    boot: SignedDuration,
    reboots: u64,
}

impl Clock {
    /// A clock that is right so far.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the wall clock forward, or back.
    pub fn step(&self, by: SignedDuration) {
        let mut drift = self.0.lock();
        (drift.wall, drift.boot) = (drift.wall + by, drift.boot + by);
    }

    /// Lets this much time pass at once, with no timer noticing, as when the machine sleeps.
    pub fn suspend(&self, asleep: Duration) {
        self.0.lock().wall += SignedDuration::try_from(asleep).unwrap_or(SignedDuration::MAX);
    }

    /// Makes it the clock of a machine that has been started anew.
    pub fn reboot(&self) {
        self.0.lock().reboots += 1;
    }
}

impl ledger::Clock for Clock {
    fn read(&self) -> Reading {
        let (drift, mut reading) = (self.0.lock(), SystemClock.read());
        reading.now += drift.wall;
        reading.boot.at += drift.boot;
        if drift.reboots > 0 {
            reading.boot.id = BootId::mint(drift.reboots);
        }
        reading
    }
}
