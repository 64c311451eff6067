//! The embedding API: a world, its handles, and the requests that each handle can make.
//!
//! A request is declared once, in `requests`, and answered in `handlers`. The handles' methods and
//! the socket are both made from that declaration.

mod caller;
mod declare;
mod handlers;
mod handles;
mod request;
pub mod requests;
mod shortcuts;
mod signer;
mod world;

pub(crate) use self::caller::Credentials;
pub use self::caller::{Audience, Caller};
pub use self::handles::{Agent, Council, Person, Reader};
pub use self::request::{Calls, Declared, Request, Topic};
pub(crate) use self::request::{Visitor, answer, follow};
pub use self::signer::Signer;
pub use self::world::{Builder, World};
