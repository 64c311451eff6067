//! A tool's reply: what happened, and what to do next.

use rmcp::model::{CallToolResult, ContentBlock};
use stepin::{AgentRecord, Code, EffectAnswer, Happened, Page, Performed, Refusal, Stream};

use super::excerpt::Excerpt;
use crate::cli::print::agent_record::in_words;
use crate::cli::print::effect::{doubt_about, finding_in_words, refusal_of, repetition_of};
use crate::cli::print::output::explain;

const IF_DENIED: &str = "Do not ask again or look for another way, unless the person tells you to.";
const IF_UNKNOWN: &str =
    "It may have happened, so do not repeat it under a new id. Tell the person.";

/// What an effect's status and its standard output are called.
#[derive(Clone, Copy)]
pub struct Labels {
    pub status: &'static str,
    pub stdout: &'static str,
}

/// What an effect has given so far.
#[derive(Default)]
pub struct Outputs {
    stdout: Excerpt,
    stderr: Excerpt,
}

impl Outputs {
    pub fn push(&mut self, stream: Stream, bytes: &[u8]) {
        match stream {
            Stream::Stdout => self.stdout.push(bytes),
            Stream::Stderr => self.stderr.push(bytes),
        }
    }
}

/// Only an effect that ran to its end is a success, whatever its status.
pub fn of_effect(
    answer: Result<EffectAnswer, Refusal>,
    mut outputs: Outputs,
    labels: Labels,
) -> CallToolResult {
    let verdict = match answer {
        Ok(EffectAnswer::Done(done)) => {
            if done.repeated {
                outputs.push(Stream::Stdout, &done.stdout.0);
                outputs.push(Stream::Stderr, &done.stderr.0);
            }
            verdict_on(&done, labels)
        }
        Ok(EffectAnswer::Reconciled { finding, reason, .. }) => {
            Err(format!("stepin: {}", finding_in_words(finding, reason.as_deref())))
        }
        Ok(EffectAnswer::GoAhead) => unreachable!("only a proposal is told to go ahead"),
        Err(refusal) => Err(with_advice(&refusal)),
    };
    let (Ok(mut text) | Err(mut text)) = verdict.clone();
    for (label, excerpt) in [(labels.stdout, outputs.stdout), ("stderr", outputs.stderr)] {
        if !excerpt.is_empty() {
            text += &format!("\n--- {label} ---\n{excerpt}");
        }
    }
    let reply = if verdict.is_ok() { CallToolResult::success } else { CallToolResult::error };
    reply(vec![ContentBlock::text(text)])
}

pub fn of_records(page: &Page<AgentRecord>) -> CallToolResult {
    let count = format!("{} of {} records, oldest first.", page.items.len(), page.total);
    let lines = Vec::from_iter([count].into_iter().chain(page.items.iter().map(in_words)));
    CallToolResult::success(vec![ContentBlock::text(lines.join("\n"))])
}

/// Anything but a refusal is a fault in the call's arguments.
pub fn of_error(error: anyhow::Error) -> CallToolResult {
    let invalid = |error| Refusal::new(Code::RequestInvalid, format!("{error:#}"));
    let refusal = error.downcast().unwrap_or_else(invalid);
    CallToolResult::error(vec![ContentBlock::text(with_advice(&refusal))])
}

fn verdict_on(done: &Performed, labels: Labels) -> Result<String, String> {
    let repeated = done.repeated.then(|| format!("\nstepin: {}", repetition_of(done)));
    let repeated = repeated.unwrap_or_default();
    if let Some(refusal) = refusal_of(done) {
        Err(with_advice(&refusal) + &repeated)
    } else if let Some(doubt) = doubt_about(done) {
        Err(format!("stepin: {doubt} {IF_UNKNOWN}{repeated}"))
    } else {
        Ok(format!("{} {}{repeated}", labels.status, done.status.unwrap_or_default()))
    }
}

fn with_advice(refusal: &Refusal) -> String {
    let advice = match refusal.code {
        Code::ApprovalDenied => IF_DENIED,
        _ if refusal.happened != Happened::Nothing => IF_UNKNOWN,
        _ => "",
    };
    format!("stepin: {} {advice}", explain(refusal)).trim_end().to_owned()
}
