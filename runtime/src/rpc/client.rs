//! The async client, which can have many calls and subscriptions open on one connection.

use std::io;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use futures_util::stream;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use stepin_host::protocol::frame::FrameError;
use stepin_host::sys::socket::SharedStream;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use super::dialing::{QUEUE_TIME, dial, lost};
use super::switchboard::{self, CallListener, CallStep, Heard, ToServer};
use super::wire::{self, Step};
use crate::{
    Caller, Calls, Deadlines, Declared, Home, Progress, Refusal, Request, Subscription, Topic,
};

/// How many items of one call may wait in the client. The rest wait in the world, or are skipped
/// for a new snapshot.
const WINDOW: u16 = 16;

/// A connection to a served world. Clones share it, and it ends with the last of them.
///
/// One process may have 128 calls and subscriptions open at once, past which they are `overloaded`.
///
/// It is not made again once it is lost: each call is then refused, and [`Self::is_closed`] says
/// so.
#[derive(Clone, Debug)]
pub struct Client {
    outgoing: mpsc::UnboundedSender<ToServer>,
    last_id: Arc<AtomicU64>,
    /// Why the server ended the connection, if it said.
    turned_away: Arc<OnceLock<Refusal>>,
}

/// A call that is open. Dropping it gives the call up.
struct Pending {
    client: Client,
    id: u64,
    heard: mpsc::UnboundedReceiver<Heard>,
    /// Items that have been taken, and whose room the server has not been told of.
    taken: u16,
    is_over: bool,
}

impl Client {
    /// Connects. `NotFound` means that no server has been left there, `ConnectionRefused` that one
    /// has crashed, and `WouldBlock` that one takes no connections.
    pub async fn connect(home: &Home) -> io::Result<Self> {
        let home = home.clone();
        Self::over(spawn_blocking(move || dial(&home, QUEUE_TIME)).await??)
    }

    pub(super) fn over(stream: UnixStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        let socket = SharedStream::new(tokio::net::UnixStream::from_std(stream)?)?;
        let (outgoing, to_write) = mpsc::unbounded_channel();
        let client = Self { outgoing, last_id: Arc::default(), turned_away: Arc::default() };
        let (turned_away, patience) = (client.turned_away.clone(), Deadlines::default().client);
        tokio::spawn(switchboard::run(socket, to_write, turned_away, patience));
        Ok(client)
    }

    /// Whether the connection has ended.
    pub fn is_closed(&self) -> bool {
        self.outgoing.is_closed()
    }

    /// Ready once it has.
    pub async fn closed(&self) {
        self.outgoing.closed().await;
    }

    /// Makes one request, once. Dropping the future only stops the waiting: an act that has been
    /// admitted goes on.
    pub async fn call<R: Request>(&self, request: R) -> Result<R::Reply, Refusal> {
        self.exchange(request, None).await
    }

    /// [`Self::call`], for an effect. It waits for room in `progress`, as it would for a pipe.
    pub async fn call_watched<R: Request>(
        &self,
        request: R,
        progress: mpsc::Sender<Progress>,
    ) -> Result<R::Reply, Refusal> {
        self.exchange(request, Some(progress)).await
    }

    /// Subscribes. One that is read slowly holds up no other call.
    pub fn subscribe<T: Topic>(&self, topic: T) -> Subscription<T::Reply> {
        Subscription::new(stream::try_unfold(self.open(&topic), async |mut call| {
            match call.next().await {
                Heard::Item(item) => Ok(Some((parse::<T, _>(&item)?, call))),
                Heard::Last(ended) => ended.map(|_| None),
            }
        }))
    }

    async fn exchange<R: Request>(
        &self,
        request: R,
        progress: Option<mpsc::Sender<Progress>>,
    ) -> Result<R::Reply, Refusal> {
        let mut call = self.open(&request);
        loop {
            match (call.next().await, &progress) {
                (Heard::Last(reply), _) => return parse::<R, _>(&reply?),
                (Heard::Item(item), Some(progress)) => {
                    drop(progress.send(parse::<R, _>(&item)?).await);
                }
                (Heard::Item(_), None) => {}
            }
        }
    }

    fn open<D: Declared>(&self, request: &D) -> Pending {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (listener, heard) = mpsc::unbounded_channel();
        match wire::open(id, request, Some(WINDOW)) {
            Ok(frames) => self.send(
                id,
                frames,
                CallStep::Opens(CallListener { heard: listener, changes: D::CHANGES }),
            ),
            Err(refusal) => drop(listener.send(Heard::Last(Err(refusal)))),
        }
        Pending { client: self.clone(), id, heard, taken: 0, is_over: false }
    }

    fn send(&self, id: u64, frames: Vec<u8>, effect: CallStep) {
        let _ = self.outgoing.send(ToServer { id, frames, effect });
    }
}

impl<C: Caller> Calls<C> for Client {
    async fn call<R: Request<Caller = C>>(&self, request: R) -> Result<R::Reply, Refusal> {
        Self::call(self, request).await
    }
}

impl Pending {
    async fn next(&mut self) -> Heard {
        if self.taken == WINDOW / 2 {
            self.client.send(
                self.id,
                wire::step(self.id, Step::More(self.taken)),
                CallStep::Continues,
            );
            self.taken = 0;
        }
        let never_sent = || {
            let why = self.client.turned_away.get().cloned();
            Heard::Last(Err(why.unwrap_or_else(|| lost(&FrameError::Closed, false))))
        };
        let heard = self.heard.recv().await.unwrap_or_else(never_sent);
        (self.taken, self.is_over) = (self.taken + 1, matches!(heard, Heard::Last(_)));
        heard
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if !self.is_over {
            self.client.send(self.id, wire::step(self.id, Step::Cancel), CallStep::Ends);
        }
    }
}

fn parse<D: Declared, T: DeserializeOwned>(json: &RawValue) -> Result<T, Refusal> {
    serde_json::from_str(json.get())
        .map_err(|error| lost(&FrameError::Malformed(error.column()), D::CHANGES))
}
