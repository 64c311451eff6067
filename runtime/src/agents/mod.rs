//! Adapters for agent programs, which run a *hook* around each prompt and tool call.
//!
//! An [`Adapter`] only translates, and calls neither a world nor a daemon. It reads what the
//! program gives its hook, turns a tool call into a [`Proposal`](crate::Proposal) or an
//! [`Account`](crate::Account), and words the reply. So it serves `stepin hook` and an embedder
//! alike:
//!
//! ```no_run
//! # use stepin::agents::{Adapter, ClaudeCode, GateDecision, HookEvent};
//! # async fn hook(agent: stepin::Agent, bytes: &[u8]) -> Result<(), stepin::Refusal> {
//! let input = ClaudeCode.read(bytes)?;
//! // News comes first, or it would tell of this very call as one that has no result.
//! let news = agent.news().await?;
//! let decision = if input.event == HookEvent::PreToolUse && ClaudeCode.is_gated(&input) {
//!     GateDecision::from(agent.request(ClaudeCode.proposal(&input)?).await)
//! } else {
//!     GateDecision::Abstain
//! };
//! print!("{}", ClaudeCode.reply(input.event, &decision, &news).stdout);
//! # Ok(())
//! # }
//! ```
//!
//! The programs run the tool if their hook fails. So a real gate answers its own errors too, with
//! [`Block::Refused`].
//!
//! Each program has one file. `input`, `tools` and `reply` hold the format that Claude Code and
//! Codex share, and `settings` installs the hook.

mod adapter;
mod claude_code;
mod codex;
mod decision;
mod input;
mod news;
mod programs;
mod reply;
mod settings;
mod tools;

pub use self::adapter::Adapter;
pub use self::claude_code::ClaudeCode;
pub use self::codex::Codex;
pub use self::decision::{Block, GateDecision};
pub use self::input::{HookEvent, HookInput};
pub use self::programs::{ADAPTERS, adapter};
pub use self::reply::HookReply;
pub use self::settings::{DECLARED_TIMEOUT, SettingsScope};
