//! A host's life: it awaits its program, serves until it is closed, and cleans up.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::connection::{self, HELLO_TIME};
use super::listener::{Arrival, HostListener};
use super::requests::Host;
use crate::protocol::{Exit, Hello, Reach, Reply, Welcome, frame};
use crate::sys::identity::Mark;

/// The clock runs only while something is being timed, so an idle host never wakes.
const TICK: Duration = Duration::from_millis(25);
/// How long the connections get to write their last messages.
const FLUSH_TIME: Duration = Duration::from_secs(2);
const MAX_CONNECTIONS: usize = 256;

/// Awaits a program at `listener`, and hosts it until a runtime closes the host or `end` fires.
pub(super) async fn run(
    mut listener: HostListener,
    mark: Mark,
    reach: Reach,
    end: CancellationToken,
) -> io::Result<()> {
    let order = async {
        loop {
            if let Arrival::Socket(mut stream) = listener.next().await? {
                match connection::greet(&mut stream, mark).await {
                    Some(Hello::Start(start)) => return io::Result::Ok((stream, start)),
                    Some(Hello::Runtime) => {}
                    _ => continue,
                }
            }
            // A runtime attaches only after it has sent the program, so this one's predecessor
            // died before that, and no program will come.
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
    };
    let Some(order) = end.run_until_cancelled(timeout(HELLO_TIME, order)).await else {
        return Ok(());
    };
    let (mut stream, start) = order??;
    match Host::start(*start, mark, reach).await {
        Ok((host, ended)) => {
            // The program runs whether or not the runtime lives to hear it.
            let _ = frame::write(&mut stream, &Welcome::Started).await;
            drop(stream);
            serve(host, listener, mark, ended, end).await
        }
        Err(error) => frame::write(&mut stream, &Welcome::NotStarted(error.to_string())).await,
    }
}

async fn serve(
    mut host: Host,
    mut listener: HostListener,
    mark: Mark,
    ended: impl Future<Output = Option<Exit>>,
    end: CancellationToken,
) -> io::Result<()> {
    let (to_host, mut inbox) = mpsc::channel(16);
    let (mut connections, mut count) = (JoinSet::new(), 0);
    let (mut ended, mut end) = (pin!(ended), pin!(end.cancelled()));
    let gate = host.boundary.gate.clone();
    let mut wants_more = pin!(gate.wants_more());
    let [mut clock, mut slow_clock] = [TICK, 40 * TICK].map(|period| {
        let mut clock = interval(period);
        clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
        clock
    });
    host.processes.keep_reaping_orphans()?;
    while host.closing.is_none() {
        let (needs_clock, may_end) = (host.needs_clock(), host.relay.may_end());
        let (is_enclosed, has_stragglers) = (host.boundary.is_enclosed(), host.has_stragglers());
        tokio::select! {
            biased;
            () = &mut end => break,
            Some((number, message)) = inbox.recv() => {
                host.on_message(number, message, &mut listener).await;
            }
            arrival = listener.next() => match arrival {
                Ok(arrival) if connections.len() < MAX_CONNECTIONS => {
                    count += 1;
                    connections.spawn(connection::serve(arrival, count, mark, to_host.clone()));
                }
                Ok(_) => {}
                // Out of descriptors: the connection stays queued, so do not spin on it.
                Err(_) => sleep(TICK).await,
            },
            exit = &mut ended, if host.ended.is_none() && (may_end || is_enclosed) => {
                host.on_exit(exit.ok_or(io::ErrorKind::NotFound)?).await;
            }
            () = &mut wants_more, if is_enclosed => {
                wants_more.set(gate.wants_more());
                host.tell_wanted();
            }
            _ = clock.tick(), if needs_clock => host.on_tick(),
            _ = slow_clock.tick(), if has_stragglers => host.close_boundary().await,
            () = poll_fn(|cx| host.relay.poll(cx)) => {}
        }
        while connections.try_join_next().is_some() {}
        host.tell_exit();
        host.publish();
    }
    drop((listener, inbox));
    let running = host.ended.is_none();
    let reaped = async { if running { ended.await } else { None } };
    let stopped = host.processes.tree.stop(Duration::ZERO);
    let _ = timeout(HELLO_TIME, async { tokio::join!(stopped, reaped) }).await;
    host.boundary.close().await;
    if let Some(replier) = &host.closing {
        replier.send(Reply::Closed);
    }
    // With their senders gone, the connections write what they have and end.
    host.hang_up();
    let _ = timeout(FLUSH_TIME, connections.join_all()).await;
    Ok(())
}
