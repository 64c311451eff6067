//! The news as short facts. They stay in the agent's context, so each has its absolute time.

use serde_json::Value;

use super::event::{HookEvent, Moment};
use crate::words::{counted, members_of, reason_in_words};
use crate::{News, NewsSubject};

const HEADING: &str = "From stepin, which supervises this terminal:";
const ROOM_FOR_THE_COUNT: usize = 120;
/// In bytes. Claude Code takes 10,000 characters and Codex about as many bytes, of which the
/// briefing needs a part.
const ROOM: usize = 5000;

/// The newest facts that fit the reply to `event`, if there are any.
pub fn context(event: &HookEvent, news: &News) -> Option<String> {
    let views: Vec<_> = news.records.iter().map(members_of).collect();
    // The typing that comes before a prompt is that prompt.
    let is_prompt =
        |view: &Value| matches!(event.moment, Moment::Prompt) && view["intervention"] == "DRIVE";
    let told = Vec::from_iter(news.records.iter().zip(&views).filter(|(_, it)| !is_prompt(it)));
    let (mut room, mut lines) = (ROOM - HEADING.len() - ROOM_FOR_THE_COUNT, Vec::new());
    for (record, view) in told.iter().rev() {
        let subject = news.subjects.iter().find(|subject| subject.record == record.id);
        let at = view["at"].as_str().unwrap_or_default();
        let line = format!("\n- {at:.19}Z: {}", fact(view, subject, &views));
        let Some(left) = room.checked_sub(line.len()) else { break };
        room = left;
        lines.push(line);
    }
    let omitted = news.omitted + (told.len() - lines.len()) as u64;
    if omitted > 0 {
        let count = counted(omitted, "earlier event");
        lines.push(format!("\n- Left out: {count}. See `stepin inbox` and `stepin receipts`."));
    }
    lines.reverse();
    (!lines.is_empty()).then(|| format!("{HEADING}{}", lines.concat()))
}

/// One record as a sentence. Its subject is escaped, and all else is names, numbers and codes.
fn fact(record: &Value, subject: Option<&NewsSubject>, all: &[Value]) -> String {
    let text = |key: &str| record[key].as_str();
    let why = serde_json::from_value(record["reason"].clone())
        .map_or(String::new(), |reason| format!(" ({})", reason_in_words(reason)));
    let Some(id) = text("spent_as").or(text("invocation_id")).or(text("call_id")) else {
        return intervention(record, all, &why);
    };
    let call =
        format!("{id}{}", subject.map(|it| format!(" (`{}`)", it.summary)).unwrap_or_default());
    let reason = subject.and_then(|it| it.reason.as_ref());
    let reason = reason.map(|it| format!(" Their reason: {it}")).unwrap_or_default();
    match (text("finding"), text("decision"), text("outcome")) {
        (Some(finding), ..) => format!(
            "a person looked into the call {call}, and signed the finding \"{finding}\".{reason}"
        ),
        (_, Some(_), _) => format!("a person denied the request {call}.{reason}"),
        (.., Some(_)) => format!(
            "the call {call} ended with an unknown outcome{why}. \
             It may have taken effect, and repeating it could do so twice."
        ),
        _ => format!(
            "the approved call {call} began, and has no result. Unless it still runs, its outcome \
             is unknown: it may have taken effect, and repeating it could do so twice."
        ),
    }
}

fn intervention(record: &Value, all: &[Value], why: &str) -> String {
    let is_sentinel = record["initiator"]["kind"] == "sentinel";
    let who = if is_sentinel { "a sentinel" } else { "a person" };
    let request = &record["request"];
    match record["intervention"].as_str() {
        Some("DRIVE") => format!("{who} typed into this terminal. The text is not recorded."),
        Some("STOP") => format!("{who} asked to end this agent's processes."),
        Some("FREEZE") => {
            format!("{who} froze this agent, which voids its requests, approvals and grants.")
        }
        Some("THAW") => format!("{who} thawed this agent."),
        Some(_) => format!(
            "{who} asked to resize this terminal to {}x{}, with an unknown outcome.",
            request["rows"], request["cols"]
        ),
        None => {
            let is_its = |other: &&Value| other["intervention_ref"] == record["intervention_ref"];
            let act = all.iter().filter(is_its).find_map(|other| other["intervention"].as_str());
            let act = match act {
                Some("DRIVE") => "that typing".into(),
                Some("SHAPE") => "that resize".into(),
                Some(act) => format!("that {}", act.to_lowercase()),
                None => "a person's earlier act on this terminal".into(),
            };
            format!("whether {act} took full effect is unknown{why}.")
        }
    }
}
