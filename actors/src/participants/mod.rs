//! The supervised actors. They carry messages: the rules are in [`crate::model`].
//!
//! ```text
//! bracket ─ Command ─▶ coordinator ─ Append ─▶ receipts ─▶ writer thread
//!    │ ◀────────────────────── once durable ───────────────────┘
//!    └─ Ask ─▶ terminal ─▶ host
//! ```

mod books;
pub(crate) mod coordinator;
pub(crate) mod desk;
pub(crate) mod lane;
mod link;
pub(crate) mod peers;
pub(crate) mod receipts;
pub(crate) mod terminal;
