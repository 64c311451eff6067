//! One run of a hook, in the terms that all programs share.

mod briefing;
mod decision;
mod event;
mod news;
mod tool;

pub use self::briefing::briefing;
pub use self::decision::{Block, GateDecision, HookReply};
pub use self::event::{HookEvent, Moment, Verdict};
pub(super) use self::event::{lacks, name_of, parse};
pub use self::news::context;
pub(super) use self::tool::{Fields, OWN_COMMANDS};
pub use self::tool::{ToolKind, ToolUse, is_first_on_the_path};
