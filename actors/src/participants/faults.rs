//! Where faults can enter, besides the storage. Only the caller who builds a world can supply them.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture};
use stepin_host::protocol::{Ask, Reply};

use crate::model::Name;
use crate::otp::Census;

/// A place in the runtime's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Point {
    /// A bracket has done nothing yet.
    BeforeAdmit,
    /// A bracket's attempt is durable, and nothing has been sent.
    BeforeSend,
    /// A bracket has measured its outcome, and not asked for it to be appended.
    BeforeSettle,
    /// A bracket's outcome is durable, and its caller has not been told.
    BeforeReply,
    /// The peer registry has taken up a call.
    Binding,
    /// The coordinator has taken up a command, and not decided it.
    Deciding,
    /// Receipts has an append, and has not queued it for writing.
    Appending,
    /// A terminal has taken up an act, and not written it.
    Sending,
    /// A terminal's reading task has a message from the host, and has not passed it on.
    Hearing,
    /// A terminal's recording task has a start or an end, and has not asked for it to be appended.
    Recording,
}

/// Makes the actor that reached a point die there.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("killed by a probe")]
pub struct Killed;

/// Is awaited by each actor that reaches a [`Point`].
pub trait Probe: Send + Sync + 'static {
    /// The actor goes on, or dies, when the future is ready.
    fn reached(&self, point: Point, census: &Arc<Census>)
    -> BoxFuture<'static, Result<(), Killed>>;
}

/// What becomes of a message on its way to or from a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passage {
    /// It arrives.
    Pass,
    /// It vanishes.
    Lose,
    /// The link fails under it.
    Break,
}

/// Stands between each terminal and its host. Later messages wait behind one that it holds.
pub trait HostLink: Send + Sync + 'static {
    /// Decides the fate of a request.
    fn outgoing(&self, worker: &Name, ask: &Ask) -> BoxFuture<'static, Passage>;
    /// Decides the fate of a reply.
    fn incoming(&self, worker: &Name, reply: &Reply) -> BoxFuture<'static, Passage>;
}

/// The sources of faults that a world was built with. Outside tests it has none.
#[derive(Clone)]
pub(crate) struct Faults {
    pub probe: Option<Arc<dyn Probe>>,
    pub link: Option<Arc<dyn HostLink>>,
    /// The actors that a probe can kill.
    pub census: Arc<Census>,
}

impl Faults {
    pub async fn reach(&self, point: Point) -> Result<(), Killed> {
        match &self.probe {
            Some(probe) => probe.reached(point, &self.census).await,
            None => Ok(()),
        }
    }

    pub fn outgoing(&self, worker: &Name, ask: &Ask) -> impl Future<Output = Passage> + use<> {
        let fate = OptionFuture::from(self.link.as_ref().map(|link| link.outgoing(worker, ask)));
        fate.map(|fate| fate.unwrap_or(Passage::Pass))
    }

    pub async fn incoming(&self, worker: &Name, reply: &Reply) -> Passage {
        match &self.link {
            Some(link) => link.incoming(worker, reply).await,
            None => Passage::Pass,
        }
    }
}
