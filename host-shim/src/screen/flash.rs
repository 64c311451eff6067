//! A line that covers one row of a viewer's screen for a moment, and leaves no trace.

use std::time::{Duration, Instant};

use super::output::Screen;

const TIME: Duration = Duration::from_secs(5);
/// More would not fit any window.
const MAX_CHARS: usize = 2000;

pub(crate) struct Flash {
    text: String,
    until: Instant,
    /// While it is drawn, what puts the row back.
    erasure: Option<String>,
}

impl Flash {
    pub fn new(text: &str) -> Self {
        let text = text.chars().filter(|it| !it.is_control()).take(MAX_CHARS).collect();
        Self { text, until: Instant::now() + TIME, erasure: None }
    }

    pub fn is_over(&self) -> bool {
        self.until <= Instant::now()
    }

    /// The bytes that draw it on a terminal that shows `screen`, unless it is drawn or cannot be.
    pub fn draw(&mut self, screen: &mut Screen) -> Option<String> {
        if self.erasure.is_some() || !screen.is_at_boundary() {
            return None;
        }
        let (drawing, erasure) = screen.cover_a_row(&self.text);
        self.erasure = Some(erasure);
        Some(drawing)
    }

    /// The bytes that erase it, if it is drawn. They must go before any further output.
    pub fn erase(&mut self) -> Option<String> {
        self.erasure.take()
    }
}
