//! Time as it really passed, whatever the world's clock was made to say.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// How long the machine has been awake. Every process of a run reads the same.
pub fn awake() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().expect("that clock is never negative")
}

/// Something that is done to the world's clock.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shift {
    /// Someone sets the wall clock on by this many seconds, or back. No time passes.
    Step(i64),
    /// The machine sleeps for this many seconds.
    Suspend(u64),
    /// The machine starts anew, and nothing on it knows how long it was off.
    Reboot,
}

/// When a call began or ended.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RunMoment {
    /// The newest record that was known to be durable.
    pub seq: u64,
    pub awake: Duration,
    /// All the suspends so far.
    pub slept: Duration,
    pub reboots: u64,
}

impl RunMoment {
    pub fn time(self) -> Duration {
        self.awake + self.slept
    }
}
