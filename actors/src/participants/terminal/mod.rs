//! A terminal: the actor that owns one run of a worker, from the moment that its host may exist.
//!
//! It holds the link to the host, writes each request once, and is the only one to change the
//! worker's status, to publish that, and to record that the program began or ended. It waits for
//! nothing. Tasks that share its fate do that, and tell it what they learn: one reads from the
//! host, one waits for the ledger, and one finishes any write that the host is slow to take.
//!
//! ```text
//! host ─▶ reading task ─▶ terminal ─▶ status ─▶ coordinator, acts, subscribers
//!                          │  ▲
//!                          ▼  │
//!                     recording task ─▶ coordinator
//! ```

mod actor;
mod link;
mod reading;
mod recording;
mod retry;
mod supervisor;

pub(crate) use self::actor::TerminalParts;
pub(crate) use self::recording::record_run;
pub(crate) use self::supervisor::Terminals;
