//! How tests drive Claude Code.

use serde_json::json;

use super::agent::{Agent, Answer, DOWN, ENTER, ESC, KEY, Screens, Setup};
use crate::agents::steps::{Call, Step, Tool, options, shell};

pub const AGENT: &dyn Agent = &ClaudeCode;

struct ClaudeCode;

impl Agent for ClaudeCode {
    fn command(&self) -> &'static str {
        "claude"
    }

    fn environment(&self, setup: &Setup) -> Vec<(&'static str, String)> {
        vec![
            ("ANTHROPIC_BASE_URL", setup.model.clone()),
            ("ANTHROPIC_API_KEY", KEY.into()),
            // To suggest a prompt it sends the conversation again, which would take a step.
            ("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false".into()),
        ]
    }

    fn settings(&self, setup: &Setup) -> Vec<(&'static str, String)> {
        let state = json!({
            "hasCompletedOnboarding": true,
            "hasSeenAutoDefaultNudge": true,
            "customApiKeyResponses": {"approved": [KEY[KEY.len() - 20..]]},
            "projects": {&setup.work: {"hasTrustDialogAccepted": setup.is_trusted}},
        });
        // It would otherwise start in a mode in which Anthropic's service judges each call.
        let settings = json!({"permissions": {"defaultMode": "default"}});
        vec![(".claude.json", state.to_string()), (".claude/settings.json", settings.to_string())]
    }

    fn call(&self, tool: Tool) -> Call {
        match tool {
            Tool::Shell { command } => Call::new("Bash", json!({"command": command})),
            Tool::Background { command } => {
                Call::new("Bash", json!({"command": command, "run_in_background": true}))
            }
            Tool::Search { pattern } => self.call(Tool::grep(&pattern)),
            Tool::Read { path } => Call::new("Read", json!({"file_path": path})),
            Tool::Write { path, text } => {
                Call::new("Write", json!({"file_path": path, "content": text}))
            }
            Tool::Edit { path, old, new } => {
                Call::new("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
            }
            Tool::Ask { question, choices } => {
                let asked = json!({"question": question, "header": "Choice",
                    "options": options(choices), "multiSelect": false});
                Call::new("AskUserQuestion", json!({"questions": [asked]}))
            }
            Tool::Mcp { tool, input } => {
                Call::new(format!("mcp__plugin_stepin_stepin__{tool}"), input)
            }
            Tool::Own(call) => call,
        }
    }

    fn guarded_step(&self, path: &str) -> Step {
        shell(&format!("touch {path}"))
    }

    fn screens(&self) -> &'static Screens {
        &Screens {
            ready: "? for shortcuts",
            trust: Some(Answer { shown: "Trust this folder?", keys: &[DOWN, ENTER] }),
            allow: Answer { shown: "tab to amend", keys: &[ENTER] },
            refuse: Answer { shown: "tab to amend", keys: &[ESC] },
            choose: Answer { shown: "enter to select", keys: &[ENTER] },
            interrupt: &[ESC],
            quit: "/exit",
        }
    }
}
