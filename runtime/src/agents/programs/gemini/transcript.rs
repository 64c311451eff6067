//! The program's record of a conversation, for what no hook tells. It has a line of JSON for each
//! message, and another each time that message changes.

use std::fs;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

/// Any event names it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Transcript {
    transcript_path: PathBuf,
    /// Its length when it was last searched for a cancelled call.
    #[serde(skip)]
    searched: u64,
}

impl Transcript {
    /// Whether the model has not had the last word. At the end of a turn that means an error.
    pub fn lacks_an_answer(&self) -> bool {
        let is_aside = |it: &Value| {
            it.get("$set").is_some() || matches!(it["type"].as_str(), Some("info" | "warning"))
        };
        self.last(|it| !is_aside(it)).is_some_and(|it| it["type"] != "gemini")
    }

    /// Whether the person has cancelled the calls of the model's latest reply, since the last look.
    pub fn is_cancelled(&mut self) -> bool {
        let length = self.transcript_path.metadata().map_or(0, |it| it.len());
        std::mem::replace(&mut self.searched, length) != length && {
            let reply = self.last(|it| it["type"] == "gemini").unwrap_or_default();
            let mut calls = reply["toolCalls"].as_array().into_iter().flatten();
            calls.any(|call| call["status"] == "cancelled")
        }
    }

    fn last(&self, is_wanted: impl Fn(&Value) -> bool) -> Option<Value> {
        let bytes = fs::read(&self.transcript_path).ok()?;
        let lines = bytes.rsplit(|byte| *byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line).ok()).find(is_wanted)
    }
}
