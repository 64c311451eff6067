//! The ledger: a hash-chained journal, which is the truth, and indexes that are made from it.
//!
//! ```text
//! append ─▶ journal ─ sync ─▶ view (state, indexes) ─▶ readers
//!                               └─ now and then ─▶ checkpoint in the root, indexes on disk
//! ```
//!
//! Everything here blocks. The receipts actor gathers appends into batches, and holds the thread
//! that writes them.
//!
//! `handle` holds the parts of a [`Ledger`], and other files each give it one job. From the bottom:
//! `write`, `checkpoint`, `seal`, `store`, `replay`, `recover`, `append`, `read`, `upkeep`,
//! `repair` and `open`. Each calls only those before it.

mod append;
mod checkpoint;
mod clock;
mod damage;
mod error;
mod evidence;
mod growth;
mod handle;
mod home;
mod home_checks;
mod index;
mod journal;
mod key;
pub mod line;
mod lookup;
mod open;
mod options;
mod payloads;
mod query;
mod quota;
mod read;
mod recover;
mod repair;
mod replay;
mod reserve;
mod root;
mod seal;
mod segment;
pub mod storage;
mod store;
mod tenancy;
mod upkeep;
mod view;
mod write;
mod writer;

pub use self::clock::{Clock, SystemClock, uptime};
pub use self::damage::Damage;
pub use self::evidence::{Flaw, Verification, Verify};
pub use self::handle::Ledger;
pub use self::home::Home;
pub use self::key::SecretKey;
pub use self::options::{Limits, Options, PAYLOAD_QUOTA, ReplayProgress, RootPlace};
pub use self::payloads::{MAX_PAYLOAD, Payloads};
pub use self::query::{Page, Query, Story};
pub use self::read::Recollection;
pub use self::repair::RepairPlan;
pub use self::root::{Assurance, Root};
pub use self::tenancy::OpenHome;
pub use self::upkeep::Closing;
pub use self::writer::LedgerWriter;
