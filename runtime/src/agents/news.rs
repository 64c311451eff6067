//! The news as short facts. They stay in the agent's context, so each has its absolute time.

use serde_json::Value;

use crate::News;
use crate::words::{counted, members_of, reason_in_words};

const HEADING: &str = "From stepin, which supervises this terminal:";
const ROOM_FOR_THE_COUNT: usize = 120;

/// The newest facts that fit in `room` bytes, if there are any.
pub fn in_words(news: &News, room: usize) -> Option<String> {
    let views: Vec<_> = news.records.iter().map(members_of).collect();
    let mut room = room.saturating_sub(HEADING.len() + ROOM_FOR_THE_COUNT);
    let mut lines = Vec::new();
    for record in views.iter().rev() {
        let at = record["at"].as_str().unwrap_or_default();
        let line = format!("\n- {at:.19}Z: {}", fact(record, &views));
        let Some(left) = room.checked_sub(line.len()) else { break };
        room = left;
        lines.push(line);
    }
    let omitted = news.omitted + (views.len() - lines.len()) as u64;
    if omitted > 0 {
        let count = counted(omitted, "earlier event");
        lines.push(format!("\n- Left out: {count}. See `stepin inbox` and `stepin receipts`."));
    }
    lines.reverse();
    (!lines.is_empty()).then(|| format!("{HEADING}{}", lines.concat()))
}

/// One record as a sentence. It quotes only names, numbers and codes, so nothing needs escaping.
fn fact(record: &Value, all: &[Value]) -> String {
    let text = |key: &str| record[key].as_str();
    let why = serde_json::from_value(record["reason"].clone())
        .map_or(String::new(), |reason| format!(" ({})", reason_in_words(reason)));
    let Some(id) = text("spent_as").or(text("invocation_id")) else {
        return intervention(record, all, &why);
    };
    match (text("finding"), text("outcome")) {
        (Some(finding), _) => {
            format!("a person looked into the call {id}, and signed the finding \"{finding}\".")
        }
        (_, Some(_)) => format!(
            "the approved call {id} ended with an unknown outcome{why}. \
             It may have taken effect, and repeating it could do so twice."
        ),
        _ => format!(
            "the approved call {id} began, and has no result. Unless it still runs, its outcome \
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
