//! How tests drive Codex.

use serde_json::{Value, json};

use super::agent::{Agent, Answer, ENTER, ESC, KEY, Screens, Setup};
use crate::agents::steps::{Call, Step, Tool, options, own};

pub const AGENT: &dyn Agent = &Codex;

struct Codex;

impl Agent for Codex {
    fn command(&self) -> &'static str {
        "codex"
    }

    fn environment(&self, _: &Setup) -> Vec<(&'static str, String)> {
        vec![("OPENAI_API_KEY", KEY.into())]
    }

    fn settings(&self, Setup { model, work, is_trusted }: &Setup) -> Vec<(&'static str, String)> {
        let mut config = format!(
            "model_provider = 'scripted'\n\n[model_providers.scripted]\nname = 'scripted'\n\
            base_url = '{model}/v1'\nwire_api = 'responses'\nenv_key = 'OPENAI_API_KEY'\n\n\
            [features]\ndefault_mode_request_user_input = true\n"
        );
        if *is_trusted {
            config += &format!("\n[projects.'{work}']\ntrust_level = 'trusted'\n");
        }
        vec![(".codex/config.toml", config)]
    }

    fn call(&self, tool: Tool) -> Call {
        match tool {
            Tool::Shell { command } => from_javascript("exec_command", &json!({"cmd": command})),
            Tool::Background { command } => {
                from_javascript("exec_command", &json!({"cmd": command, "yield_time_ms": 250}))
            }
            Tool::Search { pattern } => self.call(Tool::grep(&pattern)),
            Tool::Read { path } => {
                self.call(Tool::Shell { command: format!("sed -n '1,200p' {path}") })
            }
            Tool::Write { path, text } => {
                patch(&format!("*** Add File: {path}\n{}", marked('+', &text)))
            }
            Tool::Edit { path, old, new } => patch(&format!(
                "*** Update File: {path}\n@@\n{}{}",
                marked('-', &old),
                marked('+', &new)
            )),
            Tool::Ask { question, choices } => {
                let asked = json!({"id": "choice", "question": question, "header": "Choice",
                    "options": options(choices)});
                Call::new("request_user_input", json!({"questions": [asked]}))
            }
            Tool::Mcp { tool, input } => from_javascript(&format!("mcp__stepin__{tool}"), &input),
            Tool::Own(call) => call,
        }
    }

    fn guarded_step(&self, path: &str) -> Step {
        let input = json!({"cmd": format!("touch {path}"),
            "sandbox_permissions": "require_escalated", "justification": "It lies outside."});
        own(from_javascript("exec_command", &input))
    }

    fn screens(&self) -> &'static Screens {
        &Screens {
            ready: "for shortcuts",
            trust: Some(Answer { shown: "Trust this folder?", keys: &[ENTER] }),
            allow: Answer { shown: "Would you like to", keys: &[ENTER] },
            refuse: Answer { shown: "Would you like to", keys: &[ESC] },
            choose: Answer { shown: "to submit", keys: &[ENTER] },
            interrupt: &[ESC],
            quit: "/quit",
        }
    }
}

/// Its model has few tools of its own, and calls the others from a script.
pub fn from_javascript(tool: &str, input: &Value) -> Call {
    Call::new("exec", format!("text(await tools.{tool}({input}));").into())
}

fn patch(changes: &str) -> Call {
    from_javascript("apply_patch", &format!("*** Begin Patch\n{changes}*** End Patch").into())
}

fn marked(mark: char, text: &str) -> String {
    text.lines().map(|line| format!("{mark}{line}\n")).collect()
}
