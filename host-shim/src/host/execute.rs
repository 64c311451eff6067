//! Runs an approved command among the worker's processes, and streams what it writes.

use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{interval, sleep};

use super::link::Replier;
use crate::protocol::{Bytes, Executed, Reply, Stream};
use crate::sys::port::Port;
use crate::sys::process::to_pid;
use crate::sys::tree::ProcessTree;
use crate::sys::worker_command::WorkerCommand;

const CHUNK: usize = 64 * 1024;
/// The most that a pipe holds, so all that an ended command can have left in one.
const PIPE_CAPACITY: usize = 1 << 20;

/// Runs `command`. Each chunk of output takes a permit from `window`, and `unread` names outputs
/// to close. It fails only if the command has not run, and gives `None` if its end was not learned.
pub(super) async fn execute(
    mut command: WorkerCommand,
    timeout: Option<Duration>,
    tree: Arc<ProcessTree>,
    window: Arc<Semaphore>,
    mut unread: mpsc::Receiver<Stream>,
    replier: &Replier,
) -> io::Result<Option<Executed>> {
    let (stdout, out) = io::pipe()?;
    let (stderr, err) = io::pipe()?;
    command.command.stdin(Stdio::null()).stdout(out).stderr(err);
    let mut pipes = vec![
        (Stream::Stdout, <Port>::new(stdout.into())?),
        (Stream::Stderr, <Port>::new(stderr.into())?),
    ];
    let (pid, ended) = tree.spawn(command).await?;

    let end = async {
        let mut ended = std::pin::pin!(ended);
        tokio::select! {
            exit = &mut ended => exit.map(Executed::Ended),
            () = sleep(timeout.unwrap_or(Duration::MAX)) => {
                let _ = killpg(to_pid(pid), Signal::SIGKILL);
                ended.await;
                Some(Executed::TimedOut)
            }
        }
    };
    let mut buffer = vec![0; CHUNK];
    // Once the runtime is gone the window is closed, and output is dropped as it comes.
    let room = async || window.acquire().await.ok();
    let relay = async {
        loop {
            let permit = room().await;
            let (stream, length) = std::future::poll_fn(|cx| {
                while let Poll::Ready(Some(closed)) = unread.poll_recv(cx) {
                    pipes.retain(|(stream, _)| *stream != closed);
                }
                let mut nth = 0;
                while let Some((stream, pipe)) = pipes.get(nth) {
                    match pipe.poll_read(cx, &mut buffer) {
                        Poll::Ready(Ok(length @ 1..)) => return Poll::Ready((*stream, length)),
                        Poll::Ready(_) => drop(pipes.remove(nth)),
                        Poll::Pending => nth += 1,
                    }
                }
                Poll::Pending
            })
            .await;
            if let Some(permit) = permit {
                permit.forget();
            }
            replier.send(Reply::Output(stream, Bytes(buffer[..length].into())));
        }
    };
    let pulse = async {
        let mut seconds = interval(Duration::from_secs(1));
        loop {
            seconds.tick().await;
            replier.send(Reply::Working);
        }
    };
    let end = tokio::select! {
        end = end => end,
        never = relay => never,
        never = pulse => never,
    };
    // A process left in the background may hold the pipes for ever, so take only what is there.
    for (stream, pipe) in &pipes {
        let mut left = PIPE_CAPACITY;
        while let Ok(length @ 1..) = pipe.read_now(&mut buffer[..CHUNK.min(left)]) {
            replier.send(Reply::Output(*stream, Bytes(buffer[..length].into())));
            left -= length;
        }
    }
    Ok(end)
}
