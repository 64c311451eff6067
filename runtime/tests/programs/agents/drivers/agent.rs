//! What a test must know of an agent program.

use crate::agents::steps::{Call, Step, Tool};

/// No service knows it.
pub const KEY: &str = "made-up-key-0123456789";

pub const ENTER: &str = "\r";
pub const ESC: &str = "\x1b";
pub const DOWN: &str = "\x1b[B";

pub trait Agent: Sync {
    fn command(&self) -> &'static str;

    /// The variables that its user has set.
    fn environment(&self, setup: &Setup) -> Vec<(&'static str, String)>;

    /// The files that its user has, by their paths from the home.
    fn settings(&self, setup: &Setup) -> Vec<(&'static str, String)>;

    fn call(&self, tool: Tool) -> Call;

    /// A step that creates `path`, outside `work`, and for which it asks permission by itself.
    fn guarded_step(&self, path: &str) -> Step;

    fn screens(&self) -> &'static Screens;
}

pub struct Setup {
    /// The scripted model, as `http://ADDRESS`.
    pub model: String,
    /// The project's directory.
    pub work: String,
    /// Whether the user has answered its question about that directory before.
    pub is_trusted: bool,
}

/// What it shows, and the keys that a person presses.
pub struct Screens {
    /// Is shown once it takes a prompt.
    pub ready: &'static str,
    /// Agrees to trust the directory, if it is a program that asks.
    pub trust: Option<Answer>,
    pub allow: Answer,
    pub refuse: Answer,
    /// Takes the first choice of [`crate::agents::steps::ask`].
    pub choose: Answer,
    pub interrupt: &'static [&'static str],
    /// The prompt that ends it.
    pub quit: &'static str,
}

#[derive(Clone, Copy)]
pub struct Answer {
    pub shown: &'static str,
    pub keys: &'static [&'static str],
}
