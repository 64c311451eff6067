//! One adapter for each program. `shared_format` has the hooks that Claude Code and Codex share.

mod claude_code;
mod codex;
mod gemini;
mod list;
mod opencode;
mod shared_format;

pub use self::claude_code::ClaudeCode;
pub use self::codex::Codex;
pub use self::gemini::Gemini;
pub(crate) use self::list::Adapters;
pub use self::list::{ADAPTERS, adapter};
pub use self::opencode::Opencode;
