//! The agent's view of a record. History, the live tail and hooks all pass through [`agent_view`].

use serde_json::Value;

use super::records::{Body, Record};

/// Members that say who asked, or that belong to the chain or to a host's link.
const DROPPED: [&str; 8] = [
    "prev",
    "hash",
    "caller_id",
    "control_peer_ref",
    "label",
    "attachment_epoch",
    "carrier_epoch",
    "pty_epoch",
];

/// One record as its agent sees it.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct AgentRecord {
    /// The record's id, which is also a cursor.
    pub id: super::RecordId,
    /// One JSON object, without a newline.
    pub json: String,
}

/// The record with the worker's name for its `worker_ref`, and the agent's own id for an effect's
/// reference. Who asked is left out, and nothing else moves.
///
/// Every such record carries that name and id itself, so there is no look-up that could fail.
pub fn agent_view(record: &Record) -> AgentRecord {
    let mut value: Value = serde_json::from_str(&record.line).unwrap_or_else(|_| typed(record));
    let text = |pointers: [&str; 2]| {
        pointers.iter().find_map(|at| value.pointer(at)?.as_str()).map(String::from)
    };
    let renames = [
        text(["/target/worker_ref", "/worker_ref"]).zip(text(["/target_actor", "/actor"])),
        text(["/effect_ref"; 2]).zip(text(["/invocation_id"; 2])),
    ];
    translate(&mut value, &renames.into_iter().flatten().collect::<Vec<_>>());
    AgentRecord { id: record.id(), json: value.to_string() }
}

/// The members that this version knows. A line may hold another that a [`Value`] cannot, such as
/// one nested too deeply, since reading the typed members skips it.
fn typed(record: &Record) -> Value {
    #[derive(serde::Serialize)]
    struct Typed<'a> {
        id: super::RecordId,
        seq: u64,
        at: jiff::Timestamp,
        #[serde(flatten)]
        body: &'a Body,
    }
    let typed = Typed { id: record.id(), seq: record.seq, at: record.at, body: &record.body };
    serde_json::to_value(typed).expect("records serialise")
}

fn translate(value: &mut Value, renames: &[(String, String)]) {
    match value {
        Value::Object(members) => {
            members.retain(|key, _| !DROPPED.contains(&key.as_str()));
            members.values_mut().for_each(|member| translate(member, renames));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| translate(item, renames)),
        Value::String(text) => {
            for (internal, own) in renames {
                if text.contains(internal) {
                    *text = text.replace(internal, own);
                }
            }
        }
        _ => {}
    }
}
