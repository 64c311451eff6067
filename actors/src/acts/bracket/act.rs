//! What a kind of act supplies to the bracket, and what it is given.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use crate::model::{Admission, Command, Name, Refusal};
use crate::participants::workers::Turn;

/// One kind of act.
pub(crate) trait Act: Send + 'static {
    /// Appends the attempt.
    type Admit: Command<Answer = Admission<Self::Instructions, Self::Standing>>;
    /// What admitting hands to performing.
    type Instructions: Send + 'static;
    /// What admitting answers when there is nothing to perform.
    type Standing: Into<Self::Answer> + Send + 'static;
    /// What performing measures.
    type Measured: Send + Sync;
    /// What the caller hears.
    type Answer: Send + 'static;

    /// Its worker or agent, and a word for it, for the tree.
    fn label(&self) -> (&Name, &'static str);

    /// Whether it must get through when the runtime is overloaded.
    fn is_urgent(&self) -> bool {
        false
    }

    fn perform(
        self,
        permit: Permit<'_, Self::Instructions>,
    ) -> impl Future<Output = Self::Measured> + Send;

    /// Appends the outcome, if there is one to append yet.
    fn settle(measured: &Self::Measured) -> Option<impl Command<Answer = ()> + use<Self>>;

    fn answer(measured: Self::Measured, recorded: Result<(), Refusal>) -> Self::Answer;
}

/// The right to perform one act, once. It cannot be cloned, and only the bracket can make one,
/// which it does once the attempt is durable.
pub(crate) struct Permit<'a, T> {
    pub instructions: T,
    /// The attempt's place in the ledger.
    pub seq: u64,
    pub turn: Option<Turn>,
    pub clock: &'a BracketClock,
    pub(super) _from_a_bracket: (),
}

/// A bracket's deadline.
pub(crate) struct BracketClock {
    due: Mutex<Instant>,
    allowance: Duration,
}

impl BracketClock {
    pub(super) fn new(allowance: Duration) -> Self {
        Self { due: Mutex::new(Instant::now() + allowance), allowance }
    }

    /// Starts the deadline anew, `expected` from now.
    pub fn extend(&self, expected: Duration) {
        *self.due.lock() = Instant::now() + expected + self.allowance;
    }

    pub(super) async fn limit<T>(&self, mut work: impl Future<Output = T> + Unpin) -> Option<T> {
        loop {
            let due = *self.due.lock();
            match timeout_at(due, &mut work).await {
                Ok(done) => return Some(done),
                Err(_) if *self.due.lock() > due => {}
                Err(_) => return None,
            }
        }
    }
}
