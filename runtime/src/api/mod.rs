//! The embedding API. The types keep a person, an agent and a reader apart.

mod agent;
mod authority;
mod person;
mod reader;
mod signer;
mod tail;
mod world;

pub use self::agent::Agent;
pub use self::person::Person;
pub use self::reader::Reader;
pub use self::signer::{Council, Signer};
pub use self::tail::Tail;
pub use self::world::{Builder, World};
