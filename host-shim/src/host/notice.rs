//! A line over a viewer's bottom row, which says why its keys are not getting through.

use crate::protocol::Size;

/// Saves the cursor and goes to the bottom row, and what comes back from there.
const ASIDE: &str = "\x1b7\x1b[9999H\x1b[0m";
const BACK: &str = "\x1b8";

pub(crate) struct Notice {
    text: String,
    is_drawn: bool,
}

impl Notice {
    pub fn new(text: &str) -> Self {
        let text = text.chars().filter(|c| !c.is_control()).take(widest()).collect();
        Self { text, is_drawn: false }
    }

    /// What draws it, unless it is there.
    pub fn draw(&mut self, cols: u32) -> Option<String> {
        let width = (cols.saturating_sub(1) as usize).min(widest());
        let was_drawn = std::mem::replace(&mut self.is_drawn, true);
        (!was_drawn).then(|| format!("{ASIDE}\x1b[7m\x1b(B{:width$.width$}{BACK}", self.text))
    }

    /// What takes it out of the way of output, if it is there. It would scroll along otherwise.
    pub fn lift(&mut self) -> Option<String> {
        std::mem::take(&mut self.is_drawn).then(|| format!("{ASIDE}\x1b[2K{BACK}"))
    }
}

fn widest() -> usize {
    *Size::RANGE.end() as usize
}
