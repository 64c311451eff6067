//! How tests drive opencode.

use serde_json::json;

use super::agent::{Agent, Answer, ENTER, ESC, KEY, Screens, Setup};
use crate::agents::steps::{Call, Step, Tool, options, shell};

pub const AGENT: &dyn Agent = &Opencode;

struct Opencode;

impl Agent for Opencode {
    fn command(&self) -> &'static str {
        "opencode"
    }

    fn environment(&self, _: &Setup) -> Vec<(&'static str, String)> {
        vec![("ANTHROPIC_API_KEY", KEY.into())]
    }

    fn settings(&self, setup: &Setup) -> Vec<(&'static str, String)> {
        let settings = json!({
            // It adds this to a file that lacks it.
            "$schema": "https://opencode.ai/config.json",
            "model": "anthropic/claude-sonnet-4-5",
            "provider": {"anthropic": {"options": {"baseURL": format!("{}/v1", setup.model)}}},
        });
        vec![(".config/opencode/opencode.json", settings.to_string())]
    }

    fn call(&self, tool: Tool) -> Call {
        match tool {
            Tool::Shell { command } => Call::new("bash", json!({"command": command})),
            Tool::Background { .. } => unreachable!("it has no such tool"),
            Tool::Search { pattern } => Call::new("grep", json!({"pattern": pattern})),
            Tool::Read { path } => Call::new("read", json!({"filePath": path})),
            Tool::Write { path, text } => {
                Call::new("write", json!({"filePath": path, "content": text}))
            }
            Tool::Edit { path, old, new } => {
                Call::new("edit", json!({"filePath": path, "oldString": old, "newString": new}))
            }
            Tool::Ask { question, choices } => {
                let asked =
                    json!({"question": question, "header": "Choice", "options": options(choices)});
                Call::new("question", json!({"questions": [asked]}))
            }
            Tool::Mcp { tool, input } => Call::new(format!("stepin_{tool}"), input),
            Tool::Own(call) => call,
        }
    }

    fn guarded_step(&self, path: &str) -> Step {
        shell(&format!("touch {path}"))
    }

    fn screens(&self) -> &'static Screens {
        &Screens {
            ready: "ctrl+p commands",
            trust: None,
            allow: Answer { shown: "Allow once", keys: &[ENTER] },
            refuse: Answer { shown: "Allow once", keys: &[ESC] },
            choose: Answer { shown: "enter submit", keys: &[ENTER] },
            interrupt: &[ESC, ESC],
            quit: "/exit",
        }
    }
}
