//! What every decision takes, and what it gives.

use jiff::Timestamp;
use stepin_host::protocol::Attachment;

use super::records::{Body, Initiator};
use super::time::Reading;
use super::{Key, Name, PeerId, Recalled, Ref, Refusal, Signature, State};

/// A request to change the ledger.
pub trait Command: Send + 'static {
    /// What the caller hears once the records are durable.
    type Answer: Send + 'static;

    /// The stories that [`Facts::recalled`] must hold for this decision.
    fn recall(&self) -> Vec<Key> {
        Vec::new()
    }

    /// How to tell whether it landed, if its answer is lost: an act, and how many records that had
    /// before. If it has no more afterwards, the command never landed.
    fn witness(&self) -> Option<(Ref, usize)> {
        None
    }

    /// The worker whose acts must reach its host in the order in which they were recorded, if this
    /// admits such an act.
    fn ordered_with(&self) -> Option<&Name> {
        None
    }

    /// Decides against durable and queued records together.
    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<Self::Answer>, Refusal>;
}

/// Records to append, and what to say once they are durable.
///
/// A crash can keep any first part of the records, so each such part must be safe alone.
#[derive(Debug)]
pub struct Decision<A> {
    /// The records, which may be none.
    pub records: Vec<Body>,
    /// What the caller hears once they are durable.
    pub answer: A,
}

impl<A> Decision<A> {
    pub(crate) fn new(records: impl IntoIterator<Item = Body>, answer: A) -> Result<Self, Refusal> {
        Ok(Self { records: records.into_iter().collect(), answer })
    }
}

/// What admitting an act comes to.
#[derive(Debug)]
pub enum Admission<T, A> {
    /// Its attempt is the last of the records, and it may be performed once.
    Go(T),
    /// There is nothing to perform.
    Answered(A),
}

/// What is true outside the ledger at the moment of a decision.
pub trait Facts {
    /// The clock, which is read once for a decision.
    fn clock(&self) -> &Reading;
    /// The wall clock's time, from that one reading.
    fn now(&self) -> Timestamp {
        self.clock().now
    }
    /// Random bits, for a new id.
    fn entropy(&self) -> u64;
    /// The person on this connection, if it is still live.
    fn person(&self, peer: PeerId) -> Result<Initiator, Refusal>;
    /// What the runtime knows of this worker's host, while it is attached to one.
    fn terminal(&self, worker: &Name) -> Option<TerminalFacts>;
    /// Whether a bracket is still at work on this act.
    fn is_in_flight(&self, reference: Ref) -> bool;
    /// A story that [`Command::recall`] named.
    fn recalled(&self, key: &Key) -> &Recalled;
    /// Whether the disk reserve is held.
    fn has_reserve(&self) -> bool;
    /// The world's signature over `message`.
    fn sign(&self, message: &[u8]) -> Result<Signature, Refusal>;
}

/// What the runtime knows of an attached host.
#[derive(Clone, Debug)]
pub struct TerminalFacts {
    /// The run that it hosts.
    pub generation: u64,
    /// The link to it, on which an act's attempt rests.
    pub attachment: Attachment,
    /// Whether its program has ended.
    pub exited: bool,
    /// Whether it holds its processes stopped.
    pub frozen: bool,
    /// The attempts, by `seq`, whose commands it was last seen to be running.
    pub commands: Vec<u64>,
    /// Whether its agent's program has said what it is doing, and runs no tool in the foreground.
    pub at_prompt: bool,
}
