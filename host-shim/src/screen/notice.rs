//! A line over a viewer's bottom row, which says why its keys are not getting through.

use crate::protocol::Size;

/// Saves the cursor, and goes to the bottom row.
const TO_BOTTOM: &str = "\x1b7\x1b[9999H\x1b[0m";
/// Restores the cursor.
const BACK: &str = "\x1b8";

pub(crate) struct NoticeLine {
    text: String,
    is_drawn: bool,
}

impl NoticeLine {
    pub fn new(text: &str) -> Self {
        let text = text.chars().filter(|c| !c.is_control()).take(widest()).collect();
        Self { text, is_drawn: false }
    }

    /// The bytes that draw the line, unless it is drawn already.
    pub fn draw(&mut self, cols: u32) -> Option<String> {
        let width = (cols.saturating_sub(1) as usize).min(widest());
        let was_drawn = std::mem::replace(&mut self.is_drawn, true);
        (!was_drawn).then(|| format!("{TO_BOTTOM}\x1b[7m\x1b(B{:width$.width$}{BACK}", self.text))
    }

    /// The bytes that erase the line, if it is drawn. Output would otherwise scroll it along.
    pub fn erase(&mut self) -> Option<String> {
        std::mem::take(&mut self.is_drawn).then(|| format!("{TO_BOTTOM}\x1b[2K{BACK}"))
    }
}

fn widest() -> usize {
    *Size::RANGE.end() as usize
}
