//! An agent's record, in words.

use stepin::AgentRecord;
use stepin::words::members_of;

/// A record in a few words, for where there is little room.
pub fn gist(record: &AgentRecord) -> String {
    let (_, kind, words) = members(record, &["intervention", "outcome"]);
    format!("{:2} {kind} {}", record.id.0, words.join(" "))
}

/// One line for a record. Its members are names, numbers and codes, so none needs escaping.
pub fn in_words(record: &AgentRecord) -> String {
    const TELLING: [&str; 14] = [
        "intervention_ref",
        "invocation_id",
        "intervention",
        "class",
        "decision",
        "outcome",
        "observation",
        "finding",
        "why",
        "refused_as",
        "reason",
        "status",
        "bytes_at_most",
        "foreground",
    ];
    let (at, kind, words) = members(record, &TELLING);
    format!("{}  {at:.19}Z  {kind:11}  {}", record.id, words.join("  "))
}

/// A record's time, the last word of its kind, and those of `keys` that it has, with any size.
fn members(record: &AgentRecord, keys: &[&str]) -> (String, String, Vec<String>) {
    let view = members_of(record);
    let text = |key: &str| view[key].as_str().unwrap_or_default();
    let word = |key: &&str| {
        view.get(key)
            .map(|value| value.as_str().map_or_else(|| format!("{key}={value}"), String::from))
    };
    let sized = [&view["request"], &view].into_iter().find(|object| object.get("rows").is_some());
    let size = sized.map(|size| format!("{}x{}", size["rows"], size["cols"]));
    let kind = text("kind").rsplit(['-', '@']).nth(1).unwrap_or_default();
    (text("at").into(), kind.into(), keys.iter().filter_map(word).chain(size).collect())
}
