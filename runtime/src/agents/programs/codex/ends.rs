//! How Codex's calls ended.
//!
//! No hook follows a call that fails or is declined, or a command that outlives its call, and none
//! has an exit status. Its transcript has those. What still runs shows only in /proc.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;
use std::{env, thread};

use serde::Deserialize;

use crate::agents::hook::name_of;
use crate::records::CallOutcome;
use crate::{AgentEvent, Name};

/// How much of a transcript's end is read at first, and at most, in bytes.
const GLANCE: u64 = 16 << 10;
const MAX_READ: u64 = 64 << 20;
/// Of each sort, so that one run of a hook does not say more than is heard.
const MAX_EVENTS: usize = 500;

/// One conversation, or one subagent's part in that.
pub(super) struct Thread<'a> {
    pub id: &'a str,
    pub transcript: Option<String>,
}

impl Thread<'_> {
    /// The exit status of a command that has just ended.
    pub fn exit_status(&self, key: &Name) -> Option<u16> {
        let member = format!(r#""id":"{key}""#);
        // Its line is written beside the hook's start, and may come a moment after that.
        for pause in [0, 1, 4, 15, 80] {
            thread::sleep(Duration::from_millis(pause));
            let tail = self.tail(|text| text.contains(&member))?;
            if let Some(item) = items(&tail).find(|item| item.id == key.as_str()) {
                return item.exit_status();
            }
        }
        None
    }

    /// The ends in this turn, and since the start of the one before.
    pub fn lately_ended(&self) -> Vec<AgentEvent> {
        let has_both = |text: &str| text.matches(r#""type":"task_started""#).nth(1).is_some();
        let tail = self.tail(has_both).unwrap_or_default();
        items(&tail).filter_map(Item::end).take(MAX_EVENTS).collect()
    }

    /// That the commands which have a process go on in the background.
    pub fn still_running(&self) -> Vec<AgentEvent> {
        let call_of = |process: fs::DirEntry| {
            let variables = fs::read(process.path().join("environ")).ok()?;
            let variables = String::from_utf8_lossy(&variables);
            let value = |name| variables.split('\0').find_map(|it| it.strip_prefix(name));
            value("CODEX_THREAD_ID=").filter(|id| *id == self.id)?;
            value("CODEX_TOOL_CALL_ID=").map(name_of)
        };
        let calls = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(call_of);
        let detached = |key: Name| AgentEvent::Detached { task: key.clone(), key };
        calls.map(detached).take(MAX_EVENTS).collect()
    }

    /// Whether the program has no other open, but for this one's subagents. It also ends a
    /// conversation while it goes on, a minute after it has left that for a new one.
    pub fn is_the_last(&self) -> bool {
        let home = env::var_os("CODEX_HOME").unwrap_or_default();
        let locks = Path::new(&home).join("thread-writer-locks").read_dir();
        let id_of = |lock: fs::DirEntry| Some(lock.path().file_stem()?.to_str()?.to_owned());
        let mut others = Vec::from_iter(locks.into_iter().flatten().flatten().filter_map(id_of));
        others.retain(|id| !id.starts_with('.') && id != self.id);
        let names_all = |text: &str| others.iter().all(|id| text.contains(id));
        names_all(&self.tail(names_all).unwrap_or_default())
    }

    /// Whole lines from the transcript's end: more and more of them, until they are `enough`.
    fn tail(&self, enough: impl Fn(&str) -> bool) -> Option<String> {
        let file = File::open(self.transcript.as_ref()?).ok()?;
        let (length, mut wanted) = (file.metadata().ok()?.len(), GLANCE);
        loop {
            let mut bytes = vec![0; wanted.min(length) as usize];
            file.read_exact_at(&mut bytes, length.saturating_sub(wanted)).ok()?;
            let mut text = String::from_utf8_lossy(&bytes).into_owned();
            if wanted < length {
                text.drain(..text.find('\n').unwrap_or(text.len()));
            }
            if wanted >= length.min(MAX_READ) || enough(&text) {
                return Some(text);
            }
            wanted *= 4;
        }
    }
}

/// Something in a turn that is over, such as a call or a message.
#[derive(Deserialize)]
struct Item {
    id: String,
    status: Option<String>,
    exit_code: Option<i64>,
    /// Why a server's tool has given no result.
    error: Option<serde::de::IgnoredAny>,
}

impl Item {
    fn exit_status(&self) -> Option<u16> {
        self.exit_code?.try_into().ok()
    }

    fn end(self) -> Option<AgentEvent> {
        let outcome = match self.status.as_deref()? {
            "declined" => CallOutcome::Refused,
            // A command that Codex has killed, or could not start, has -1.
            "failed" if self.exit_code == Some(-1) || self.error.is_some() => {
                CallOutcome::Withdrawn
            }
            "completed" | "failed" => CallOutcome::Done,
            _ => return None,
        };
        Some(AgentEvent::Ended { key: name_of(&self.id), outcome, status: self.exit_status() })
    }
}

/// Those in these lines of a transcript, the latest first.
fn items(lines: &str) -> impl Iterator<Item = Item> {
    #[derive(Deserialize)]
    struct Line {
        payload: Completed,
    }
    #[derive(Deserialize)]
    struct Completed {
        item: Item,
    }
    let lines = lines.lines().rev().filter(|line| line.contains(r#""type":"item_completed""#));
    lines.filter_map(|line| serde_json::from_str(line).ok()).map(|line: Line| line.payload.item)
}
