//! Gemini CLI.

use crate::agents::adapter::Adapter;
use crate::agents::hook::{GateDecision, HookEvent, HookReply};
use crate::agents::setup::Setup;
use crate::{Code, Refusal};

/// The adapter for Gemini CLI.
#[derive(Clone, Copy, Debug)]
pub struct Gemini;

impl Adapter for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn command(&self) -> &'static str {
        "gemini"
    }

    fn package(&self) -> &'static str {
        "@google/gemini-cli"
    }

    fn set_up(&self, setup: &mut Setup<'_>) -> Result<(), Refusal> {
        setup.start_silent();
        Ok(())
    }

    fn read(&self, _: &[u8]) -> Result<HookEvent, Refusal> {
        Err(Refusal::new(Code::RequestInvalid, "it is given no hooks"))
    }

    fn reply(&self, _: &HookEvent, _: &GateDecision, _: Option<&str>) -> HookReply {
        HookReply::default()
    }
}
