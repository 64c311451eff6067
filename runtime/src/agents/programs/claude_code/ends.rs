//! How Claude Code's calls ended.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::agents::hook::{name_of, parse};
use crate::agents::programs::shared_format::Input;
use crate::records::CallOutcome;
use crate::{AgentEvent, Refusal};

/// The members of the events after calls.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Details<'a> {
    is_interrupt: bool,
    tool_calls: Vec<Listed>,
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Listed {
    tool_use_id: String,
}

/// What the event after a call tells. The tool's output is not kept.
pub(super) fn call_ended(input: &Input<'_>, bytes: &[u8]) -> Result<Vec<AgentEvent>, Refusal> {
    /// A skill's commands have no event of their own after them.
    const MAX_SKILL_COMMANDS: usize = 32;
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Told {
        interrupted: bool,
        #[serde(alias = "backgroundTaskId", alias = "taskId")]
        task_id: Option<String>,
    }
    let details: Details = parse(bytes)?;
    let told = details.tool_response.and_then(|raw| serde_json::from_str(raw.get()).ok());
    let (key, told): (_, Told) = (input.call_id()?, told.unwrap_or_default());
    let error: Option<String> = details.error.and_then(|raw| serde_json::from_str(raw.get()).ok());
    let (tool, has_failed) = (input.tool_name.as_deref(), input.hook_event_name != "PostToolUse");
    let status = match error.as_deref().and_then(|it| it.strip_prefix("Exit code ")) {
        Some(rest) => rest.split_whitespace().next().and_then(|it| it.parse().ok()),
        None => (!has_failed).then_some(0),
    };
    let mut events = Vec::new();
    match (tool, told.task_id) {
        (Some("TaskStop"), Some(task)) => events.push(ended(&task, CallOutcome::Withdrawn, None)),
        (Some("Bash" | "Monitor"), Some(task)) => {
            return Ok(vec![AgentEvent::Detached { key, task: name_of(&task) }]);
        }
        (Some("Skill"), _) if !has_failed => events.extend(
            (0..MAX_SKILL_COMMANDS)
                .map(|nth| ended(&format!("{key}:preamble-{nth}"), CallOutcome::Done, None)),
        ),
        _ => {}
    }
    events.push(if told.interrupted || details.is_interrupt {
        ended(key.as_str(), CallOutcome::Withdrawn, None)
    } else {
        ended(key.as_str(), CallOutcome::Done, status.filter(|_| tool == Some("Bash")))
    });
    Ok(events)
}

/// The ends of a reply's calls, which count for those that have had no event after them.
pub(super) fn never_ran(bytes: &[u8]) -> Result<impl Iterator<Item = AgentEvent>, Refusal> {
    let calls = parse::<Details>(bytes)?.tool_calls.into_iter();
    Ok(calls.map(|call| ended(&call.tool_use_id, CallOutcome::Refused, None)))
}

/// The program tells the model of a background task's end as if a person had.
pub(super) fn tasks_ended(bytes: &[u8]) -> Result<impl Iterator<Item = AgentEvent>, Refusal> {
    #[derive(Deserialize)]
    struct Prompt {
        #[serde(default)]
        prompt: String,
    }
    let end = |notice: &str| {
        let between = |open, close| Some(notice.split_once(open)?.1.split_once(close)?.0);
        let status = between("exit code ", "</summary>").map(|it| it.trim_end_matches([')', '.']));
        let outcome = match between("<status>", "</status>")? {
            "completed" | "failed" => CallOutcome::Done,
            _ => CallOutcome::Withdrawn,
        };
        Some(ended(
            between("<task-id>", "</task-id>")?,
            outcome,
            status.and_then(|it| it.parse().ok()),
        ))
    };
    let Prompt { prompt } = parse(bytes)?;
    Ok(Vec::from_iter(prompt.split("<task-notification>").skip(1).filter_map(end)).into_iter())
}

fn ended(key: &str, outcome: CallOutcome, status: Option<u16>) -> AgentEvent {
    AgentEvent::Ended { key: name_of(key), outcome, status }
}
