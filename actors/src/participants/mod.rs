//! The supervised actors, and the handle by which each is called. Each owns its state, and the
//! rules that they apply are in [`crate::model`].
//!
//! ```text
//! bracket ─ Command ─▶ coordinator ─ Append ─▶ receipts ─▶ writer thread
//!    │ ◀────────────────────── once durable ───────────────────┘
//!    └─ Ask ─▶ terminal ─▶ host
//! ```

pub(crate) mod coordinator;
mod deadlines;
mod faults;
pub(crate) mod peers;
pub(crate) mod receipts;
pub(crate) mod shared_ledger;
pub(crate) mod terminal;
pub(crate) mod workers;

pub use self::coordinator::Coordinator;
pub use self::deadlines::Deadlines;
pub(crate) use self::faults::Faults;
pub use self::faults::{HostLink, Killed, Passage, Point, Probe};
pub use self::peers::{Peers, PersonConnection};
pub use self::shared_ledger::SharedLedger;
pub use self::workers::WorkerList;
