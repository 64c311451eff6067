//! Reaching a worker's host, and standing in for it while it does not answer.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::io;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use stepin::attach::Blocked;
use stepin::viewer::{StandIn, Viewer, ViewerAsk, ViewerOptions, Visit, host_version};
use stepin::{Bytes, Code, Refusal};
use stepin_host::sys::socket::nobody_listens;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::terminal::{OwnTerminal, Raw, window_size};

/// How long a host may be silent before the person is told.
const QUIET_TIME: Duration = Duration::from_secs(1);
/// How long a host gets to take a viewer.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long a daemon gets to have a host listen again, after its socket was removed.
const MENDING_TIME: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(20);
/// Keys that lie unread this long have the host asked whether it is there.
const UNREAD_TIME: Duration = Duration::from_millis(250);
/// The most keys that are held for a host that does not answer.
const MAX_HELD: usize = 64 * 1024;

pub struct HostSocket {
    socket: PathBuf,
    version: u32,
}

/// What the client knows of a host that has stopped answering.
#[derive(Default)]
pub struct Stall {
    pub is_on: watch::Sender<bool>,
    /// The keys that were read in the host's place, to be handed over once it answers.
    held: RefCell<Vec<u8>>,
    dropped: Cell<bool>,
}

impl Stall {
    pub fn has_lost_keys(&self) -> bool {
        self.dropped.get() || !self.held.borrow().is_empty()
    }
}

impl HostSocket {
    /// Waits until the host answers, and calls `is_slow` if that takes long enough to wonder.
    pub async fn reach(socket: PathBuf, is_slow: impl FnOnce()) -> Result<Self, Refusal> {
        let began = Instant::now();
        let answer = async {
            loop {
                match host_version(&socket).await {
                    Err(error) if nobody_listens(&error) && began.elapsed() < MENDING_TIME => {
                        sleep(RETRY_PAUSE).await;
                    }
                    answer => return answer,
                }
            }
        };
        let version = patiently(async {
            let mut answer = pin!(answer);
            if let Ok(answer) = timeout(QUIET_TIME, &mut answer).await {
                return answer;
            }
            is_slow();
            answer.await
        });
        Ok(Self { version: version.await?, socket })
    }

    /// Whether the host stops reading a terminal once a shell has taken that back. A host of
    /// version 1 does not, so it must not be given one.
    pub fn shares_terminal(&self) -> bool {
        self.version >= 2
    }

    /// Whether the host knows more keys than that which detaches, and can flash a line.
    pub fn takes_visits(&self) -> bool {
        self.version >= 2
    }

    pub async fn view(
        &self,
        (options, visit): (ViewerOptions, Option<Visit>),
        terminal: &OwnTerminal,
    ) -> Result<Viewer, Refusal> {
        let how = (options, visit.filter(|_| self.takes_visits()));
        patiently(Viewer::visit(&self.socket, how, terminal.keys(), terminal.output())).await
    }

    /// Reads the keys whenever the host does not, and ends if the detach key is among them.
    pub async fn stand_in(
        &self,
        viewer: &Viewer,
        raw: &Raw,
        detach_key: Option<u8>,
        stall: &Stall,
    ) {
        while await_unread(raw.keys()).await.is_ok() {
            // Any answer will do, an error too: only silence shows a stall.
            let mut answer = pin!(host_version(&self.socket));
            if timeout(QUIET_TIME - UNREAD_TIME, &mut answer).await.is_ok() {
                continue;
            }
            stall.is_on.send_replace(true);
            let notice = Blocked::HostIsSilent.notice();
            raw.write(&StandIn::notice(&notice, window_size().unwrap_or_default()));
            tokio::select! {
                biased;
                _ = answer => {}
                _ = hold_keys(raw.keys(), detach_key, stall) => return,
            }
            stall.is_on.send_replace(false);
            let held = stall.held.take();
            match raw.relay_now(&held) {
                Some(Ok(())) => {}
                Some(Err(_)) => stall.dropped.set(true),
                None => viewer.ask(ViewerAsk::Keys(Bytes(held))).await,
            }
        }
        pending::<()>().await;
    }
}

async fn patiently<T>(answer: impl Future<Output = io::Result<T>>) -> Result<T, Refusal> {
    let silent = |_| Err(io::Error::other("the host does not answer"));
    let answer = timeout(PATIENCE, answer).await.unwrap_or_else(silent);
    answer.map_err(|error| Refusal::from(Code::TerminalNotAttached).with_detail(error))
}

/// Waits until keys have come, and some are still there a while later.
async fn await_unread(keys: BorrowedFd<'_>) -> io::Result<()> {
    loop {
        // It is watched anew each time, so that the keys which come during the sleep wake nobody.
        Receiver::from_owned_fd_unchecked(keys.try_clone_to_owned()?)?.readable().await?;
        sleep(UNREAD_TIME).await;
        if poll(&mut [PollFd::new(keys, PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1) {
            return Ok(());
        }
    }
}

/// Ends at the detach key, or when the terminal hangs up.
async fn hold_keys(keys: BorrowedFd<'_>, detach_key: Option<u8>, stall: &Stall) -> io::Result<()> {
    let mut keys = Receiver::from_owned_fd_unchecked(keys.try_clone_to_owned()?)?;
    let (mut stand_in, mut buffer) = (StandIn::new(detach_key), [0; 4096]);
    while let length @ 1.. = keys.read(&mut buffer).await?
        && !stand_in.detaches(&buffer[..length])
    {
        let mut held = stall.held.borrow_mut();
        match held.len() {
            ..MAX_HELD => held.extend(&buffer[..length]),
            _ => stall.dropped.set(true),
        }
    }
    Ok(())
}
