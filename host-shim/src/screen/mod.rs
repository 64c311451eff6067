//! The language of terminals: what one shows after a program's output, and what one sends.
//!
//! Viewers get output raw. The [`Screen`] serves only to repaint one that arrives late, to
//! answer queries while no terminal is attached, and to say which agent wants attention.

mod backlog;
mod escape;
mod flash;
mod keys;
mod model;
mod modes;
mod notice;
mod output;
mod paint;
mod queries;
mod size_reports;
mod stand_in;

pub(crate) use self::flash::Flash;
pub(crate) use self::keys::{KeySorter, Sorted};
pub(crate) use self::modes::SIZE_REPORTS;
pub(crate) use self::notice::NoticeLine;
pub(crate) use self::output::{Noticed, Screen};
pub(crate) use self::size_reports::CellPixels;
pub use self::stand_in::StandIn;
