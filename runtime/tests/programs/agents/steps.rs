//! What a test has the model do, in words that suit every program.

use serde_json::{Value, json};

/// One reply of the model. The model itself takes steps of a program's own [`Call`]s.
#[derive(Clone, Debug)]
pub enum Step<C = Tool> {
    Calls(Vec<C>),
    /// Keeps the program waiting until the test releases it, and then takes the next step.
    Hold,
    /// Answers with this HTTP status from here on, since programs try again.
    Fail(u16),
    /// Ends the turn and the script with these words.
    Say(String),
    /// Ends the turn, as the end of a script does. Any later steps wait for the next request.
    Finish,
}

impl Step {
    pub fn translate(self, call: impl Fn(Tool) -> Call) -> Step<Call> {
        match self {
            Self::Calls(tools) => Step::Calls(tools.into_iter().map(call).collect()),
            Self::Hold => Step::Hold,
            Self::Fail(status) => Step::Fail(status),
            Self::Say(text) => Step::Say(text),
            Self::Finish => Step::Finish,
        }
    }
}

/// A call as the model sends it. An `input` that is a string is sent as free text.
#[derive(Clone, Debug)]
pub struct Call {
    pub tool: String,
    pub input: Value,
}

impl Call {
    pub fn new(tool: impl Into<String>, input: Value) -> Self {
        Self { tool: tool.into(), input }
    }
}

/// A program is given each `path` as an absolute one. A test may give it from `work`.
#[derive(Clone, Debug)]
pub enum Tool {
    Shell {
        command: String,
    },
    /// A command that the model does not wait for.
    Background {
        command: String,
    },
    Search {
        pattern: String,
    },
    Read {
        path: String,
    },
    Write {
        path: String,
        text: String,
    },
    Edit {
        path: String,
        old: String,
        new: String,
    },
    Ask {
        question: String,
        choices: [String; 2],
    },
    /// A tool of `stepin mcp`.
    Mcp {
        tool: String,
        input: Value,
    },
    /// A call that only one program understands.
    Own(Call),
}

impl Tool {
    /// A search, for a program that has no tool for it.
    pub fn grep(pattern: &str) -> Self {
        Self::Shell { command: format!("rg -n {} .", shlex::try_quote(pattern).unwrap()) }
    }
}

/// The choices of a question, in the form that every program takes.
pub fn options(choices: [String; 2]) -> Value {
    choices.iter().map(|choice| json!({"label": choice, "description": "A choice."})).collect()
}

fn one(tool: Tool) -> Step {
    Step::Calls(vec![tool])
}

pub fn shell(command: &str) -> Step {
    one(Tool::Shell { command: command.into() })
}

pub fn background(command: &str) -> Step {
    one(Tool::Background { command: command.into() })
}

pub fn search(pattern: &str) -> Step {
    one(Tool::Search { pattern: pattern.into() })
}

pub fn read(path: &str) -> Step {
    one(Tool::Read { path: path.into() })
}

pub fn write(path: &str, text: &str) -> Step {
    one(Tool::Write { path: path.into(), text: text.into() })
}

/// `old` and `new` are whole lines, as a patch needs.
pub fn edit(path: &str, old: &str, new: &str) -> Step {
    one(Tool::Edit { path: path.into(), old: old.into(), new: new.into() })
}

pub fn ask(question: &str, choices: [&str; 2]) -> Step {
    one(Tool::Ask { question: question.into(), choices: choices.map(Into::into) })
}

pub fn mcp(tool: &str, input: Value) -> Step {
    one(Tool::Mcp { tool: tool.into(), input })
}

pub fn own(call: Call) -> Step {
    one(Tool::Own(call))
}

/// The calls of all these steps, in one reply.
pub fn together(steps: impl IntoIterator<Item = Step>) -> Step {
    let calls = |step| match step {
        Step::Calls(calls) => calls,
        other => panic!("{other:?} is no call"),
    };
    Step::Calls(steps.into_iter().flat_map(calls).collect())
}
