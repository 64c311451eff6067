//! What an agent's program says of itself through its hooks: its tool calls, what it is doing, and
//! which conversation it is in. None of it needs authority, and none of it gives any.
//!
//! | File | Job |
//! |---|---|
//! | `events` | what a hook can say |
//! | `spool` | where it leaves that while the runtime does not answer |
//! | `tracker` | what one run has said so far |
//! | `hearing` | turns events into records and activity |
//! | `following` | watches each run's cues, its spool and its end |

mod events;
mod following;
mod hearing;
mod spool;
mod tracker;

pub use self::events::{AgentEvent, Attestation, ToolCall, WhichCalls};
pub use self::hearing::Attestations;
pub use self::spool::Spool;
pub(super) use self::tracker::Tracker;
