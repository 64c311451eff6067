//! Whether a viewer's terminal is still its client's.
//!
//! The kernel keeps a stopped or background job from reading its terminal. It does not keep the
//! host, which is in another session, from taking what is typed at the job's shell.

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::sys::stat::{fstat, makedev};

use super::proc::StatFile;

/// The device that stands for the controlling terminal of whoever opened it.
const OWN_TERMINAL: u64 = makedev(5, 0);

pub(crate) struct Foreground {
    client: StatFile,
    device: u64,
    last_held: Option<Instant>,
}

impl Foreground {
    pub fn new(client: u32, terminal: impl AsFd) -> io::Result<Self> {
        let (client, device) = (StatFile::open(client as i32)?, fstat(terminal)?.st_rdev);
        Ok(Self { client, device, last_held: None })
    }

    /// Whether the client runs, and its shell has not taken the terminal back.
    pub fn is_held(&mut self) -> bool {
        let is_held = self.client.read().is_ok_and(|client| {
            let is_its_own = client.tty_nr != 0
                && [OWN_TERMINAL, (client.tty_nr as u32).into()].contains(&self.device);
            let has_ended = client.state == 'Z' && client.num_threads <= 1;
            client.state != 'T' && !has_ended && (!is_its_own || client.tpgid == client.pgrp)
        });
        self.last_held = is_held.then(Instant::now);
        is_held
    }

    /// [`Self::is_held`], or as it was at most `age` ago.
    pub fn was_held_within(&mut self, age: Duration) -> bool {
        self.last_held.is_some_and(|held| held.elapsed() < age) || self.is_held()
    }
}
