//! Plain words for counts, times and reasons, which the library and the command share.

use serde_json::Value;

use crate::AgentRecord;
use crate::records::Reason;

/// `count` things, such as "1 grant" or "2 grants".
pub fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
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
        other => return other.to_string(),
    }
    .into()
}
