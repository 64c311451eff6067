//! A host's connections: who may come in, and the tasks that carry their messages.

use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, BufReader};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;

use super::descriptors::Descriptors;
use super::listener::Arrival;
use crate::protocol::frame::{self, MAX_MESSAGE};
use crate::protocol::picture::Picture;
use crate::protocol::viewing::{ViewerAsk, ViewerOptions, ViewerState, Visit};
use crate::protocol::{Event, Hello, Request, VERSION, Welcome};
use crate::sys::identity::{Lineage, Mark, Origin, peer_pid};
use crate::sys::socket::{self, SharedStream};

/// How long a connection has to say what it wants.
pub(super) const HELLO_TIME: Duration = Duration::from_secs(10);

/// What a connection tells the host.
pub(super) enum Incoming {
    Runtime(mpsc::UnboundedSender<Event>, oneshot::Sender<Welcome>),
    Request(Request),
    /// The last [`Event::Changed`] has left the queue.
    StatusWritten,
    Viewer((ViewerOptions, Visit), Box<Descriptors>, watch::Sender<ViewerState>),
    ViewerAsk(ViewerAsk),
    /// A watcher wants a picture, unless that would be the one with this number again.
    Look(Option<u64>, oneshot::Sender<(u64, Picture)>),
    Gone,
}

/// The way to the host. Each message goes with its connection's number.
pub(super) type ToHost = mpsc::Sender<(u64, Incoming)>;

/// Reads the hello of a person. Anyone else is told why not.
pub(super) async fn greet(stream: &mut UnixStream, mark: Mark) -> Option<Hello> {
    let why = match mark.identify(stream) {
        Origin::Person => match timeout(HELLO_TIME, frame::read(stream, MAX_MESSAGE)).await.ok()? {
            Ok(hello) => return Some(hello),
            Err(error) => format!("frame-invalid: {error}"),
        },
        Origin::NotPerson(Lineage { doubt: Some(doubt), .. }) => {
            format!("caller-unidentified: {doubt}")
        }
        _ => "human-consent-required: only a person may talk to a host".to_owned(),
    };
    let _ = frame::write(stream, &Welcome::Refused(why)).await;
    None
}

/// Serves one connection until either side ends it.
pub(super) async fn serve(arrival: Arrival, number: u64, mark: Mark, host: ToHost) {
    match arrival {
        Arrival::InProcess(link) => serve_runtime(link, number, &host).await,
        Arrival::Socket(mut stream) => match greet(&mut stream, mark).await {
            Some(Hello::Runtime) => match SharedStream::new(stream) {
                Ok(link) => serve_runtime(link, number, &host).await,
                Err(_) => None,
            },
            Some(Hello::Viewer(options)) => {
                serve_viewer(stream, (options, Visit::default()), number, &host).await
            }
            Some(Hello::Visitor(options, visit)) => {
                serve_viewer(stream, (options, visit), number, &host).await
            }
            Some(Hello::Watcher) => serve_watcher(stream, number, &host).await,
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
    let _ = host.send((number, Incoming::Gone)).await;
}

async fn serve_runtime(
    stream: impl AsyncRead + AsyncWrite,
    number: u64,
    host: &ToHost,
) -> Option<()> {
    let (events, mut outbox) = mpsc::unbounded_channel();
    let (welcome, welcomed) = oneshot::channel();
    host.send((number, Incoming::Runtime(events, welcome))).await.ok()?;
    let (reader, mut writer) = tokio::io::split(stream);
    frame::write(&mut writer, &welcomed.await.ok()?).await.ok()?;
    let tell = async {
        loop {
            let event = outbox.recv().await?;
            frame::write(&mut writer, &event).await.ok()?;
            if let Event::Changed(_) = event {
                let _ = host.send((number, Incoming::StatusWritten)).await;
            }
        }
    };
    tokio::select! {
        biased;
        end = tell => end,
        end = forward(reader, number, host, Incoming::Request) => end,
    }
}

async fn serve_viewer(
    stream: UnixStream,
    options: (ViewerOptions, Visit),
    number: u64,
    host: &ToHost,
) -> Option<()> {
    let pair = timeout(HELLO_TIME, socket::receive_descriptors(&stream)).await.ok()?.ok()?;
    let descriptors = peer_pid(&stream).and_then(|client| Descriptors::new(pair, client));
    let (publish, mut state) = watch::channel(ViewerState::default());
    let (reader, mut writer) = stream.into_split();
    let descriptors = match descriptors {
        Ok(descriptors) => Box::new(descriptors),
        Err(why) => {
            return frame::write(&mut writer, &Welcome::Refused(why.to_string())).await.ok();
        }
    };
    // This fails for a client that has given up, whose terminal is its shell's again.
    frame::write(&mut writer, &Welcome::Viewing(number)).await.ok()?;
    host.send((number, Incoming::Viewer(options, descriptors, publish))).await.ok()?;
    let tell = async {
        loop {
            state.changed().await.ok()?;
            let latest = state.borrow_and_update().clone();
            frame::write(&mut writer, &latest).await.ok()?;
        }
    };
    tokio::select! {
        end = tell => end,
        end = forward(reader, number, host, Incoming::ViewerAsk) => end,
    }
}

async fn serve_watcher(mut stream: UnixStream, number: u64, host: &ToHost) -> Option<()> {
    frame::write(&mut stream, &Welcome::Viewing(number)).await.ok()?;
    let mut seen = None;
    loop {
        frame::read::<()>(&mut stream, MAX_MESSAGE).await.ok()?;
        let (show, shown) = oneshot::channel();
        host.send((number, Incoming::Look(seen, show))).await.ok()?;
        let (nth, picture) = tokio::select! {
            shown = shown => shown.ok()?,
            // A watcher says nothing while it waits, so this is its leaving.
            _ = stream.read_u8() => return None,
        };
        seen = Some(nth);
        frame::write(&mut stream, &picture).await.ok()?;
    }
}

async fn forward<T: DeserializeOwned>(
    reader: impl AsyncRead + Unpin,
    number: u64,
    host: &ToHost,
    wrap: fn(T) -> Incoming,
) -> Option<()> {
    let mut reader = BufReader::with_capacity(1024, reader);
    loop {
        let message = frame::read(&mut reader, MAX_MESSAGE).await.ok()?;
        host.send((number, wrap(message))).await.ok()?;
    }
}
