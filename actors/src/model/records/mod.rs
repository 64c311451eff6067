//! Every kind of record. They are typed, so no caller can forge a member.

mod authority;
pub(super) mod body;
mod effect;
mod intervention;
mod outcome;
mod questions;
mod worker;
mod world;

pub use self::authority::*;
pub use self::body::{
    AuthorityRecord, Body, EffectRecord, Group, InterventionRecord, Record, StorageRecord,
    WorkerRecord, WorldRecord,
};
pub use self::effect::*;
pub use self::intervention::*;
pub use self::outcome::*;
pub use self::questions::Subject;
pub use self::worker::*;
pub use self::world::*;
