//! What the kernel says of a process.

use std::fs;

pub fn is_alive(pid: u32) -> bool {
    state(pid).is_some_and(|state| state != 'Z')
}

/// Whether a worker's program, which must exist, stands still.
#[track_caller]
pub fn is_stopped(pid: Option<u32>) -> bool {
    pid.and_then(state).expect("the program exists") == 'T'
}

fn state(pid: u32) -> Option<char> {
    fs::read_to_string(format!("/proc/{pid}/stat")).ok()?.rsplit_once(") ")?.1.chars().next()
}
