//! One connection to a host, and the matching of its replies to their requests.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_channel::mpsc;
use futures_util::StreamExt;
use parking_lot::Mutex;
use stepin_host::frame::{self, MAX_FRAME};
use stepin_host::protocol::{Ask, Attached, Reply, Request, VERSION, Welcome};
use stepin_host::{LinkReader, LinkWriter};
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use crate::model::Name;
use crate::orchestration::Context;

/// Most requests get one reply, and tokio's channel would allocate room for 32.
type Waiters = Mutex<HashMap<u64, mpsc::UnboundedSender<Result<Reply, Silence>>>>;

/// Why no reply came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Silence {
    WriteFailed,
    LinkLost,
    TimedOut,
}

/// The writing end. Dropping it tells everyone who waits that the link is lost.
pub(crate) struct Link {
    writer: LinkWriter,
    waiters: Arc<Waiters>,
    sent: u64,
}

/// The reading end's way to those who wait.
pub(super) struct Router(Arc<Waiters>);

/// The replies to one request. Any that come after this is dropped are dropped too.
pub(crate) struct Replies {
    id: u64,
    /// Bounded by the protocol: a host sends only as much output as it is asked for.
    inbox: mpsc::UnboundedReceiver<Result<Reply, Silence>>,
    waiters: Arc<Waiters>,
}

impl Link {
    pub(super) async fn attach(
        context: &Context,
        path: &Path,
    ) -> io::Result<(Self, Router, LinkReader, Attached)> {
        let link = context.launcher()?.link(path);
        let (mut reader, writer) = link.await?;
        let attached = match frame::read(&mut reader, MAX_FRAME).await.map_err(io::Error::other)? {
            Welcome::Attached(attached) if is_sound(&attached) => attached,
            Welcome::Refused(why) => return Err(io::Error::other(why)),
            _ => {
                return Err(io::Error::other(
                    "the host's welcome is not one that this version takes",
                ));
            }
        };
        let waiters = Arc::<Waiters>::default();
        Ok((Self { writer, waiters: waiters.clone(), sent: 0 }, Router(waiters), reader, attached))
    }

    /// Makes ready for the replies to the next request.
    pub(super) fn expect(&mut self) -> Replies {
        self.sent += 1;
        let (waiter, inbox) = mpsc::unbounded();
        self.waiters.lock().insert(self.sent, waiter);
        Replies { id: self.sent, inbox, waiters: self.waiters.clone() }
    }

    /// Writes the request that was last made ready for.
    pub(super) async fn write(&mut self, ask: Ask) -> io::Result<()> {
        frame::write(&mut self.writer, &Request { id: self.sent, ask }).await
    }

    /// Ends a link whose last write failed, perhaps inside a frame.
    pub(super) async fn fail(mut self) {
        let _ = self
            .waiters
            .lock()
            .get(&self.sent)
            .map(|waiter| waiter.unbounded_send(Err(Silence::WriteFailed)));
        let _ = self.writer.shutdown().await;
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.waiters.lock().clear();
    }
}

impl Router {
    pub fn deliver(&self, id: u64, reply: Reply) {
        let _ = self.0.lock().get(&id).map(|waiter| waiter.unbounded_send(Ok(reply)));
    }
}

impl Replies {
    /// The request's id on its link.
    pub fn id(&self) -> u64 {
        self.id
    }

    pub async fn next(&mut self, deadline: Duration) -> Result<Reply, Silence> {
        timeout(deadline, self.inbox.next())
            .await
            .map_err(|_| Silence::TimedOut)?
            .ok_or(Silence::LinkLost)?
    }
}

impl Drop for Replies {
    fn drop(&mut self) {
        self.waiters.lock().remove(&self.id);
    }
}

/// A host's epochs go into the ledger, so they must be as plain as a name.
fn is_sound(attached: &Attached) -> bool {
    let epochs = &attached.attachment;
    let plain = [&epochs.attachment_ref, &epochs.carrier_epoch, &epochs.pty_epoch]
        .map(|text| Name::new(text).is_ok());
    attached.version <= VERSION && plain == [true; 3]
}
