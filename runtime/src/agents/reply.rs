//! The hook's answer, in the format that Claude Code and Codex share.

use serde_json::json;

use super::decision::GateDecision;
use super::input::HookEvent;
use super::news;
use crate::News;

/// In bytes. Claude Code takes 10,000 characters, and Codex 2,500 tokens at about 4 bytes each.
const MAX_TEXT: usize = 8000;
/// Both programs block the call on this status, given a reason on standard error.
const BLOCKING_STATUS: u8 = 2;

/// What a hook answers its program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HookReply {
    /// For standard output, after which the hook exits with 0. It may be empty.
    pub stdout: String,
    /// For a blocked call, if `stdout` cannot be written: the exit status, and the line for
    /// standard error, that block it too.
    pub fallback: Option<(u8, String)>,
}

pub(super) fn word(event: HookEvent, decision: &GateDecision, heard: &News) -> HookReply {
    let mut specific = json!({ "hookEventName": event });
    let mut fallback = None;
    if let GateDecision::Block(block) = decision {
        // Some versions of Codex run the tool if a denial has `additionalContext` beside it.
        let mut reason = block.in_words();
        if let Some(news) = news::in_words(heard, MAX_TEXT - reason.len()) {
            reason = format!("{reason}\n\n{news}");
        }
        specific["permissionDecision"] = "deny".into();
        specific["permissionDecisionReason"] = reason.as_str().into();
        fallback = Some((BLOCKING_STATUS, reason));
    } else {
        let allows = matches!(decision, GateDecision::Allow);
        if allows {
            specific["permissionDecision"] = "allow".into();
            specific["permissionDecisionReason"] = "Approved in stepin.".into();
        }
        match news::in_words(heard, MAX_TEXT) {
            Some(news) => specific["additionalContext"] = news.into(),
            None if allows => {}
            None => return HookReply::default(),
        }
    }
    HookReply { stdout: format!("{}\n", json!({ "hookSpecificOutput": specific })), fallback }
}
