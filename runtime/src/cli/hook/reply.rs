//! What the hook prints.

use std::io::{self, Write};
use std::time::Duration;

use serde_json::json;
use stepin::{Code, News, Refusal};

use super::input::Event;
use super::{Program, news};

/// In bytes. Claude Code takes 10,000 characters, and Codex 2,500 tokens at about 4 bytes each.
const MAX_TEXT: usize = 8000;
const MAX_CAUSE: usize = 3000;
/// Both programs block the call on this status, given a reason on standard error.
const BLOCKING_STATUS: u8 = 2;

pub enum Verdict {
    /// The program's own permissions decide.
    None,
    Allow,
    Block(Block),
}

pub enum Block {
    Refused(Refusal),
    /// The hook's deadline passed with no decision.
    Undecided(Duration),
    /// It passed before the hook could pass an approval on.
    TooLate,
    /// The id has a result already.
    Spent,
}

/// Gives the exit status.
pub fn print(program: Program, event: Event, verdict: &Verdict, heard: &News) -> u8 {
    let mut specific = json!({ "hookEventName": event });
    if let Verdict::Block(block) = verdict {
        // Some versions of Codex run the tool if a denial has `additionalContext` beside it.
        let mut reason = block.in_words();
        if let Some(news) = news::in_words(heard, MAX_TEXT - reason.len()) {
            reason = format!("{reason}\n\n{news}");
        }
        specific["permissionDecision"] = "deny".into();
        specific["permissionDecisionReason"] = reason.as_str().into();
        return write(specific).map_or_else(|_| block_by_status(&reason), |()| 0);
    }
    // To Codex a bare `allow` is a failed hook, and silence lets the call go on.
    let allows = matches!(verdict, Verdict::Allow) && program == Program::ClaudeCode;
    if allows {
        specific["permissionDecision"] = "allow".into();
        specific["permissionDecisionReason"] = "Approved in stepin.".into();
    }
    match news::in_words(heard, MAX_TEXT) {
        Some(news) => specific["additionalContext"] = news.into(),
        None if allows => {}
        None => return 0,
    }
    let _ = write(specific);
    0
}

fn write(specific: serde_json::Value) -> io::Result<()> {
    let line = format!("{}\n", json!({ "hookSpecificOutput": specific }));
    io::stdout().write_all(line.as_bytes())
}

fn block_by_status(reason: &str) -> u8 {
    let _ = writeln!(io::stderr(), "{reason}");
    BLOCKING_STATUS
}

impl Block {
    fn in_words(&self) -> String {
        let words = match self {
            Self::Refused(refusal) => &refused(refusal),
            Self::Undecided(deadline) => &format!(
                "expired. Nobody decided within {}, so this call did not run. \
                 The request may still be waiting, and the same call made again joins it.",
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
