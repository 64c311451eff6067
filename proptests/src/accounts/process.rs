//! A worker's program as the kernel has it. Nothing here passes through the runtime or a host.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

use nix::fcntl::OFlag;
use rustix::termios::tcgetwinsize;
use stepin::WorkerState;

pub fn state(pid: u32) -> WorkerState {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    match stat.rsplit_once(") ").and_then(|(_, rest)| rest.chars().next()) {
        None | Some('Z' | 'X') => WorkerState::Exited,
        Some('T') => WorkerState::Frozen,
        Some(_) => WorkerState::Running,
    }
}

/// The rows and columns that it sees. Unlike its witness, this can tell while it is frozen.
pub fn size(pid: u32) -> Option<(u32, u32)> {
    let size = tcgetwinsize(terminal(pid).ok()?).ok()?;
    Some((size.ws_row.into(), size.ws_col.into()))
}

/// Prints to its terminal what it would to set a title.
pub fn set_title(pid: u32, title: &str) -> io::Result<()> {
    terminal(pid)?.write_all(format!("\x1b]2;{title}\x07").as_bytes())
}

fn terminal(pid: u32) -> io::Result<File> {
    let path = format!("/proc/{pid}/fd/1");
    File::options().write(true).custom_flags(OFlag::O_NOCTTY.bits()).open(path)
}
