//! One call on the server: from a request's name and JSON, through its handle, to its frames.

use std::pin::pin;
use std::sync::Arc;

use futures_util::future::{BoxFuture, OptionFuture};
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::RawValue;
use stepin_actors::acts::Listening;
use stepin_actors::model::AgentId;
use stepin_actors::world::Services;
use stepin_host::protocol::frame;
use tokio::sync::{Semaphore, mpsc};

use super::identity::Identity;
use super::wire::{Response, last_word};
use crate::api::{Credentials, Visitor, answer, follow};
use crate::requests::{Attest, Propose};
use crate::{Audience, Caller, Declared, Progress, Refusal, Request, Topic};

/// What the calls of one connection share.
pub(super) struct Shared {
    pub world: Arc<Services>,
    pub identity: Identity,
    /// Held until a client that asked to go ahead has left, and so has acted on its answer.
    pub listening: Mutex<Option<Listening>>,
    /// Frames of items, on their way to the socket.
    pub items: mpsc::Sender<Vec<u8>>,
}

pub(super) struct OpenCall {
    pub shared: Arc<Shared>,
    pub id: u64,
    /// A permit for each item that the client has room for, if it counts them.
    pub window: Option<Arc<Semaphore>>,
}

/// Makes the work of a call from its JSON. That gives the frames of its last word.
pub(super) struct Dispatch<'a>(pub OpenCall, pub &'a RawValue);

impl Visitor for Dispatch<'_> {
    type Output = serde_json::Result<BoxFuture<'static, Vec<u8>>>;

    fn request<R: Request>(self) -> Self::Output {
        let (call, request): (_, R) = (self.0, serde_json::from_str(self.1.get())?);
        Ok(async move { last_word(call.id, call.answer(request).await) }.boxed())
    }

    fn topic<T: Topic>(self) -> Self::Output {
        let (call, topic): (_, T) = (self.0, serde_json::from_str(self.1.get())?);
        Ok(async move { last_word(call.id, call.follow(topic).await) }.boxed())
    }
}

impl OpenCall {
    async fn answer<R: Request>(&self, request: R) -> Result<R::Reply, Refusal> {
        let may_progress = R::CHANGES && R::Caller::AUDIENCE == Audience::Agent;
        let (progress, mut progressed) = may_progress.then(|| mpsc::channel(4)).unzip();
        let agent = self.shared.identity.agent(&self.shared.world).await;
        let _listening =
            agent.as_ref().filter(|_| R::NAME == Propose::NAME).and_then(|it| self.listen(it));
        let caller = self.caller::<R>(agent, progress)?;

        let mut answered = pin!(answer(&caller, request));
        let Some(progressed) = &mut progressed else { return answered.await };
        let reply = self.forward_until(progressed, &mut answered).await;
        while let Ok(progress) = progressed.try_recv() {
            self.send(&progress).await;
        }
        reply
    }

    /// Passes progress on until `answered` is ready. That is polled all the while, since it may
    /// hold something that others wait for.
    async fn forward_until<T>(
        &self,
        progressed: &mut mpsc::Receiver<Progress>,
        mut answered: impl Future<Output = T> + Unpin,
    ) -> T {
        loop {
            let progress = tokio::select! {
                biased;
                Some(progress) = progressed.recv() => progress,
                reply = &mut answered => return reply,
            };
            let mut sent = pin!(self.send(&progress));
            tokio::select! {
                biased;
                () = &mut sent => {}
                reply = &mut answered => {
                    sent.await;
                    return reply;
                }
            }
        }
    }

    async fn follow<T: Topic>(&self, topic: T) -> Result<(), Refusal> {
        let agent = self.shared.identity.agent(&self.shared.world).await;
        let mut items = follow(&self.caller::<T>(agent, None)?, topic);
        while let Some(item) = items.next().await {
            let frames = self.frames(&item?);
            self.send_frames(frames).await;
        }
        Ok(())
    }

    /// Has a freeze wait a moment for an agent that asks to go ahead. A hook, which makes one call
    /// at a time, has acted on its answer once it has left. A client that stays is waited for only
    /// during the call.
    fn listen(&self, agent: &AgentId) -> Option<Listening> {
        let listening = self.shared.world.latches.listening(&agent.name);
        if self.window.is_some() {
            return Some(listening);
        }
        *self.shared.listening.lock() = Some(listening);
        None
    }

    /// The handle that makes `D`, if this client may have it.
    fn caller<D: Declared>(
        &self,
        agent: Option<AgentId>,
        progress: Option<mpsc::Sender<Progress>>,
    ) -> Result<D::Caller, Refusal> {
        let Shared { world, identity, .. } = &*self.shared;
        let person = identity.person();
        // An installed hook asks this around every tool call of an agent that is no worker.
        let is_routine = person.is_some() && D::NAME == Attest::NAME;
        let credentials =
            Credentials { world: world.clone(), person, agent: agent.clone(), progress };
        D::Caller::of(credentials).ok_or_else(|| {
            let refusal = identity.turn_away(D::COMMAND, D::Caller::AUDIENCE, agent.as_ref());
            if !is_routine {
                world.refusals.note(D::COMMAND, agent.as_ref().map(|it| &it.name), &refusal);
            }
            refusal
        })
    }

    async fn send(&self, progress: &Progress) {
        self.send_frames(self.frames(progress)).await;
    }

    fn frames(&self, item: &impl Serialize) -> Vec<u8> {
        frame::encode(&Response::<_, ()>::Item(self.id, item))
    }

    /// It waits for the client to have room, and then for the socket.
    async fn send_frames(&self, frames: Vec<u8>) {
        let room = OptionFuture::from(self.window.as_ref().map(|window| window.acquire()));
        if let Some(Ok(room)) = room.await {
            room.forget();
        }
        let _ = self.shared.items.send(frames).await;
    }
}
