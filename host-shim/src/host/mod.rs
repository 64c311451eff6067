//! The host: one task that owns a PTY, and never waits for any one party.
//!
//! `door` carries messages in, `requests` answers the runtime, and `relay` moves the bytes.

mod door;
mod ends;
mod execute;
mod keys;
mod notice;
mod pacer;
mod relay;
mod requests;
mod seat;
mod sizes;
mod span;

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use tokio_util::sync::CancellationToken;

pub(crate) use self::door::Entrances;
use self::door::{Arrival, Event, HELLO_TIME};
pub(crate) use self::keys::Keys;
pub(crate) use self::notice::Notice;
use self::pacer::Pacer;
use self::requests::{Link, Replier};
use self::seat::Seat;
use self::sizes::Sizes;
use self::span::{Line, Span};
use crate::frame;
use crate::protocol::{Attachment, Exit, Hello, Reach, Reply, Start, Stream, Welcome};
use crate::screen::Screen;
use crate::sys::aside::aside;
use crate::sys::identity::Mark;
use crate::sys::process::worker_command;
use crate::sys::pty::Pty;
use crate::sys::restrictions::Restrictions;
use crate::sys::tree::Tree;
use crate::viewer::ViewerEnd;

/// The clock runs only while something is being timed, so an idle host never wakes.
const TICK: Duration = Duration::from_millis(25);
/// How long the first output waits for the viewer that started the program.
const VIEWER_TIME: Duration = Duration::from_secs(2);
const MAX_CONNECTIONS: usize = 256;

struct Host {
    pty: Pty,
    pid: u32,
    tree: Arc<Tree>,
    mark: Mark,
    ruleset: Option<Arc<Restrictions>>,
    attachment: Attachment,
    link: Option<Link>,
    screen: Screen,
    sizes: Sizes,
    seats: Vec<Seat>,
    /// The writer who last attached or typed.
    owner: Option<u64>,
    spans: Vec<Span>,
    line: Line,
    /// Answers to the program's queries, which need no span.
    replies: Vec<u8>,
    tasks: JoinSet<()>,
    /// Each command's attempt, and the way to close its outputs, which lasts as long as it runs.
    commands: Vec<(u64, mpsc::Sender<Stream>)>,
    awaiting_viewer: Option<Instant>,
    last_output: Instant,
    last_pulse: Instant,
    last_bell: Option<Instant>,
    bell: bool,
    /// Whether a bell has rung that no runtime has heard of, since none was attached.
    bell_untold: bool,
    pacer: Pacer,
    frozen: bool,
    exit: Option<Exit>,
    /// The request that asked the host to end.
    closing: Option<u64>,
}

/// Awaits a program at `entrances`, and hosts it until a runtime closes the host, or `end`.
pub(crate) async fn run(
    mut entrances: Entrances,
    mark: Mark,
    reach: Reach,
    end: CancellationToken,
) -> io::Result<()> {
    let order = async {
        loop {
            if let Arrival::Stranger(mut stream) = entrances.next().await? {
                match door::greet(&mut stream, mark).await {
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
            host.serve(entrances, ended, end).await
        }
        Err(error) => frame::write(&mut stream, &Welcome::NotStarted(error.to_string())).await,
    }
}

impl Host {
    /// It fails only if the program has not run.
    async fn start(
        start: Start,
        mark: Mark,
        reach: Reach,
    ) -> io::Result<(Self, impl Future<Output = Option<Exit>>)> {
        Mark::check_settable()?;
        if reach == Reach::Tree {
            // A descendant that sheds its own mark, as root can, then still has a marked ancestor.
            mark.take()?;
        }
        let pty = Pty::open(start.size)?;
        let tree = Tree::new(reach);
        let terminal = pty.path.clone();
        let ruleset = match start.confinement {
            Some(rules) => Some(Arc::new(
                aside(move || crate::confine::restrictions(&rules, &terminal)).await??,
            )),
            None => None,
        };
        let mut command = worker_command(&start.program, mark, ruleset.clone())?;
        pty.connect(&mut command)?;
        let (pid, ended) = tree.spawn(command).await?;
        let now = Instant::now();
        let host = Self {
            pty,
            pid,
            tree,
            mark,
            ruleset,
            attachment: Attachment {
                attachment_ref: Arc::default(),
                attachment_epoch: 0,
                carrier_epoch: mint("ce"),
                pty_epoch: mint("pe"),
            },
            link: None,
            screen: Screen::new(start.size),
            sizes: Sizes::default(),
            seats: Vec::new(),
            owner: None,
            spans: Vec::new(),
            line: Line::default(),
            replies: Vec::new(),
            tasks: JoinSet::new(),
            commands: Vec::new(),
            awaiting_viewer: start.await_viewer.then(|| now + VIEWER_TIME),
            last_output: now,
            last_pulse: now,
            last_bell: None,
            bell: false,
            bell_untold: false,
            pacer: Pacer::default(),
            frozen: false,
            exit: None,
            closing: None,
        };
        Ok((host, ended))
    }

    async fn serve(
        mut self,
        mut entrances: Entrances,
        ended: impl Future<Output = Option<Exit>>,
        end: CancellationToken,
    ) -> io::Result<()> {
        let (events, mut inbox) = mpsc::channel(16);
        let (mut connections, mut count) = (JoinSet::new(), 0);
        let (mut ended, mut end) = (pin!(ended), pin!(end.cancelled()));
        let mut clock = interval(TICK);
        clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
        if self.tree.reach() == Reach::Tree {
            let mut orphans = signal(SignalKind::child())?;
            let tree = self.tree.clone();
            self.tasks.spawn(async move {
                loop {
                    tree.reap_orphans();
                    orphans.recv().await;
                }
            });
        }
        while self.closing.is_none() {
            let needs_clock = self.needs_clock();
            let running = self.exit.is_none() && self.awaiting_viewer.is_none();
            tokio::select! {
                biased;
                () = &mut end => break,
                Some((number, event)) = inbox.recv() => {
                    self.on_event(number, event, &mut entrances).await;
                }
                arrival = entrances.next() => match arrival {
                    Ok(arrival) if connections.len() < MAX_CONNECTIONS => {
                        count += 1;
                        connections.spawn(door::serve(arrival, count, self.mark, events.clone()));
                    }
                    Ok(_) => {}
                    // Out of descriptors: the connection stays queued, so do not spin on it.
                    Err(_) => sleep(TICK).await,
                },
                exit = &mut ended, if running => self.on_exit(exit.ok_or(io::ErrorKind::NotFound)?),
                _ = clock.tick(), if needs_clock => self.on_tick(),
                () = poll_fn(|cx| self.poll_relay(cx)) => {}
            }
            while connections.try_join_next().or_else(|| self.tasks.try_join_next()).is_some() {}
            self.settle();
        }
        drop((entrances, inbox));
        let running = self.exit.is_none();
        let reaped = async { if running { ended.await } else { None } };
        let _ = timeout(HELLO_TIME, async { tokio::join!(self.tree.stop(Duration::ZERO), reaped) })
            .await;
        if let Some(request) = self.closing {
            self.reply(request, Reply::Closed);
        }
        // With their senders gone, the connections write what they have and end.
        self.link = None;
        self.seats.clear();
        let _ = timeout(VIEWER_TIME, connections.join_all()).await;
        Ok(())
    }

    async fn on_event(&mut self, number: u64, event: Event, entrances: &mut Entrances) {
        let linked = self.link.as_ref().is_some_and(|link| link.connection == number);
        match event {
            Event::Runtime(reports, welcome) => {
                drop(welcome.send(Welcome::Attached(self.attach(number, reports))));
            }
            Event::Request(request) if linked => self.on_request(request, entrances).await,
            Event::StatusWritten if linked => self.pacer.note_written(),
            Event::Request(_) | Event::StatusWritten => {}
            Event::Viewer(options, ends, state) => self.admit_viewer(number, options, *ends, state),
            Event::ViewerAsk(ask) => self.on_viewer_ask(number, ask),
            Event::Gone if linked => self.unlink(),
            Event::Gone => self.dismiss(number, ViewerEnd::Detached),
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.tree.end_now();
    }
}

fn mint(prefix: &str) -> Arc<str> {
    format!("{prefix}_{:016x}", uuid::Uuid::new_v4().as_u64_pair().1).into()
}
