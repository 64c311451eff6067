//! The list of adapters.

use super::adapter::Adapter;
use super::claude_code::ClaudeCode;
use super::codex::Codex;

/// Every program that has an adapter.
pub const ADAPTERS: &[&dyn Adapter] = &[&ClaudeCode, &Codex];

/// The adapter with this [`Adapter::name`].
pub fn adapter(name: &str) -> Option<&'static dyn Adapter> {
    ADAPTERS.iter().copied().find(|adapter| adapter.name() == name)
}
