//! The processes that one test has started, however far they have strayed.
//!
//! Each inherits a tag: a limit that binds only real-time processes, with a value of its own.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::Signal;
use nix::unistd::setsid;

use super::{PATIENCE, is_alive, signal};

/// Dropping it ends them all.
pub struct Family(u64);

impl Family {
    pub fn new() -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self(u64::from(std::process::id()) << 32 | COUNT.fetch_add(1, Ordering::Relaxed))
    }

    /// Makes `command` a member, out of reach of the terminal that runs the tests.
    #[expect(unsafe_code, reason = "std can set neither a child's limits nor its session")]
    pub fn adopt(&self, command: &mut Command) {
        let tag = self.0;
        let prepare = move || Ok(setsid().and(setrlimit(Resource::RLIMIT_RTTIME, tag, tag))?);
        // SAFETY: the closure makes two system calls, and allocates nothing.
        unsafe { command.pre_exec(prepare) };
    }

    pub fn members(&self) -> Vec<u32> {
        let tag = self.0.to_string();
        let tagged = |pid: &u32| {
            let limits = fs::read_to_string(format!("/proc/{pid}/limits")).unwrap_or_default();
            limits.split_whitespace().any(|word| word == tag) && is_alive(*pid)
        };
        let entries = fs::read_dir("/proc").unwrap().flatten();
        entries
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .filter(tagged)
            .collect()
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        let began = Instant::now();
        // A member may start another between the look and the signal.
        while let members @ [_, ..] = &self.members()[..]
            && began.elapsed() < PATIENCE
        {
            members.iter().for_each(|pid| signal(*pid, Signal::SIGKILL));
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}
