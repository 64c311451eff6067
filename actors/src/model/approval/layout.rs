//! The lines of an approval text.
//!
//! Each opens with a bar that no value can hold. A row without one is the terminal's wrapping,
//! so no value can forge a field at any width.

use super::escape::{push_line, push_note, push_value};
use super::glyph::Style;

pub(super) const BAR: &str = "▌ ";

#[derive(Default)]
pub(super) struct Layout(String);

impl Layout {
    /// Begins a line with the renderer's own words.
    pub(super) fn line(&mut self, words: &str) -> &mut Self {
        self.end_line();
        self.words(BAR).words(words)
    }

    /// Adds the renderer's own words, unescaped.
    pub(super) fn words(&mut self, words: &str) -> &mut Self {
        self.0.push_str(words);
        self
    }

    pub(super) fn note(&mut self, note: impl std::fmt::Display) -> &mut Self {
        push_note(&mut self.0, note);
        self
    }

    /// Adds untrusted text to the line.
    pub(super) fn value(&mut self, text: &str, style: Style) -> &mut Self {
        push_value(&mut self.0, text, style);
        self
    }

    /// Adds a line for each untrusted one, behind `margin`.
    pub(super) fn block<'a>(
        &mut self,
        margin: &str,
        lines: impl IntoIterator<Item = &'a str>,
        style: Style,
    ) {
        for line in lines {
            push_line(&mut self.line(margin).0, line, style);
        }
    }

    pub(super) fn finish(mut self) -> String {
        self.end_line();
        self.0
    }

    fn end_line(&mut self) {
        if !self.0.is_empty() {
            // Only a margin can leave spaces here: a value's last ones are counted.
            self.0.truncate(self.0.trim_end_matches(' ').len());
            self.0.push('\n');
        }
    }
}

/// A final newline gives a last, empty line, so the lines determine the text.
pub(super) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split('\n').filter(|_| !text.is_empty())
}
