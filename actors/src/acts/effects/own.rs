//! An embedder's own kind of effect, which their code performs inside the bracket.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use stepin_host::protocol::{Bytes, Stream};
use tokio::time::timeout;

use super::kinds::{DEFAULT_TIMEOUT, Proposal};
use super::sink::{Ending, Sink};
use crate::acts::bracket::Permit;
use crate::model::commands::Go;
use crate::model::records::{Attester, Reason, Verdict};
use crate::model::{Code, Name, RecordId};
use crate::views::Claim;

/// Longer ones could overflow when added to the clock.
const LONGEST_TIMEOUT: Duration = Duration::from_hours(365 * 24);

/// An effect that the embedder's own code carries out.
///
/// It is decided like any other, and `perform` is called at most once under its id, after the
/// attempt is durable. If that panics or runs out of time, or the world ends under it, the outcome
/// is unknown until a person reconciles it. A freeze keeps it from beginning, and does not
/// interrupt it.
#[must_use]
pub struct OwnAct {
    pub(super) proposal: Proposal,
    pub(super) performer: Performer,
}

/// What an [`OwnAct`] is performed with.
#[derive(Debug)]
#[non_exhaustive]
pub struct Approved {
    /// The agent that asked.
    pub actor: Name,
    /// Its id for the act. With the agent's name, that makes a key for a service that takes one.
    pub id: Name,
    /// The record of the attempt.
    pub attempt: RecordId,
    payload: Bytes,
}

/// What an embedder's code found of its own act.
#[derive(Clone, Debug)]
#[must_use]
pub struct Measurement {
    verdict: Verdict,
    status: Option<u16>,
    cause: Option<String>,
    output: Vec<u8>,
}

type Perform = Box<dyn FnOnce(Approved) -> BoxFuture<'static, Measurement> + Send>;

pub(super) struct Performer {
    /// Each pass of the asking shares this, and only the one with a permit takes it.
    perform: Mutex<Option<Perform>>,
    timeout: Duration,
}

impl OwnAct {
    /// A JSON payload, which is what a person approves, under the agent's own id for this one
    /// carrying out of it.
    ///
    /// The payload's members decide its [`Class`](crate::model::approval::Class), and so which
    /// grants reach it. `{"tool": NAME, "input": …}` is of the class `Other`, with the scope
    /// `NAME`.
    pub fn new<F: Future<Output = Measurement> + Send + 'static>(
        id: impl ToString,
        payload: impl Into<Vec<u8>>,
        perform: impl FnOnce(Approved) -> F + Send + 'static,
    ) -> Self {
        let perform: Perform = Box::new(|approved| perform(approved).boxed());
        let performer = Performer { perform: Mutex::new(Some(perform)), timeout: DEFAULT_TIMEOUT };
        Self { proposal: Proposal::new(id, payload), performer }
    }

    /// Gives it this long, and not 60 s. Past that its future is dropped, and it is INDETERMINATE.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.performer.timeout = timeout.min(LONGEST_TIMEOUT);
        self
    }

    /// Adds what the agent says about it.
    pub fn claim(self, claim: Claim) -> Self {
        Self { proposal: self.proposal.claim(claim), ..self }
    }
}

impl Approved {
    /// The payload as it was approved. Act on this, so that what is done is what was shown.
    pub fn payload<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_slice(&self.payload.0)
    }
}

impl Measurement {
    /// It was seen to be carried out, however well.
    pub fn applied() -> Self {
        Self::new(Verdict::Applied(Attester::Embedder), None)
    }

    /// It provably never began. `cause` is told to the caller, and not saved.
    pub fn refused(cause: impl ToString) -> Self {
        Self::new(Verdict::Refused(Attester::Embedder, Code::NotPerformed), Some(cause.to_string()))
    }

    /// INDETERMINATE: it may have taken effect, as when a request was sent and no answer came.
    pub fn unknown(cause: impl ToString) -> Self {
        let verdict = Verdict::Indeterminate(Attester::Embedder, Reason::EmbedderUnsure);
        Self::new(verdict, Some(cause.to_string()))
    }

    /// Adds an exit status or a status code.
    pub fn status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }

    /// Adds its output, of which the first 1 MiB is saved, and given again if the id is repeated.
    pub fn output(self, output: impl Into<Vec<u8>>) -> Self {
        Self { output: output.into(), ..self }
    }

    fn new(verdict: Verdict, cause: Option<String>) -> Self {
        Self { verdict, status: None, cause, output: Vec::new() }
    }
}

impl Performer {
    pub async fn run(
        &self,
        permit: &Permit<'_, Go>,
        payload: &[u8],
        sink: &mut Sink<'_>,
    ) -> Ending {
        let perform = self.perform.lock().take().expect("a call gets at most one permit");
        let approved = Approved {
            actor: permit.instructions.of.actor.clone(),
            id: permit.instructions.of.invocation_id.clone(),
            attempt: RecordId(permit.seq),
            payload: Bytes(payload.into()),
        };
        permit.clock.extend(self.timeout);
        let performing = AssertUnwindSafe(async { perform(approved).await }).catch_unwind();
        let unknown = |reason| Ending::from(Verdict::Indeterminate(Attester::Runtime, reason));
        let Measurement { verdict, status, cause, output } =
            match timeout(self.timeout, performing).await {
                Ok(Ok(measurement)) => measurement,
                Ok(Err(_)) => {
                    let cause = Some("the code that performs it panicked".into());
                    return Ending { cause, ..unknown(Reason::ParticipantIndeterminate) };
                }
                Err(_) => return unknown(Reason::TimedOut),
            };
        // It is over, so its outcome must not wait for a watcher to take the output.
        sink.output.keep(Stream::Stdout, &output);
        Ending { verdict, status, cause }
    }
}
