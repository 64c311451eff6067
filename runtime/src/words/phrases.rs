//! Plain words for counts, times and reasons.

use std::fmt::Display;

use serde_json::Value;

use crate::records::{InterventionOutcome, Oversight, Reason};
use crate::{AgentRecord, Need, Reach};

/// `count` things, such as "1 grant" or "2 grants".
pub fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// `items`, with commas between them.
pub fn listed(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A length of time, to the nearest of its largest unit.
pub fn roughly(seconds: u64) -> String {
    let unit =
        [(86_400, 'd'), (3600, 'h'), (60, 'm')].into_iter().find(|(unit, _)| seconds >= *unit);
    let (unit, letter) = unit.unwrap_or((1, 's'));
    format!("{}{letter}", seconds.saturating_add(unit / 2) / unit)
}

/// The members of an agent's record, by name, from which it is put into words.
pub fn members_of(record: &AgentRecord) -> Value {
    serde_json::from_str(&record.json).unwrap_or_default()
}

/// Why an outcome is unknown.
pub fn reason_in_words(reason: Reason) -> String {
    match reason {
        Reason::HostWriteFailed => "the write to the host failed",
        Reason::HostLinkLost => "the link to the host ended",
        Reason::HostTimeout => "the host did not reply in time",
        Reason::ParticipantIndeterminate => "the terminal actor failed while sending",
        Reason::InputPartial => "the terminal took only a part",
        Reason::LineTooLong => "a line was past 4,095 bytes",
        Reason::Signalled => "a signal ended it",
        Reason::TimedOut => "it ran out of time",
        Reason::ResponseCut => "the connection ended before the response did",
        Reason::AgentUnsure => "the agent does not know",
        Reason::NotConfirmed => "not every process was seen to obey",
        Reason::EmbedderUnsure => "the embedder does not know",
        Reason::Withdrawn => "its program gave it up, perhaps after a part",
        Reason::RunEnded => "its worker ended first",
        other => return other.to_string(),
    }
    .into()
}

/// What is done about an agent's tool calls.
pub fn oversight_in_words(oversight: Oversight) -> &'static str {
    match oversight {
        Oversight::Record => "its calls recorded",
        Oversight::Auto => "its calls allowed unasked",
        Oversight::Gate => "its calls gated",
    }
}

/// What an agent's program waits for.
pub fn need_in_words(need: Need) -> &'static str {
    match need {
        Need::Setup => "a choice at its start",
        Need::SignIn => "a sign-in",
        Need::Trust => "trust in its folder",
        Need::Permission => "permission",
        Need::Question => "an answer",
        Need::Error => "a look at an error",
        Need::Approval => "an approval",
        Need::Hook => "its hook to check in (its model is held)",
    }
}

/// What an outcome says besides its one word.
pub fn outcome_note(outcome: &InterventionOutcome) -> String {
    let typed = outcome.bytes_at_most.map(|bytes| {
        match outcome.foreground.as_deref().unwrap_or_default() {
            [] => format!("up to {bytes} bytes"),
            names => format!("up to {bytes} bytes into {}", listed(names)),
        }
    });
    let notes = [
        outcome.refused_as.map(|code| code.to_string()),
        outcome.reason.map(reason_in_words),
        typed,
        (outcome.reach == Some(Reach::Session)).then(|| "its session only".into()),
    ];
    join(notes.into_iter().flatten())
}

/// The notes that are not empty, in one line.
pub(super) fn join(notes: impl IntoIterator<Item = String>) -> String {
    notes.into_iter().filter(|note| !note.is_empty()).collect::<Vec<_>>().join("; ")
}
