//! The matching of a host's replies to their requests, on one link.

use std::collections::HashMap;

use std::time::Duration;

use futures_channel::mpsc;
use futures_util::StreamExt;
use stepin_host::protocol::Reply;
use tokio::time::timeout;

/// Why no reply came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Silence {
    WriteFailed,
    LinkLost,
    TimedOut,
}

/// Dropping it tells everyone who waits that the link is lost.
#[derive(Default)]
pub(in crate::participants) struct Waiters {
    /// Most requests get one reply, and tokio's channel would allocate room for 32.
    by_id: HashMap<u64, mpsc::UnboundedSender<Result<Reply, Silence>>>,
    sent: u64,
}

/// The replies to one request. Any that come after this is dropped are dropped too.
pub(crate) struct Replies {
    id: u64,
    /// Bounded by the protocol: a host sends only as much output as it is asked for.
    inbox: mpsc::UnboundedReceiver<Result<Reply, Silence>>,
}

impl Waiters {
    /// Makes ready for the replies to the next request.
    pub fn expect(&mut self) -> Replies {
        // Some requests never get a last reply. Their waiters go before the map would grow.
        if self.by_id.len() == self.by_id.capacity() {
            self.by_id.retain(|_, waiter| !waiter.is_closed());
        }
        self.sent += 1;
        let (waiter, inbox) = mpsc::unbounded();
        self.by_id.insert(self.sent, waiter);
        Replies { id: self.sent, inbox }
    }

    pub fn deliver(&mut self, id: u64, reply: Reply) {
        let is_last = !matches!(reply, Reply::Working | Reply::Output(..));
        let _ = self.by_id.get(&id).map(|waiter| waiter.unbounded_send(Ok(reply)));
        if is_last {
            self.by_id.remove(&id);
        }
    }

    /// Ends a link on which the last request could not be written.
    pub fn fail(self) {
        let last = self.by_id.get(&self.sent);
        let _ = last.map(|waiter| waiter.unbounded_send(Err(Silence::WriteFailed)));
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
