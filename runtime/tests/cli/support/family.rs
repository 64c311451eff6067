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
use nix::unistd::{Pid, setsid};

use super::{PATIENCE, until};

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

/// Signals a process, unless it has ended.
pub fn signal(pid: u32, signal: Signal) {
    let _ = nix::sys::signal::kill(Pid::from_raw(pid as i32), signal);
}

/// Whether any thread of the process is left, so that it may still hold descriptors.
pub fn is_alive(pid: u32) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/status"));
    status.is_ok_and(|status| !(status.contains("State:\tZ") && status.contains("Threads:\t1\n")))
}

/// Kills a process, and waits until it is gone.
#[track_caller]
pub fn kill(pid: u32) {
    signal(pid, Signal::SIGKILL);
    until("the killed process is gone", || !is_alive(pid));
}

#[track_caller]
pub fn pid(member: &serde_json::Value) -> u32 {
    member.as_u64().unwrap() as u32
}

/// A number from the `status` file of a process's or a thread's directory.
pub fn status_figure(directory: impl AsRef<std::path::Path>, name: &str) -> Option<u64> {
    let status = fs::read_to_string(directory.as_ref().join("status")).ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    value.split_whitespace().next()?.parse().ok()
}
