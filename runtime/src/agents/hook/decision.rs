//! What a gate decided about a tool call, and the words that tell the agent why it was blocked.

use std::time::Duration;

use crate::{Code, EffectAnswer, Refusal};

/// The most of a refusal's message that the agent is given, in bytes.
const MAX_CAUSE: usize = 3000;

/// What a hook says about a tool call.
#[derive(Clone, Debug)]
pub enum GateDecision {
    /// Nothing, so the program's own permissions decide.
    Abstain,
    /// It may run, once, and the program is not to ask.
    Allow,
    /// It must not run.
    Block(Block),
}

/// Why a tool call must not run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Block {
    /// It was denied, or no decision could be had.
    Refused(Refusal),
    /// The hook's deadline, of this length, passed with no decision.
    Undecided(Duration),
    /// It was approved, but the deadline passed before the hook could say so.
    TooLate,
    /// Its id has a result already.
    Spent,
}

/// What a hook answers its program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HookReply {
    /// For standard output, after which the hook exits with 0. It may be empty.
    pub stdout: String,
    /// For a blocked call, if `stdout` cannot be written: the line for standard error that blocks
    /// it too, together with [`Self::BLOCKING_STATUS`].
    pub fallback: Option<String>,
}

impl HookReply {
    /// Each program blocks a call whose hook exits so.
    pub const BLOCKING_STATUS: u8 = 2;

    pub(in crate::agents) fn of(json: &serde_json::Value, fallback: Option<String>) -> Self {
        Self { stdout: format!("{json}\n"), fallback }
    }
}

/// The answer to a call's proposal. Only a go-ahead allows it.
impl From<Result<EffectAnswer, Refusal>> for GateDecision {
    fn from(answer: Result<EffectAnswer, Refusal>) -> Self {
        match answer {
            Ok(EffectAnswer::GoAhead) => Self::Allow,
            Ok(_) => Self::Block(Block::Spent),
            Err(refusal) => Self::Block(Block::Refused(refusal)),
        }
    }
}

impl Block {
    /// Why, for the agent.
    pub fn in_words(&self) -> String {
        let words = match self {
            Self::Refused(refusal) => &refused(refusal),
            Self::Undecided(deadline) => &format!(
                "expired. Nobody decided within {}, so this call did not run. \
                 It can be asked for again.",
                humantime::format_duration(*deadline)
            ),
            Self::TooLate => {
                "expired. Its approval came after the hook's deadline, so this call did not run. \
                 It can be asked for again."
            }
            Self::Spent => {
                "blocked. A call under this id has a result already, and does not run twice."
            }
        };
        format!("stepin: {words}")
    }
}

fn refused(Refusal { code, message, .. }: &Refusal) -> String {
    let cut = message.floor_char_boundary(MAX_CAUSE);
    let cause = format!("{}{}", &message[..cut], if cut < message.len() { "…" } else { "" });
    let words = match code {
        Code::ApprovalDenied => &format!("denied. This call did not run, because {cause}"),
        Code::ApprovalExpired => {
            "expired. The request's time ran out, so this call did not run. \
             It can be asked for again."
        }
        Code::ApprovalVoided | Code::WorkerFrozen => {
            "voided. A freeze or a repair took this agent's requests away, so this call did not \
             run. It can be asked for again after a thaw."
        }
        Code::RequestWithdrawn => "withdrawn. The call was given up, and did not run.",
        Code::InvocationInProgress | Code::InvocationRequiresReconciliation => {
            "unknown. A call under this id was let through before, and its outcome is unknown: \
             it may have taken effect. It did not run again."
        }
        _ => &format!(
            "blocked. No decision could be had, so this call did not run ({code}: {cause}). \
             That is no person's answer."
        ),
    };
    words.into()
}
