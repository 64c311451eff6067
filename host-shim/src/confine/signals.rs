//! Keeps signals within a worker, where Landlock is too old to.

use std::fs;
use std::io;

use nix::errno::Errno;

use crate::sys::notification::{Answer, member};
use crate::sys::tree::ProcessTree;

/// Decides a signal to `target`, which is a process, a thread, or a group's number below zero.
pub(super) fn allow(target: i32, tree: &ProcessTree) -> io::Result<Answer> {
    let pid = match target {
        // The caller's own group lies within one of the worker's sessions.
        0 => return Ok(Answer::Proceed),
        -1 => return Err(Errno::EPERM.into()),
        1.. => target,
        _ => tree.member_of(target.saturating_neg()).ok_or(Errno::ESRCH)?,
    };
    // A command that runs outside is in the tree too, but under no filter of ours.
    let is_confined =
        filters(pid).ok_or(Errno::ESRCH)? > filters("thread-self").ok_or(Errno::EPERM)?;
    if is_confined && tree.holds(pid) { Ok(Answer::Proceed) } else { Err(Errno::EPERM.into()) }
}

fn filters(process: impl std::fmt::Display) -> Option<u32> {
    member(&fs::read_to_string(format!("/proc/{process}/status")).ok()?, "Seccomp_filters")?
        .parse()
        .ok()
}
