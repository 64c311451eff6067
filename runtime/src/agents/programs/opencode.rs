//! opencode.

use crate::agents::adapter::Adapter;
use crate::agents::hook::{GateDecision, HookEvent, HookReply};
use crate::agents::setup::Setup;
use crate::{Code, Refusal};

/// The adapter for opencode.
#[derive(Clone, Copy, Debug)]
pub struct Opencode;

impl Adapter for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn command(&self) -> &'static str {
        "opencode"
    }

    fn package(&self) -> &'static str {
        "opencode-ai"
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
