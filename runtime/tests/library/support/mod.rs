//! A private world for each test, and what all topics need to drive and check it.

mod asking;
mod checks;
pub mod countdown;
mod files;
pub mod forger;
mod processes;
mod rig;
mod waiting;

pub use self::asking::*;
pub use self::checks::*;
pub use self::files::*;
pub use self::processes::*;
pub use self::rig::*;
pub use self::waiting::*;
