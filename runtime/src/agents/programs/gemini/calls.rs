//! The program's tool calls. They have no ids, so the event after one is matched by what it does.

use std::path::Path;
use std::time::SystemTime;
use std::{env, process};

use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::Pid;
use serde::Deserialize;
use serde_json::value::to_raw_value;
use serde_json::{Map, Value, json};

use super::home::{self, NAME};
use crate::agents::hook::{Fields, ToolKind, ToolUse};
use crate::agents::setup::is_among;
use crate::approval::Payload;
use crate::records::CallOutcome;
use crate::{AgentEvent, Class, Code, Digest, Name, Refusal};

const SHELL: &str = "run_shell_command";
const HARMLESS: &str = "activate_skill complete_task enter_plan_mode get_internal_docs glob \
    google_web_search grep_search list_background_processes list_directory list_mcp_resources \
    read_background_output read_file read_many_files read_mcp_resource tracker_add_dependency \
    tracker_create_task tracker_get_task tracker_list_tasks tracker_update_task tracker_visualize \
    update_topic write_todos";
/// What these subagents run comes through the hook. Another may be on a different machine.
const LOCAL_AGENTS: &str = "cli_help codebase_investigator generalist";
const QUESTIONS: &str = "ask_user exit_plan_mode";
/// These members of an input say only how long the program waits.
const TIMING: &str = "wait_for_previous delay_ms";
/// How many of the latest background commands are looked after.
const MAX_IN_BACKGROUND: usize = 256;

/// The event before a call, or after it.
#[derive(Deserialize)]
pub(super) struct Call {
    tool_name: String,
    tool_input: Map<String, Value>,
    cwd: Option<String>,
    mcp_context: Option<Server>,
    #[serde(default)]
    tool_response: Response,
}

#[derive(Deserialize)]
struct Server {
    server_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Response {
    llm_content: Value,
}

impl Call {
    pub fn tool_use(&self) -> ToolUse {
        let unique = format!("{:?} {}", SystemTime::now(), process::id());
        let id = Name::opaque("call", Digest::of(unique.as_bytes()).prefix());
        let mut tool = ToolUse::new((id, None), self.fingerprint(), self.kind(), self.payload());
        tool.call.key = self.key();
        tool
    }

    /// What the event after it tells. The tool's output is not kept.
    pub fn end(&self) -> AgentEvent {
        let (key, told) = (self.key(), &self.tool_response.llm_content);
        let told = told.as_str().filter(|_| self.tool_name == SHELL).unwrap_or_default();
        let told = told.split_once(">\n").filter(|_| told.starts_with('<')).map_or(told, |it| it.1);
        let number_after = |opening| {
            let rest = told.strip_prefix(opening)?;
            rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
        };
        let pid = number_after("Command moved to background (PID: ")
            .or_else(|| number_after("Command is running in background. PID: "));
        let outcome = match pid {
            Some(pid) if is_running(pid) => return AgentEvent::Detached { key, task: task(pid) },
            _ if told.starts_with("Command injection detected") => CallOutcome::Refused,
            _ if told.starts_with("Command was ") => CallOutcome::Withdrawn,
            _ => CallOutcome::Done,
        };
        AgentEvent::Ended { key, outcome, status: exit_status(told) }
    }

    fn text(&self, member: &str) -> Option<&str> {
        self.tool_input.get(member)?.as_str()
    }

    /// Of a command or an edit only the subject counts, since a hook or a person can change the rest.
    fn fingerprint(&self) -> Digest {
        let subject = match self.tool_name.as_str() {
            SHELL => json!(self.text("command")),
            "replace" | "write_file" => json!(self.text("file_path")),
            _ => json!(self.tool_input),
        };
        Digest::of(format!("{}\n{subject}", self.tool_name).as_bytes())
    }

    fn key(&self) -> Name {
        Name::opaque("like", self.fingerprint().prefix())
    }

    fn kind(&self) -> ToolKind {
        let is_local = || self.text("agent_name").is_some_and(|it| is_among(it, LOCAL_AGENTS));
        match (&self.mcp_context, self.tool_name.as_str()) {
            (Some(server), _) if server.server_name == NAME => ToolKind::Stepin,
            (None, "invoke_agent") if is_local() => ToolKind::Harmless,
            (None, tool) if is_among(tool, HARMLESS) => ToolKind::Harmless,
            (None, tool) if is_among(tool, QUESTIONS) => ToolKind::Question,
            _ => ToolKind::Acting,
        }
    }

    fn payload(&self) -> Result<Payload, Refusal> {
        let mut input = self.tool_input.clone();
        input.retain(|name, _| self.mcp_context.is_some() || !is_among(name, TIMING));
        let input = to_raw_value(&input).map_err(|_| Code::RequestInvalid)?;
        ToolUse::payload(&self.tool_name, &input, self.cwd.as_deref(), self.fields())
    }

    fn fields(&self) -> Option<Fields> {
        match self.tool_name.as_str() {
            SHELL => Some((
                Class::Command,
                &[
                    ("command", "command"),
                    ("description", "description"),
                    ("dir_path", "cwd"),
                    ("is_background", "run_in_background"),
                ],
            )),
            "replace" if self.names_its_file() => Some((
                Class::FileChange,
                &[
                    ("file_path", "file"),
                    ("instruction", "description"),
                    ("old_string", "before"),
                    ("new_string", "after"),
                    ("allow_multiple", "replace_all"),
                ],
            )),
            "write_file" if self.names_its_file() => {
                Some((Class::FileChange, &[("file_path", "file"), ("content", "content")]))
            }
            _ => None,
        }
    }

    /// Whether the path of an edit is the file that it changes, so that a grant may go by it. The
    /// program decodes a path, drops a first `@`, and searches for a relative one that is missing.
    fn names_its_file(&self) -> bool {
        self.text("file_path").zip(self.cwd.as_deref()).is_some_and(|(path, cwd)| {
            let is_searched_for = self.text("old_string").is_some_and(|old| !old.is_empty())
                && !Path::new(cwd).join(path).exists();
            !path.contains(['%', '\0']) && !path.starts_with('@') && !is_searched_for
        })
    }
}

/// From the lines that the program puts below a command's output.
fn exit_status(told: &str) -> Option<u16> {
    let lines = told.lines().rev().skip_while(|line| line.starts_with("</"));
    let mut lines = lines.filter(|line| !line.starts_with("Background PIDs: "));
    lines.next().filter(|line| line.starts_with("Process Group PGID: "))?;
    match lines.next()?.split_once(": ") {
        Some(("Exit Code", status)) => status.parse().ok(),
        Some(("Signal" | "Error", _)) => None,
        _ => Some(0),
    }
}

/// No hook tells of a background command's end. But each has a log that is named for its process.
pub(super) fn ended_in_the_background() -> impl Iterator<Item = AgentEvent> {
    let logs = env::var_os(home::VARIABLE)
        .and_then(|home| Path::new(&home).join(".gemini/tmp/background-processes").read_dir().ok());
    let mut started = Vec::from_iter(logs.into_iter().flatten().flatten().filter_map(|log| {
        let name = log.file_name().into_string().ok()?;
        let pid = name.strip_prefix("background-")?.strip_suffix(".log")?.parse().ok()?;
        Some((log.metadata().ok()?.modified().ok()?, pid))
    }));
    started.sort();
    let latest = started.into_iter().rev().take(MAX_IN_BACKGROUND).map(|(_, pid)| pid);
    let ended =
        |pid| AgentEvent::Ended { key: task(pid), outcome: CallOutcome::Done, status: None };
    latest.filter(|pid| !is_running(*pid)).map(ended)
}

fn is_running(pid: u32) -> bool {
    kill(Pid::from_raw(pid.cast_signed()), None) != Err(Errno::ESRCH)
}

fn task(pid: u32) -> Name {
    Name::opaque("background", pid.into())
}
