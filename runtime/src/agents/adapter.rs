//! What stepin must know of one agent program.

use super::hook::{GateDecision, HookEvent, HookReply};
use super::install::Installation;
use super::setup::Setup;
use crate::Refusal;

/// Translates between one program and stepin.
pub trait Adapter: Sync {
    /// Its name in `run --agent NAME` and `stepin hook NAME`.
    fn name(&self) -> &'static str;

    /// The command that starts the program.
    fn command(&self) -> &'static str;

    /// Its package, as `npx` is given it.
    fn package(&self) -> &'static str;

    /// Gives one launch its hooks, its state and its hosts. It refuses what would defeat them.
    fn set_up(&self, setup: &mut Setup<'_>) -> Result<(), Refusal>;

    /// Reads what the program wrote to its hook. A refusal quotes none of it.
    fn read(&self, bytes: &[u8]) -> Result<HookEvent, Refusal>;

    /// What the hook answers to `event`, with any `context` for the model.
    fn reply(&self, event: &HookEvent, decision: &GateDecision, context: Option<&str>)
    -> HookReply;

    /// For a program that waits for its hook even once it has given the call up, as on Esc: says,
    /// each time that it is asked, whether that has happened to the call in `bytes`.
    fn watch_call(&self, _bytes: &[u8]) -> Option<Box<dyn FnMut() -> bool + Send>> {
        None
    }

    /// How the hook is put into the program's own settings, if it can be.
    fn installation(&self) -> Option<Installation> {
        None
    }
}
