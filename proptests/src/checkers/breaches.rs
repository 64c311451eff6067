//! What checkers find.

use std::fmt;

/// A way in which a run broke a law.
#[derive(Clone, Debug)]
pub struct Violation {
    pub check: &'static str,
    pub what: String,
}

impl Violation {
    /// A run that could not be completed: a hang, a refused start, or a fault that never fired.
    pub fn of_run(error: &anyhow::Error) -> Self {
        Self { check: "run", what: format!("{error:#}") }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.check, self.what)
    }
}

/// What one checker has found.
#[derive(Default)]
pub struct Breaches(pub(super) Vec<String>);

impl Breaches {
    pub fn require(&mut self, holds: bool, otherwise: impl FnOnce() -> String) {
        if !holds {
            self.0.push(otherwise());
        }
    }

    pub fn under(self, check: &'static str) -> impl Iterator<Item = Violation> {
        self.0.into_iter().map(move |what| Violation { check, what })
    }
}
