//! What really reached each terminal, by the word of the program inside it.
//!
//! A witness reports over a socket of its own, past the runtime and the host. It ends when that
//! closes, so none outlives the harness.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use rustix::termios::{Winsize, tcgetwinsize, tcsetwinsize};
use serde::{Deserialize, Serialize};
use stepin::Run;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use crate::patience::within;

const FIRST_SIZE: Winsize = Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };

/// What a witness is asked to do. It reports all that it has seen, and then confirms.
#[derive(Clone, Copy)]
pub enum Order {
    Look,
    /// Goes back to the first size. The kernel ignores a resize to the current one, so only this
    /// lets a repeated SHAPE show.
    Shrink,
}

#[derive(Serialize, Deserialize)]
enum Report {
    Hello(String, u32),
    Size(u64, u64),
    Line(String),
    Term,
    Done,
}

/// All that one witness reported. Sizes that follow each other closely may be seen as the last.
#[derive(Clone, Debug, Default)]
pub struct Testimony {
    /// That of the connection that ran it.
    pub label: String,
    pub pid: u32,
    pub sizes: Vec<(u64, u64)>,
    pub lines: Vec<String>,
    pub terms: usize,
    pub gone: bool,
}

/// The witness program.
pub fn testify(socket: &Path, label: String) -> Result<()> {
    let signals = SigSet::from_iter([Signal::SIGWINCH, Signal::SIGTERM]);
    signals.thread_block()?;
    let signals = SignalFd::with_flags(&signals, SfdFlags::SFD_NONBLOCK)?;
    let (harness, terminal) = (net::UnixStream::connect(socket)?, io::stdin());
    let report = |report: Report| -> Result<()> {
        Ok((&harness).write_all(format!("{}\n", serde_json::to_string(&report)?).as_bytes())?)
    };
    let readable = |fds: &[BorrowedFd], timeout: PollTimeout| {
        let mut fds: Vec<_> = fds.iter().map(|fd| PollFd::new(*fd, PollFlags::POLLIN)).collect();
        poll(&mut fds, timeout).is_ok_and(|ready| ready > 0)
    };
    report(Report::Hello(label, std::process::id()))?;
    let mut size = FIRST_SIZE;
    loop {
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
            report(Report::Size(size.ws_row.into(), size.ws_col.into()))?;
        }
        while readable(&[terminal.as_fd()], PollTimeout::ZERO) {
            let length @ 1.. = nix::unistd::read(&terminal, &mut buffer)? else { return Ok(()) };
            report(Report::Line(String::from_utf8_lossy(&buffer[..length]).trim_end().into()))?;
        }
        if terms > 0 {
            return (0..terms).try_for_each(|_| report(Report::Term));
        } else if ordered {
            if order[0] == Order::Shrink as u8 {
                size = FIRST_SIZE;
                tcsetwinsize(&terminal, size)?;
            }
            report(Report::Done)?;
        }
        readable(&[terminal.as_fd(), signals.as_fd(), harness.as_fd()], PollTimeout::NONE);
    }
}

/// The command that runs a witness, which reports to `socket`.
pub fn command(socket: &Path, label: &str) -> Run {
    let program = std::env::current_exe().expect("a program has a path");
    Run::new([program.into_os_string(), "witness".into(), socket.into(), label.into()])
}

struct Stand {
    testimony: Testimony,
    orders: mpsc::UnboundedSender<Order>,
    outstanding: usize,
}

type Stands = Arc<watch::Sender<Vec<Stand>>>;

/// Hears witnesses. Dropping it ends them.
pub struct Witnesses {
    pub socket: PathBuf,
    stands: Stands,
    _listener: JoinSet<()>,
}

impl Witnesses {
    pub fn listen(socket: PathBuf) -> Result<Self> {
        let (listener, stands) = (UnixListener::bind(&socket)?, Stands::default());
        let (mut _listener, shared) = (JoinSet::new(), stands.clone());
        _listener.spawn(async move {
            let mut hearings = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                hearings.spawn(hear(stream, shared.clone()));
            }
        });
        Ok(Self { socket, stands, _listener })
    }

    pub fn testimonies(&self) -> Vec<Testimony> {
        self.stands.borrow().iter().map(|stand| stand.testimony.clone()).collect()
    }

    /// Gives every witness an order, and waits until each has confirmed it or gone.
    pub async fn order(&self, order: Order) -> Result<()> {
        self.stands.send_modify(|stands| {
            for stand in stands {
                stand.outstanding += usize::from(stand.orders.send(order).is_ok());
            }
        });
        let is_done = |stand: &Stand| stand.outstanding == 0 || stand.testimony.gone;
        let mut stands = self.stands.subscribe();
        within("the witnesses", stands.wait_for(|all| all.iter().all(is_done))).await??;
        Ok(())
    }
}

async fn hear(stream: UnixStream, stands: Stands) {
    let ((reader, mut writer), (orders, mut queued)) =
        (stream.into_split(), mpsc::unbounded_channel());
    let (mut lines, mut nth) = (BufReader::new(reader).lines(), 0);
    stands.send_modify(|stands| {
        nth = stands.len();
        stands.push(Stand { testimony: Testimony::default(), orders, outstanding: 0 });
    });
    loop {
        let line = tokio::select! {
            line = lines.next_line() => line,
            Some(order) = queued.recv() => {
                let _ = writer.write_u8(order as u8).await;
                continue;
            }
        };
        let Ok(Some(line)) = line else { break };
        stands.send_modify(|stands| {
            let Stand { testimony, outstanding, .. } = &mut stands[nth];
            match serde_json::from_str(&line).expect("a witness writes whole reports") {
                Report::Hello(label, pid) => (testimony.label, testimony.pid) = (label, pid),
                Report::Size(rows, cols) => testimony.sizes.push((rows, cols)),
                Report::Line(line) => testimony.lines.push(line),
                Report::Term => testimony.terms += 1,
                Report::Done => *outstanding -= 1,
            }
        });
    }
    stands.send_modify(|stands| {
        stands[nth].testimony.gone = true;
    });
}
