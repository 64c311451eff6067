//! What stepin must know of one agent program.

use std::io;
use std::path::{Path, PathBuf};

use super::decision::GateDecision;
use super::input::{HookEvent, HookInput};
use super::reply::HookReply;
use super::settings::SettingsScope;
use crate::approval::Payload;
use crate::{Account, News, Proposal, Refusal};

/// Translates between one program's hooks and stepin.
pub trait Adapter: Sync {
    /// Its name in `stepin hook NAME`.
    fn name(&self) -> &'static str;

    /// The command that starts the program.
    fn command(&self) -> &'static str;

    /// Reads what the program wrote to its hook. A refusal quotes none of it.
    fn read<'a>(&self, bytes: &'a [u8]) -> Result<HookInput<'a>, Refusal>;

    /// The tools that only read or plan, and so need no decision.
    fn harmless_tools(&self) -> &'static [&'static str];

    /// All that a tool call asks for, as a person will be shown it.
    fn payload(&self, input: &HookInput) -> Result<Payload, Refusal>;

    /// What became of a tool call, if this event follows one. The tool's output is not kept.
    fn account(&self, input: &HookInput) -> Option<Account>;

    /// What the hook answers to `event`, with the news for the agent.
    fn reply(&self, event: HookEvent, decision: &GateDecision, news: &News) -> HookReply;

    /// The file that holds the program's hooks in this scope, if it has such a scope.
    fn settings_file(&self, scope: SettingsScope) -> io::Result<Option<PathBuf>>;

    /// Has the program run `stepin`, a path or a name, as its hook. With `gate`, each tool call
    /// waits for a decision. The rest of the file keeps its bytes. Says whether it changed.
    fn install(&self, file: &Path, stepin: &str, gate: bool) -> io::Result<bool>;

    /// Takes out what [`Self::install`] wrote, and says whether the file changed.
    fn uninstall(&self, file: &Path, stepin: &str) -> io::Result<bool>;

    /// What a person must still do once the hook is new or has changed.
    fn after_install(&self) -> Option<&'static str> {
        None
    }

    /// Whether a gate decides calls of this event's tool. An unknown tool is gated.
    fn is_gated(&self, input: &HookInput) -> bool {
        input.tool_name.as_deref().is_none_or(|tool| !self.harmless_tools().contains(&tool))
    }

    /// The request for a tool call. A program repeats a call under a new id, so this joins a
    /// waiting request that has the same payload.
    fn proposal(&self, input: &HookInput) -> Result<Proposal, Refusal> {
        Ok(Proposal::new(input.call_id()?, self.payload(input)?.canonical()).or_same_payload())
    }
}
