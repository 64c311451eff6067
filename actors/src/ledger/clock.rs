//! The one place where a world reads the time.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use nix::time::ClockId;

use crate::model::records::Boot;
use crate::model::time::Reading;
use crate::model::{BootId, Digest};

/// A reading that took longer than this was interrupted, and its two clocks may disagree.
const AT_ONCE: Duration = Duration::from_millis(5);

static BOOT_ID: LazyLock<BootId> = LazyLock::new(|| {
    // Where the kernel does not say, a new start of the machine looks like a clock set forward.
    let id = std::fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    BootId::mint(Digest::of(&id).prefix())
});

/// A source of the time.
pub trait Clock: Send + Sync + 'static {
    /// What it says now.
    fn read(&self) -> Reading;
}

/// The machine's wall clock, held against its time since boot, which nobody can set and which goes
/// on while the machine sleeps.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn read(&self) -> Reading {
        loop {
            let (before, now) = (uptime(), Timestamp::now());
            if uptime().saturating_sub(before) < AT_ONCE {
                let at = now.checked_sub(before).unwrap_or(Timestamp::MIN);
                return Reading { now, boot: Boot { id: BOOT_ID.clone(), at } };
            }
        }
    }
}

/// The time since the machine started, its sleep included.
pub fn uptime() -> Duration {
    ClockId::CLOCK_BOOTTIME.now().expect("Linux has this clock").into()
}
