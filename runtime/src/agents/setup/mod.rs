//! What an adapter can give a launch.

mod arguments;
mod files;
mod launch;

pub(super) use self::arguments::is_among;
pub use self::arguments::{Arguments, Syntax};
pub(super) use self::files::{json_in, merge, unreadable};
pub(super) use self::launch::hook_command;
pub use self::launch::{DECLARED_TIMEOUT, HOOKS_VARIABLE, Setup};
