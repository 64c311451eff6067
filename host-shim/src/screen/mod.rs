//! The language of terminals: what one shows after a program's output, and what one sends.
//!
//! Viewers get output raw. The [`Screen`] serves only to repaint one that arrives late or has
//! another size, to keep the scrollback, to answer queries while no terminal is attached, and to
//! say which agent wants attention.

mod backlog;
mod cells;
mod clusters;
mod crop;
mod emulator;
mod escape;
mod flash;
mod history;
mod image_formats;
mod images;
mod key_forms;
mod keys;
mod model;
mod modes;
mod notice;
mod output;
mod paint;
mod painter;
mod palette;
mod queries;
mod size_reports;
mod stand_in;
#[cfg(test)]
mod tests;

pub(crate) use self::crop::Crop;
pub(crate) use self::flash::Flash;
pub(crate) use self::key_forms::holds_key;
pub(crate) use self::keys::{KeySorter, Sorted};
pub(crate) use self::modes::SIZE_REPORTS;
pub(crate) use self::notice::NoticeLine;
pub(crate) use self::output::{Noticed, Screen};
pub(crate) use self::size_reports::SizeReport;
pub use self::stand_in::StandIn;
