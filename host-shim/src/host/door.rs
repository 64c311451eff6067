//! A host's connections: who may come in, and the tasks that carry their messages.

use std::future::poll_fn;
use std::io;
use std::os::unix::net;
use std::path::Path;
use std::task::Poll;
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite, BufReader, DuplexStream};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;

use super::ends::Ends;
use crate::frame::{self, MAX_MESSAGE};
use crate::protocol::{Hello, Report, Request, VERSION, Welcome};
use crate::sys::identity::{Caller, Lineage, Mark, peer_pid};
use crate::sys::listener::Listener;
use crate::sys::socket::{self, Connection};
use crate::viewer::{ViewerAsk, ViewerOptions, ViewerState};

/// How long a connection has to say what it wants.
pub(super) const HELLO_TIME: Duration = Duration::from_secs(10);

/// What a connection tells the host. Each carries the connection's number.
pub(super) enum Event {
    Runtime(mpsc::UnboundedSender<Report>, oneshot::Sender<Welcome>),
    Request(Request),
    StatusWritten,
    Viewer(ViewerOptions, Box<Ends>, watch::Sender<ViewerState>),
    ViewerAsk(ViewerAsk),
    Gone,
}

pub(super) type Events = mpsc::Sender<(u64, Event)>;

/// The ways in to a host.
pub(crate) struct Entrances {
    listener: Listener,
    /// Links from a runtime in this same process.
    links: Option<mpsc::UnboundedReceiver<DuplexStream>>,
}

/// Someone who has come in.
pub(super) enum Arrival {
    Stranger(UnixStream),
    Runtime(DuplexStream),
}

impl Entrances {
    pub fn new(
        listener: net::UnixListener,
        links: Option<mpsc::UnboundedReceiver<DuplexStream>>,
    ) -> io::Result<Self> {
        Ok(Self { listener: Listener::inherit(listener)?, links })
    }

    /// Sees to it that somebody listens at `socket`.
    pub(super) async fn mend(&mut self, socket: &Path) -> io::Result<()> {
        match self.listener.mend(socket).await {
            // It cannot tell the file of the socket that it was born with from another's.
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => Ok(()),
            mended => mended,
        }
    }

    pub(super) fn next(&mut self) -> impl Future<Output = io::Result<Arrival>> {
        poll_fn(|cx| match self.links.as_mut().map(|links| links.poll_recv(cx)) {
            Some(Poll::Ready(Some(link))) => Poll::Ready(Ok(Arrival::Runtime(link))),
            _ => self.listener.poll_accept(cx).map_ok(Arrival::Stranger),
        })
    }
}

/// Reads the hello of a person. Anyone else is told why not.
pub(super) async fn greet(stream: &mut UnixStream, mark: Mark) -> Option<Hello> {
    let why = match mark.identify(stream) {
        Caller::Person => match timeout(HELLO_TIME, frame::read(stream, MAX_MESSAGE)).await.ok()? {
            Ok(hello) => return Some(hello),
            Err(error) => format!("frame-invalid: {error}"),
        },
        Caller::NotPerson(Lineage { doubt: Some(doubt), .. }) => {
            format!("caller-unidentified: {doubt}")
        }
        _ => "human-consent-required: only a person may talk to a host".to_owned(),
    };
    let _ = frame::write(stream, &Welcome::Refused(why)).await;
    None
}

/// Serves one connection until either side ends it.
pub(super) async fn serve(arrival: Arrival, number: u64, mark: Mark, events: Events) {
    match arrival {
        Arrival::Runtime(link) => serve_runtime(link, number, &events).await,
        Arrival::Stranger(mut stream) => match greet(&mut stream, mark).await {
            Some(Hello::Runtime) => match Connection::new(stream) {
                Ok(link) => serve_runtime(link, number, &events).await,
                Err(_) => None,
            },
            Some(Hello::Viewer(options)) => serve_viewer(stream, options, number, &events).await,
            Some(Hello::Version) => {
                frame::write(&mut stream, &Welcome::Version(VERSION)).await.ok()
            }
            Some(Hello::Start(_)) => {
                let refusal = Welcome::Refused("this host already has a program".into());
                frame::write(&mut stream, &refusal).await.ok()
            }
            None => return,
        },
    };
    let _ = events.send((number, Event::Gone)).await;
}

async fn serve_runtime(
    stream: impl AsyncRead + AsyncWrite,
    number: u64,
    events: &Events,
) -> Option<()> {
    let (reports, mut outbox) = mpsc::unbounded_channel();
    let (welcome, welcomed) = oneshot::channel();
    events.send((number, Event::Runtime(reports, welcome))).await.ok()?;
    let (reader, mut writer) = tokio::io::split(stream);
    frame::write(&mut writer, &welcomed.await.ok()?).await.ok()?;
    let report = async {
        loop {
            let report = outbox.recv().await?;
            frame::write(&mut writer, &report).await.ok()?;
            if let Report::Changed(_) = report {
                let _ = events.send((number, Event::StatusWritten)).await;
            }
        }
    };
    tokio::select! {
        biased;
        end = report => end,
        end = forward(reader, number, events, Event::Request) => end,
    }
}

async fn serve_viewer(
    stream: UnixStream,
    options: ViewerOptions,
    number: u64,
    events: &Events,
) -> Option<()> {
    let descriptors = timeout(HELLO_TIME, socket::receive_descriptors(&stream)).await.ok()?.ok()?;
    let ends = peer_pid(&stream).and_then(|client| Ends::new(descriptors, client));
    let (publish, mut state) = watch::channel(ViewerState::default());
    let (reader, mut writer) = stream.into_split();
    let ends = match ends {
        Ok(ends) => Box::new(ends),
        Err(why) => {
            return frame::write(&mut writer, &Welcome::Refused(why.to_string())).await.ok();
        }
    };
    // This fails for a client that has given up, whose terminal is its shell's again.
    frame::write(&mut writer, &Welcome::Viewing(number)).await.ok()?;
    events.send((number, Event::Viewer(options, ends, publish))).await.ok()?;
    let report = async {
        loop {
            state.changed().await.ok()?;
            let latest = state.borrow_and_update().clone();
            frame::write(&mut writer, &latest).await.ok()?;
        }
    };
    tokio::select! {
        end = report => end,
        end = forward(reader, number, events, Event::ViewerAsk) => end,
    }
}

async fn forward<T: DeserializeOwned>(
    reader: impl AsyncRead + Unpin,
    number: u64,
    events: &Events,
    event: fn(T) -> Event,
) -> Option<()> {
    let mut reader = BufReader::with_capacity(1024, reader);
    loop {
        let message = frame::read(&mut reader, MAX_MESSAGE).await.ok()?;
        events.send((number, event(message))).await.ok()?;
    }
}
