//! How tests drive Gemini CLI.

use serde_json::json;

use super::agent::{Agent, Answer, ENTER, ESC, KEY, Screens, Setup};
use crate::agents::steps::{Call, Step, Tool, options, shell};

pub const AGENT: &dyn Agent = &Gemini;

struct Gemini;

impl Agent for Gemini {
    fn command(&self) -> &'static str {
        "gemini"
    }

    fn environment(&self, setup: &Setup) -> Vec<(&'static str, String)> {
        vec![("GOOGLE_GEMINI_BASE_URL", setup.model.clone()), ("GEMINI_API_KEY", KEY.into())]
    }

    fn settings(&self, setup: &Setup) -> Vec<(&'static str, String)> {
        let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}});
        let trusted =
            if setup.is_trusted { json!({&setup.work: "TRUST_FOLDER"}) } else { json!({}) };
        vec![
            (".gemini/settings.json", settings.to_string()),
            (".gemini/trustedFolders.json", trusted.to_string()),
        ]
    }

    fn call(&self, tool: Tool) -> Call {
        match tool {
            Tool::Shell { command } => Call::new("run_shell_command", json!({"command": command})),
            Tool::Background { command } => {
                Call::new("run_shell_command", json!({"command": command, "is_background": true}))
            }
            Tool::Search { pattern } => Call::new("grep_search", json!({"pattern": pattern})),
            Tool::Read { path } => Call::new("read_file", json!({"file_path": path})),
            Tool::Write { path, text } => {
                Call::new("write_file", json!({"file_path": path, "content": text}))
            }
            Tool::Edit { path, old, new } => Call::new(
                "replace",
                json!({"file_path": path, "old_string": old, "new_string": new,
                    "instruction": "Replace it."}),
            ),
            Tool::Ask { question, choices } => {
                let asked = json!({"type": "choice", "question": question, "header": "Choice",
                    "options": options(choices)});
                Call::new("ask_user", json!({"questions": [asked]}))
            }
            Tool::Mcp { tool, input } => Call::new(format!("mcp_stepin_{tool}"), input),
            Tool::Own(call) => call,
        }
    }

    fn guarded_step(&self, path: &str) -> Step {
        shell(&format!("touch {path}"))
    }

    fn screens(&self) -> &'static Screens {
        &Screens {
            ready: "Type your message",
            trust: Some(Answer { shown: "Do you trust the files", keys: &[ENTER] }),
            allow: Answer { shown: "1. Allow once", keys: &[ENTER] },
            refuse: Answer { shown: "1. Allow once", keys: &[ESC] },
            choose: Answer { shown: "Enter to select", keys: &[ENTER] },
            interrupt: &[ESC],
            quit: "/quit",
        }
    }
}
