//! A running world: the tree that supervises its participants, the services that callers reach it
//! through, and subscriptions to it.

mod adoption;
mod expiry;
mod refusals;
mod services;
mod settings;
mod sockets;
mod status;
mod subscriptions;
mod tree;
mod wiring;

pub use self::refusals::{RefusalLog, Refused};
pub use self::services::Services;
pub use self::settings::Settings;
pub use self::status::{Inspector, Status};
pub use self::subscriptions::{Listed, Notice, RunUpdate, Subscription, Subscriptions, Update};
pub use self::tree::Tree;
