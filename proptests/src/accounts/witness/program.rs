//! The witness itself, which runs inside a worker's terminal.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;

use anyhow::Result;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use rustix::termios::{Winsize, tcgetwinsize, tcsetwinsize};
use stepin::Run;

use super::{TICK, WitnessMessage, WitnessOrder};
use crate::accounts::time::awake;

const FIRST_SIZE: Winsize = Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };

/// The command that runs a witness, which reports to `socket`.
pub fn command(socket: &Path, label: &str) -> Run {
    let program = std::env::current_exe().expect("a program has a path");
    Run::new([program.into_os_string(), "witness".into(), socket.into(), label.into()])
}

/// Reports to `socket` until that closes, the terminal does, or SIGTERM comes.
pub fn testify(socket: &Path, label: String) -> Result<()> {
    let signals = SigSet::from_iter([Signal::SIGWINCH, Signal::SIGTERM]);
    signals.thread_block()?;
    let signals = SignalFd::with_flags(&signals, SfdFlags::SFD_NONBLOCK)?;
    let harness = UnixStream::connect(socket)?;
    let terminal = io::stdin();
    let report = |report: WitnessMessage| -> Result<()> {
        Ok((&harness).write_all(format!("{}\n", serde_json::to_string(&report)?).as_bytes())?)
    };
    let readable = |fds: &[BorrowedFd], timeout: PollTimeout| {
        let mut fds: Vec<_> = fds.iter().map(|fd| PollFd::new(*fd, PollFlags::POLLIN)).collect();
        poll(&mut fds, timeout).is_ok_and(|ready| ready > 0)
    };
    let (mut size, mut stirred) = (FIRST_SIZE, awake());
    report(WitnessMessage::Hello(label, std::process::id(), stirred))?;
    loop {
        if awake() >= stirred + TICK {
            stirred = awake();
            report(WitnessMessage::Stirred(stirred))?;
        }
        // Orders and signals are taken first, so that the look below covers all that came before.
        let (mut order, mut terms, mut buffer) = ([0], 0, [0; 4096]);
        let ordered = readable(&[harness.as_fd()], PollTimeout::ZERO);
        if ordered {
            (&harness).read_exact(&mut order)?;
        }
        while let Some(signal) = signals.read_signal()? {
            terms += usize::from(signal.ssi_signo == Signal::SIGTERM as u32);
        }
        let before = std::mem::replace(&mut size, tcgetwinsize(&terminal)?);
        if (before.ws_row, before.ws_col) != (size.ws_row, size.ws_col) {
            report(WitnessMessage::Size(size.ws_row.into(), size.ws_col.into()))?;
        }
        while readable(&[terminal.as_fd()], PollTimeout::ZERO) {
            let length @ 1.. = nix::unistd::read(&terminal, &mut buffer)? else { return Ok(()) };
            report(WitnessMessage::Line(
                String::from_utf8_lossy(&buffer[..length]).trim_end().into(),
            ))?;
        }
        if terms > 0 {
            return (0..terms).try_for_each(|_| report(WitnessMessage::Term));
        } else if ordered {
            if order[0] == WitnessOrder::Shrink as u8 {
                size = FIRST_SIZE;
                tcsetwinsize(&terminal, size)?;
            }
            report(WitnessMessage::Done)?;
        }
        readable(&[terminal.as_fd(), signals.as_fd(), harness.as_fd()], TICK.try_into()?);
    }
}
