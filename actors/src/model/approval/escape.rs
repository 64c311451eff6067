//! Turns untrusted text into one line that a terminal only prints and a reader cannot misread.
//!
//! All that the renderer adds stands between `⟦` and `⟧`, which no value can hold. Backslashes
//! and quotes therefore need no escape, and commands and code read as they were written.

use std::fmt::{Display, Write};
use std::iter::once;

use unicode_normalization::char::canonical_combining_class;
use unicode_normalization::{IsNormalized, is_nfc, is_nfc_quick};
use unicode_script::Script;

use super::glyph::{self, Style};

/// A longer run of spaces is counted, so that it cannot push what follows out of sight.
const MAX_SPACES: usize = 32;
/// More marks than this on one letter hide each other and spill over other lines.
const MAX_MARKS: usize = 4;
const EXCERPT_CHARS: usize = 80;

/// Makes untrusted text safe and unambiguous as one line of a terminal.
///
/// Ordinary text in any script is unchanged. Whatever a reader could miss or mistake is spelled
/// out, as in `⟦ESC⟧`, `⟦U+202E⟧`, `⟦5000 spaces⟧` or `p⟦Cyrillic а⟧ypal`, and a tab is `⇥`.
pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    push_value(&mut out, text, Style::Prose);
    out
}

/// The start of `text`, escaped, and marked if there was more.
pub(super) fn excerpt(text: &str, style: Style) -> String {
    let cut = text.char_indices().nth(EXCERPT_CHARS).map(|(at, _)| at);
    let mut out = String::new();
    push_value(&mut out, &text[..cut.unwrap_or(text.len())], style);
    if cut.is_some() {
        push_note(&mut out, "cut");
    }
    out
}

/// Appends text that follows a label, where leading spaces would go unnoticed.
pub(super) fn push_value(out: &mut String, text: &str, style: Style) {
    let rest = text.trim_start_matches(' ');
    push_counted_spaces(out, text.len() - rest.len());
    push_line(out, rest, style);
}

/// Appends one line among others, keeping its indentation.
pub(super) fn push_line(out: &mut String, mut text: &str, style: Style) {
    let mut previous = ' ';
    while let Some(first) = text.chars().next() {
        let run = |part: fn(char) -> bool| text.find(|c| !part(c)).unwrap_or(text.len());
        let length = match first {
            ' ' => run(|c| c == ' '),
            _ if glyph::is_word_part(first) => run(glyph::is_word_part),
            _ => first.len_utf8(),
        };
        let (token, rest) = text.split_at(length);
        match first {
            ' ' if length > MAX_SPACES || rest.is_empty() => push_counted_spaces(out, length),
            ' '..='~' if token.is_ascii() => out.push_str(token),
            _ if glyph::is_word_part(first) => push_word(out, token, style),
            _ if glyph::is_plain(first, style) || glyph::punctuates(first, previous) => {
                out.push(first);
            }
            _ => push_code(out, first),
        }
        previous = token.chars().next_back().unwrap_or(first);
        text = rest;
    }
}

/// Appends the renderer's own words.
pub(super) fn push_note(out: &mut String, note: impl Display) {
    // Writing to a string cannot fail.
    let _ = write!(out, "⟦{note}⟧");
}

fn push_word(out: &mut String, word: &str, style: Style) {
    // Of the spellings that look the same, only the normal one may be drawn.
    let is_normal = is_nfc(word);
    let is_mixed = glyph::mixes_scripts(word);
    let mut label = Label::default();
    let mut base = None;
    let mut marks = Vec::new();
    for c in word.chars() {
        let mut is_drawn = glyph::is_plain(c, style) && (is_normal || is_stable(c));
        if glyph::is_mark(c) {
            is_drawn &= base.is_some_and(|base| glyph::shows_on(c, base))
                && marks.len() < MAX_MARKS
                && !marks.contains(&c);
            if is_drawn {
                marks.push(c);
            }
        } else {
            base = Some(c);
            marks.clear();
            if is_drawn && is_mixed {
                label.switch(out, glyph::foreign_script(c));
            }
        }
        if is_drawn {
            out.push(c);
        } else {
            base = None;
            label.switch(out, None);
            push_code(out, c);
        }
    }
    label.switch(out, None);
}

/// Whether normalisation leaves `c` alone whatever precedes it.
fn is_stable(c: char) -> bool {
    canonical_combining_class(c) == 0 && is_nfc_quick(once(c)) == IsNormalized::Yes
}

/// The note that is open round a run of one script's letters.
#[derive(Default)]
struct Label(Option<Script>);

impl Label {
    fn switch(&mut self, out: &mut String, script: Option<Script>) {
        if self.0 == script {
            return;
        }
        if self.0.is_some() {
            out.push('⟧');
        }
        if let Some(script) = script {
            out.extend(["⟦", script.full_name(), " "]);
        }
        self.0 = script;
    }
}

fn push_counted_spaces(out: &mut String, count: usize) {
    match count {
        0 => {}
        1 => push_note(out, "space"),
        _ => push_note(out, format_args!("{count} spaces")),
    }
}

fn push_code(out: &mut String, c: char) {
    match c {
        '\t' => out.push('⇥'),
        '\n' => push_note(out, "LF"),
        '\r' => push_note(out, "CR"),
        '\u{1b}' => push_note(out, "ESC"),
        '\u{a0}' => push_note(out, "NBSP"),
        '\u{200c}' => push_note(out, "ZWNJ"),
        '\u{200d}' => push_note(out, "ZWJ"),
        '\u{fe0f}' => push_note(out, "VS16"),
        _ => push_note(out, format_args!("U+{:04X}", u32::from(c))),
    }
}
