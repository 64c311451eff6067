//! The matching of a host's replies to their requests, on one link.

use std::time::Duration;

use foldhash::HashMap;
use futures_channel::mpsc;
use futures_util::StreamExt;
use stepin_host::protocol::{Ask, Reply};
use tokio::time::timeout;

use crate::model::Component;
use crate::otp;

/// Why no reply came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Silence {
    /// There was no link, so nothing was written.
    Unlinked,
    WriteFailed,
    LinkLost,
    TimedOut,
}

/// The means to answer the caller of a request. That is done with its first reply, so that the
/// caller of one which has no other is woken only once.
pub(in crate::participants) type Asker = otp::Reply<Result<Replies, Silence>>;

/// Dropping it tells everyone who waits that the link is lost.
#[derive(Default)]
pub(in crate::participants) struct Waiters {
    by_id: HashMap<u64, Waiter>,
    sent: u64,
}

enum Waiter {
    ForFirst(Asker),
    ForMore(mpsc::UnboundedSender<Reply>),
}

/// The replies to one request. Any that come after this is dropped are dropped too.
pub(crate) struct Replies {
    id: u64,
    first: Option<Reply>,
    /// Bounded by the protocol: a host sends only as much output as it is asked for.
    more: Option<mpsc::UnboundedReceiver<Reply>>,
}

impl Waiters {
    /// Makes ready for the replies to `ask`, and gives the id that it is to be written with.
    pub fn expect(&mut self, ask: &Ask, asker: Asker) -> u64 {
        // Some replies never come. Their waiters go before the map would grow.
        if self.by_id.len() == self.by_id.capacity() {
            self.by_id.retain(|_, waiter| match waiter {
                Waiter::ForFirst(asker) => asker.is_awaited(),
                Waiter::ForMore(more) => !more.is_closed(),
            });
        }
        self.sent += 1;
        if ask.has_reply() {
            asker.hand_to(Component::Host);
            self.by_id.insert(self.sent, Waiter::ForFirst(asker));
        } else {
            asker.send(Ok(Replies { id: self.sent, first: None, more: None }));
        }
        self.sent
    }

    pub fn deliver(&mut self, id: u64, reply: Reply) {
        let is_last = !matches!(reply, Reply::Working | Reply::Output(..));
        let sender = match self.by_id.remove(&id) {
            Some(Waiter::ForFirst(asker)) => {
                let (sender, more) = (!is_last).then(mpsc::unbounded).unzip();
                asker.send(Ok(Replies { id, first: Some(reply), more }));
                sender
            }
            Some(Waiter::ForMore(sender)) => {
                let is_awaited = sender.unbounded_send(reply).is_ok();
                (is_awaited && !is_last).then_some(sender)
            }
            None => None,
        };
        self.by_id.extend(sender.map(|sender| (id, Waiter::ForMore(sender))));
    }

    /// Ends a link on which the last request could not be written.
    pub fn fail(mut self) {
        if let Some(Waiter::ForFirst(asker)) = self.by_id.remove(&self.sent) {
            asker.send(Err(Silence::WriteFailed));
        }
    }
}

impl Replies {
    /// The request's id on its link.
    pub fn id(&self) -> u64 {
        self.id
    }

    pub async fn next(&mut self, deadline: Duration) -> Result<Reply, Silence> {
        if let Some(first) = self.first.take() {
            return Ok(first);
        }
        let more = self.more.as_mut().ok_or(Silence::LinkLost)?;
        timeout(deadline, more.next())
            .await
            .map_err(|_| Silence::TimedOut)?
            .ok_or(Silence::LinkLost)
    }
}
