//! Faults between the runtime and its hosts.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use stepin_actors::participants::{self, Passage};
use stepin_host::protocol::{Ask, Reply};

use super::trap::{Armed, Trap, Traps};
use crate::Name;

/// Loses, delays or fails messages between terminals and their hosts. Clones share their traps.
#[derive(Clone, Default)]
pub struct HostLink(Arc<Traps<Site, Action>>);

/// A sort of message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkPoint {
    /// An act, on its way to the host.
    Request,
    /// The host's last word on an act, which it has performed or refused by then.
    Reply,
    /// A request that only reads, such as an observation's.
    Read,
}

pub struct Site(LinkPoint, Option<String>);

#[derive(Clone, Copy)]
pub enum Action {
    Stall,
    Then(Passage),
}

impl HostLink {
    /// A link with nothing armed.
    pub fn new() -> Self {
        Self::default()
    }

    /// Begins a trap for messages of this sort.
    pub fn on(&self, point: LinkPoint) -> Trap<'_, Site, Action> {
        self.0.on(Site(point, None))
    }

    fn pass(&self, point: Option<LinkPoint>, worker: &Name) -> BoxFuture<'static, Passage> {
        let is_here = |site: &Site| {
            Some(site.0) == point && site.1.as_ref().is_none_or(|only| only == worker.as_str())
        };
        let sprung = self.0.spring(is_here);
        Box::pin(async move {
            match sprung {
                Some((Action::Then(passage), _)) => return passage,
                Some((Action::Stall, spring)) => spring.hold().await,
                None => {}
            }
            Passage::Pass
        })
    }
}

impl Trap<'_, Site, Action> {
    /// Only for this worker.
    pub fn worker(mut self, name: impl ToString) -> Self {
        self.site.1 = Some(name.to_string());
        self
    }

    /// Holds the message, and those behind it, until released. It then arrives.
    pub fn stall(self) -> Armed {
        self.arm(Action::Stall)
    }

    /// Makes the message vanish.
    pub fn lose(self) -> Armed {
        self.arm(Action::Then(Passage::Lose))
    }

    /// Breaks the link under the message. The terminal then attaches anew.
    pub fn fail(self) -> Armed {
        self.arm(Action::Then(Passage::Break))
    }
}

impl participants::HostLink for HostLink {
    fn outgoing(&self, worker: &Name, ask: &Ask) -> BoxFuture<'static, Passage> {
        let point = match ask {
            Ask::Act { .. } => Some(LinkPoint::Request),
            Ask::Status | Ask::Screen | Ask::History => Some(LinkPoint::Read),
            _ => None,
        };
        self.pass(point, worker)
    }

    fn incoming(&self, worker: &Name, reply: &Reply) -> BoxFuture<'static, Passage> {
        use Reply::{Decided, Executed, Refused, Resized, Signalled, Typed};
        let is_last = matches!(
            reply,
            Refused(_) | Resized(_) | Typed(_) | Signalled { .. } | Executed(_) | Decided
        );
        self.pass(is_last.then_some(LinkPoint::Reply), worker)
    }
}
