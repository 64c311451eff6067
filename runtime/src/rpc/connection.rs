//! One client's connection on the server. Each call runs as a task of its own, and only this writes
//! to the socket, so a client that does not read holds up nobody else.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde_json::value::RawValue;
use stepin_actors::world::Services;
use stepin_host::protocol::frame::{self, FrameError, MAX_MESSAGE};
use stepin_host::sys::socket::SharedStream;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep, timeout};

use super::admission::{Admitted, ConnectionLimits, Share};
use super::dispatch::{Dispatch, OpenCall, Shared};
use super::identity::Identity;
use super::wire::{Envelope, PROTOCOL, Response, Step, last_word};
use crate::requests::visit;
use crate::{Code, Deadlines, Refusal};

type Message = Envelope<Box<RawValue>>;

struct Connection {
    shared: Arc<Shared>,
    socket: SharedStream,
    /// Each gives its call's id and last word.
    tasks: JoinSet<(u64, Vec<u8>)>,
    calls: HashMap<u64, (AbortHandle, Option<Arc<Semaphore>>)>,
    admission: Arc<ConnectionLimits>,
    shares: Vec<Share>,
    /// One for the connection, and one more for each open call past the first.
    admitted: Vec<Admitted>,
}

pub(super) async fn serve(
    mut stream: UnixStream,
    world: Arc<Services>,
    admission: Arc<ConnectionLimits>,
) {
    let admit = |(identity, shares): (_, Vec<_>)| Ok((identity, admission.admit(&shares)?, shares));
    let (identity, admitted, shares) = match Identity::of(&stream, &world).and_then(admit) {
        Ok(client) => client,
        Err(refusal) => {
            world.refusals.note("connect", None, &refusal);
            return drop(frame::write(&mut stream, &Response::<(), ()>::Refused(refusal)).await);
        }
    };
    let Ok(socket) = SharedStream::new(stream) else { return };
    let (items, to_write) = mpsc::channel(1);
    let shared = Arc::new(Shared { world, identity, listening: Default::default(), items });
    let (tasks, calls, admitted) = (JoinSet::new(), HashMap::new(), vec![admitted]);
    Connection { shared, socket, tasks, calls, admission, shares, admitted }.run(to_write).await;
}

impl Connection {
    /// Ends when the client has left, or the world has and no call is open. Open calls end with it.
    async fn run(mut self, mut items: mpsc::Receiver<Vec<u8>>) -> Option<()> {
        let world = self.shared.world.clone();
        let reader = BufReader::with_capacity(1024, self.socket.clone());
        let mut messages = pin!(stream::unfold(reader, |reader| read(reader, &world)));
        // A client's own patience is the default.
        let pulse = world.deadlines.client.min(Deadlines::default().client) / 10;
        let mut halted = pin!(world.work.halted().cancelled());
        let (mut next_pulse, mut is_reading) = (pin!(sleep(pulse)), true);
        while is_reading || !self.tasks.is_empty() {
            let is_idle = self.tasks.is_empty();
            tokio::select! {
                Some(item) = items.recv() => self.write(&item).await?,
                Some(ended) = self.tasks.join_next_with_id() => {
                    let (task, (id, last_word)) = match ended {
                        Ok(ended) => ended,
                        Err(error) if error.is_cancelled() => continue,
                        // The client then says of each open call what a lost connection leaves.
                        Err(_panic) => return None,
                    };
                    // One that was given up just as it ended may have passed its id on.
                    if self.calls.get(&id).is_none_or(|(own, _)| own.id() != task) {
                        continue;
                    }
                    self.close(id);
                    // The call's last item may have been queued since the channel was looked at.
                    if let Ok(item) = items.try_recv() {
                        self.write(&item).await?;
                    }
                    self.write(&last_word).await?;
                }
                message = messages.next(), if is_reading => match message {
                    Some(message) => {
                        self.take(message).await?;
                        if is_idle {
                            next_pulse.as_mut().reset(Instant::now() + pulse);
                        }
                    }
                    None if is_idle => return None,
                    // A client that has only stopped writing still reads, so try it with a write.
                    None => {
                        is_reading = false;
                        self.say(Response::Working).await?;
                    }
                },
                () = &mut next_pulse, if !is_idle => {
                    next_pulse.as_mut().reset(Instant::now() + pulse);
                    self.say(Response::Working).await?;
                }
                () = &mut halted, if is_idle => return None,
            }
        }
        Some(())
    }

    async fn take(&mut self, message: Result<Message, Refusal>) -> Option<()> {
        let (id, step, call) = match message.and_then(|message| self.check(message)) {
            Ok(checked) => checked,
            Err(refusal) => {
                self.note(&refusal).await;
                let end =
                    if self.calls.is_empty() { Response::Refused } else { Response::Abandoned };
                return self.say(end(refusal)).await.and(None);
            }
        };
        match step {
            Step::Open { name, window } => {
                if let Err(refusal) = self.open(id, &name, window, &call) {
                    self.note(&refusal).await;
                    self.write(&last_word(id, Err::<(), _>(refusal))).await?;
                }
            }
            // Either may cross the call's last word on its way.
            Step::More(room) => {
                let window = self.calls.get(&id).and_then(|(_, window)| window.as_ref());
                window.inspect(|window| window.add_permits(room.into()));
            }
            Step::Cancel => self.close(id),
        }
        Some(())
    }

    fn check(&self, message: Message) -> Result<(u64, Step, Box<RawValue>), Refusal> {
        let Envelope { protocol, id, step, call } = message;
        if protocol != PROTOCOL {
            let cure = if protocol < PROTOCOL { OLDER } else { "" };
            let what =
                format!("speaks protocol {PROTOCOL}, and the client speaks {protocol}{cure}");
            return Err(incompatible(&what));
        }
        match step.ok_or_else(|| incompatible(UNKNOWN))? {
            Step::Open { .. } if self.calls.contains_key(&id) => {
                Err(Refusal::new(Code::FrameInvalid, format!("call {id} is open already")))
            }
            step => Ok((id, step, call)),
        }
    }

    fn open(
        &mut self,
        id: u64,
        name: &str,
        window: Option<u16>,
        json: &RawValue,
    ) -> Result<(), Refusal> {
        let is_further = !self.calls.is_empty();
        let admitted = is_further.then(|| self.admission.admit(&self.shares)).transpose()?;
        let window = window.map(|room| Arc::new(Semaphore::new(room.into())));
        let call = OpenCall { shared: self.shared.clone(), id, window: window.clone() };
        let work = visit(name, Dispatch(call, json)).and_then(Result::ok);
        let work = work.ok_or_else(|| incompatible(UNKNOWN))?;
        self.admitted.extend(admitted);
        self.calls.insert(id, (self.tasks.spawn(async move { (id, work.await) }), window));
        Ok(())
    }

    /// Ends a call if it is still at work, and frees its part of the limits.
    fn close(&mut self, id: u64) {
        self.calls.remove(&id).inspect(|(task, _)| task.abort());
        self.admitted.truncate(self.calls.len().max(1));
    }

    async fn note(&self, refusal: &Refusal) {
        let Shared { world, identity, .. } = &*self.shared;
        let agent = identity.agent(world).await;
        world.refusals.note("connect", agent.as_ref().map(|agent| &agent.name), refusal);
    }

    async fn say(&mut self, response: Response<(), ()>) -> Option<()> {
        self.write(&frame::encode(&response)).await
    }

    async fn write(&mut self, frames: &[u8]) -> Option<()> {
        self.socket.write_all(frames).await.ok()?;
        self.socket.flush().await.ok()
    }
}

/// The client's next message, or nothing once it has stopped writing.
async fn read(
    mut reader: BufReader<SharedStream>,
    world: &Services,
) -> Option<(Result<Message, Refusal>, BufReader<SharedStream>)> {
    // A client may be idle for as long as it likes, but not in the middle of a frame.
    reader.fill_buf().await.ok()?.first()?;
    let read = timeout(world.deadlines.participant, frame::read(&mut reader, MAX_MESSAGE)).await;
    let stalled = |_| Refusal::new(Code::FrameInvalid, "the rest of a frame did not arrive");
    let invalid = |error: FrameError| Refusal::new(Code::FrameInvalid, error.to_string());
    Some((read.map_err(stalled).and_then(|read| read.map_err(invalid)), reader))
}

const OLDER: &str = ": it is older, so leave the daemon, and run the newer command";
const UNKNOWN: &str = "does not know that call";

fn incompatible(what: &str) -> Refusal {
    let message = format!("this daemon, version {}, {what}", env!("CARGO_PKG_VERSION"));
    Refusal::new(Code::ProtocolIncompatible, message)
}
