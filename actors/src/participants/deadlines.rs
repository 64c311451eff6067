//! How long each wait may take.

use std::time::Duration;

use crate::model::{Code, Refusal};

/// Longer ones could overflow when added to each other, or to the clock.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

/// How long each wait may take. Each must exceed the sum of those inside it, or an outer wait
/// would give up on an answer that an inner one was about to classify.
///
/// An act that shows progress, such as a typing span, is not held to `host` or `bracket`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deadlines {
    /// For learning whether a dead participant's work landed.
    pub witness: Duration,
    /// For a call to receipts, the peer registry or the supervisor of the terminals.
    pub participant: Duration,
    /// For an act's turn, its sending and the host's reply.
    pub host: Duration,
    /// For a decision and its append.
    pub coordinator: Duration,
    /// For admit, perform and settle.
    pub bracket: Duration,
    /// For a client of the server.
    pub client: Duration,
}

impl Default for Deadlines {
    fn default() -> Self {
        let [witness, participant, host, coordinator, bracket, client] =
            [1, 5, 10, 15, 45, 50].map(Duration::from_secs);
        Self { witness, participant, host, coordinator, bracket, client }
    }
}

impl Deadlines {
    /// The defaults, each divided by `divisor`.
    pub fn divided_by(divisor: u32) -> Self {
        let Self { witness, participant, host, coordinator, bracket, client } = Self::default();
        let [witness, participant, host, coordinator, bracket, client] =
            [witness, participant, host, coordinator, bracket, client]
                .map(|deadline| deadline / divisor.max(1));
        Self { witness, participant, host, coordinator, bracket, client }
    }

    /// How long a stopped worker gets between TERM and KILL.
    pub fn grace(&self) -> Duration {
        self.host * 3 / 10
    }

    pub(crate) fn check(&self) -> Result<(), Refusal> {
        let Self { witness, participant, host, coordinator, bracket, client } = *self;
        if [witness, participant, host, coordinator, bracket, client].iter().any(|d| *d > LONGEST) {
            return Err(Refusal::new(Code::ConfigInvalid, "a deadline is at most a year"));
        }
        let nesting = [
            ("witness", witness, Duration::ZERO),
            ("participant", participant, witness),
            ("host", host, participant),
            ("coordinator", coordinator, 2 * participant + witness),
            ("bracket", bracket, 2 * (coordinator + witness) + host),
            ("client", client, bracket),
        ];
        match nesting.into_iter().find(|(_, outer, inside)| outer <= inside) {
            Some((name, outer, inside)) => {
                let message = format!(
                    "the {name} deadline is {outer:?}, and must exceed the {inside:?} inside it"
                );
                Err(Refusal::new(Code::ConfigInvalid, message))
            }
            None => Ok(()),
        }
    }
}
