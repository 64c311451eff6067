//! Adapters for agents' programs: Claude Code, Codex CLI, Gemini CLI and opencode.
//!
//! An [`Adapter`] only translates, and calls neither a world nor a daemon. At a launch it fills in
//! a [`Setup`], which gives the program *hooks*: runs of `stepin hook` around each prompt and tool
//! call. In each of those it reads what the program says, and words the reply. A world uses the
//! adapters once [`Builder::adapt_agents`](crate::Builder::adapt_agents) has said where `stepin`
//! is. An embedder can also be the hook itself:
//!
//! ```no_run
//! # use stepin::agents::{Adapter, ClaudeCode, GateDecision, Verdict, context};
//! # use stepin::{Attestation, records::Oversight};
//! # async fn hook(agent: stepin::Agent, bytes: &[u8]) -> Result<(), stepin::Refusal> {
//! let mut event = ClaudeCode.read(bytes)?;
//! let (events, verdict) = event.under(Oversight::Gate);
//! agent.attest(Attestation::new(events)).await?;
//! let told = if event.takes_news() { context(&event, &agent.news().await?) } else { None };
//! let decision = match verdict {
//!     Verdict::Given(decision) => decision,
//!     Verdict::Ask(_, proposal) => GateDecision::from(agent.request(proposal).await),
//! };
//! print!("{}", ClaudeCode.reply(&event, &decision, told.as_deref()).stdout);
//! # Ok(())
//! # }
//! ```
//!
//! The programs run the tool if their hook fails. So a real gate answers its own errors too, with
//! [`Block::Refused`].
//!
//! | Folder | Job |
//! |---|---|
//! | `hook` | one run of a hook: its event, what is done about that, and what the agent is told |
//! | `setup` | what an adapter can give a launch |
//! | `install` | `hook install`, for a program that is started some other way |
//! | `programs` | one adapter for each program |

mod adapter;
mod hook;
mod install;
mod programs;
mod setup;

pub use self::adapter::Adapter;
pub use self::hook::{
    Block, GateDecision, HookEvent, HookReply, Moment, ToolKind, ToolUse, Verdict, briefing,
    context, is_first_on_the_path,
};
pub use self::install::{Installation, SettingsScope};
pub(crate) use self::programs::Adapters;
pub use self::programs::{ADAPTERS, ClaudeCode, Codex, Gemini, Opencode, adapter};
pub use self::setup::{Arguments, DECLARED_TIMEOUT, HOOKS_VARIABLE, Setup, Syntax};
