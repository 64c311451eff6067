//! Looking at a process, and signalling it.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::sys::signal::{SigSet, Signal};
use nix::unistd::Pid;

use super::until;

/// Signals a process, unless it has ended.
pub fn signal(pid: u32, signal: Signal) {
    let _ = nix::sys::signal::kill(Pid::from_raw(pid as i32), signal);
}

/// Has a command start with this signal blocked.
#[expect(unsafe_code, reason = "std cannot set a child's signal mask")]
pub fn block(mut command: Command, signal: Signal) -> Command {
    let blocked = SigSet::from(signal);
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { command.pre_exec(move || Ok(blocked.thread_block()?)) };
    command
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

/// The pid in a member of what `--json` printed.
#[track_caller]
pub fn pid(member: &serde_json::Value) -> u32 {
    member.as_u64().unwrap() as u32
}

/// A number from the `status` file of a process's or a thread's directory.
pub fn status_figure(directory: impl AsRef<Path>, name: &str) -> Option<u64> {
    let status = fs::read_to_string(directory.as_ref().join("status")).ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    value.split_whitespace().next()?.parse().ok()
}

/// The letter that `ps` shows for a process, such as `T` for one that is stopped.
pub fn state(pid: u32) -> Option<char> {
    fs::read_to_string(format!("/proc/{pid}/stat")).ok()?.rsplit_once(") ")?.1.chars().next()
}
