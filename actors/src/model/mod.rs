//! Records and rules. Nothing here waits, reads a clock or touches a disk.
//!
//! | Module | Job |
//! |---|---|
//! | [`records`] | what the ledger stores |
//! | [`state`] | what those records add up to |
//! | [`commands`] | decisions, which turn the state into new records or a refusal |
//! | [`audit`] | the laws, checked again from the records alone |

pub mod activity;
pub mod approval;
pub mod audit;
mod class;
mod code;
mod command;
pub mod commands;
mod component;
mod crypto;
mod ids;
mod name;
mod opaque;
pub mod proof;
pub mod records;
mod reference;
mod refusal;
pub mod scope;
mod spelling;
pub mod state;
mod story_key;
mod terms;
pub mod time;
pub mod view;
mod worktree;

pub use self::code::Code;
pub use self::command::{Admission, Command, Decision, Facts, TerminalFacts};
pub use self::component::Component;
pub(crate) use self::crypto::from_hex;
pub use self::crypto::{Digest, PublicKey, Signature};
pub use self::ids::{PeerId, RecordId};
pub use self::name::Name;
pub use self::opaque::{BootId, GrantRef, Incarnation, LocusRef, WorkerRef, WorldRef};
pub use self::records::body::Recalled;
pub use self::reference::{CallRef, EffectRef, InterventionRef, Ref, RefKind, RefPrefix};
pub use self::refusal::{Happened, Refusal, Unknown};
pub use self::state::{AgentId, State};
pub use self::story_key::{Key, Side};
pub(crate) use self::terms::Recipe;
pub use self::terms::Terms;
pub use self::worktree::Worktree;
