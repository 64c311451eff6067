//! The list of adapters, and finding the one for a command.

use std::path::PathBuf;

use stepin_actors::boundary::{Occasion, Outfit, Outfitter};

use super::claude_code::ClaudeCode;
use super::codex::Codex;
use super::gemini::Gemini;
use super::opencode::Opencode;
use crate::agents::adapter::Adapter;
use crate::agents::setup::{Setup, is_among};
use crate::words::listed;
use crate::{Bytes, Code, Name, Refusal};

/// Every program that has an adapter.
pub const ADAPTERS: &[&dyn Adapter] = &[&ClaudeCode, &Codex, &Gemini, &Opencode];

/// These run the package or the command that follows them.
const RUNNERS: &str = "npx bunx pnpx env";

/// The adapter with this [`Adapter::name`], or this [`Adapter::command`].
pub fn adapter(name: &str) -> Option<&'static dyn Adapter> {
    ADAPTERS.iter().copied().find(|adapter| [adapter.name(), adapter.command()].contains(&name))
}

/// All of them, for a world whose hooks run the `stepin` at this path.
pub(crate) struct Adapters(pub PathBuf);

impl Outfitter for Adapters {
    fn recognise(&self, argv: &[Bytes]) -> Option<Name> {
        let is_passed_over = |word: &&Bytes| word.0.starts_with(b"-") || word.0.contains(&b'=');
        let command = match argv.split_first()? {
            (first, rest) if is_among(file_name(first)?, RUNNERS) => {
                rest.iter().find(|word| !is_passed_over(word))?
            }
            (first, _) => first,
        };
        Name::new(ADAPTERS.iter().find(|it| names(command, **it))?.name()).ok()
    }

    fn outfit(&self, occasion: &Occasion<'_>) -> Result<Outfit, Refusal> {
        let invalid = |why| Refusal::new(Code::RequestInvalid, why);
        let name = occasion.agent_program.name.as_str();
        let adapter = adapter(name).filter(|it| it.name() == name).ok_or_else(|| {
            let known = listed(ADAPTERS.iter().map(|adapter| adapter.name()));
            invalid(format!("no adapter is named {name}; there are {known}"))
        })?;
        let not_text = || invalid("the path of stepin is not UTF-8".into());
        let named_at = occasion.program.argv.iter().position(|word| names(word, adapter));
        let mut setup =
            Setup::new(occasion, self.0.to_str().ok_or_else(not_text)?, named_at.map(|it| it + 1));
        adapter.set_up(&mut setup)?;
        Ok(setup.finish())
    }
}

/// Whether a word of a command is the adapter's program or its package.
fn names(word: &Bytes, adapter: &dyn Adapter) -> bool {
    let version = word.0.strip_prefix(adapter.package().as_bytes());
    version.is_some_and(|it| it.is_empty() || it.starts_with(b"@"))
        || file_name(word) == Some(adapter.command())
}

fn file_name(word: &Bytes) -> Option<&str> {
    word.as_path().file_name()?.to_str()
}
