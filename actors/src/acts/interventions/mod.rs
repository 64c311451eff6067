//! A person's acts on a worker: resizing it, typing into it, and signalling it.

mod deed;
mod intervene;
mod observer;
mod perform;
mod unrecorded;

pub use self::deed::{Deed, MAX_TEXT};
pub use self::intervene::{InterventionRunner, Swept};
pub(crate) use self::observer::Observer;
pub(crate) use self::perform::InterventionParts;
