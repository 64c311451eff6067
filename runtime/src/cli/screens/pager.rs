//! A text, wrapped to the terminal and scrolled. Only the rows in sight are ever drawn.

use std::ops::Range;

use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::fullscreen::AMBER;

/// Opens each line of an approval text, and no value can hold it.
const BAR: &str = "▌ ";
/// Opens each row that only continues a line.
const WRAPPED: &str = "↪ ";
const GUTTER: u16 = 2;
/// In less than this nothing is shown, and so nothing can be approved.
const SMALLEST: (u16, u16) = (20, 2);

pub struct Pager {
    text: String,
    is_diff: bool,
    rows: Vec<Row>,
    width: u16,
    height: usize,
    top: usize,
    /// The bytes that a search has come to.
    found: Option<Range<usize>>,
    /// The byte that the next picture is to have in its middle.
    centre: Option<usize>,
}

struct Row {
    /// Where its line begins.
    line: usize,
    bytes: Range<usize>,
}

impl Pager {
    pub fn new(text: String, is_diff: bool) -> Self {
        Self {
            text,
            is_diff,
            rows: Vec::new(),
            width: 0,
            height: 0,
            top: 0,
            found: None,
            centre: None,
        }
    }

    /// The same, scrolled to its end.
    pub fn at_its_end(text: String) -> Self {
        Self { top: usize::MAX, ..Self::new(text, false) }
    }

    /// Says whether `key` is one that scrolls.
    pub fn scroll_by_key(&mut self, key: KeyCode) -> bool {
        let page = (self.height as isize - 1).max(1);
        self.scroll(match key {
            KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::Up | KeyCode::Char('k') => -1,
            KeyCode::PageDown | KeyCode::Char(' ') => page,
            KeyCode::PageUp | KeyCode::Char('b') => -page,
            KeyCode::End | KeyCode::Char('G') => isize::MAX,
            KeyCode::Home => isize::MIN,
            _ => return false,
        });
        true
    }

    /// Goes to a match of `wanted`, counted round from the last. A text with no capital matches
    /// either case. Gives its number from the end, and how many there are.
    pub fn find(&mut self, wanted: &str, nth: isize) -> Option<(usize, usize)> {
        let ignores_case = !wanted.contains(char::is_uppercase);
        let folded = ignores_case.then(|| self.text.to_ascii_lowercase());
        let text = folded.as_deref().unwrap_or(&self.text);
        let all = Vec::from_iter(text.rmatch_indices(wanted).take_while(|_| !wanted.is_empty()));
        let nth = nth.checked_rem_euclid(all.len() as isize).map(isize::unsigned_abs);
        self.found = nth.map(|nth| all[nth].0..all[nth].0 + wanted.len());
        self.centre = self.found.as_ref().map(|found| found.start);
        Some((nth? + 1, all.len()))
    }

    fn scroll(&mut self, rows: isize) {
        let last = self.rows.len().saturating_sub(self.height);
        self.top = self.top.saturating_add_signed(rows).min(last);
    }

    fn row_of(&self, byte: usize) -> usize {
        self.rows.partition_point(|row| row.bytes.start <= byte).saturating_sub(1)
    }

    pub fn is_shown(&self) -> bool {
        self.height > 0
    }

    pub fn shows_its_end(&self) -> bool {
        self.is_shown() && self.top + self.height >= self.rows.len()
    }

    /// Which rows are in sight, unless all are.
    pub fn position(&self) -> Option<String> {
        let (all, last) = (self.rows.len(), self.top + self.height);
        (self.is_shown() && all > self.height)
            .then(|| format!("rows {}-{last} of {all}", self.top + 1))
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
            self.height = 0;
            return frame.render_widget("Too small.".fg(AMBER), area);
        }
        if self.width != area.width {
            self.wrap(area.width);
        }
        self.height = area.height.into();
        if let Some(byte) = self.centre.take() {
            self.top = self.row_of(byte).saturating_sub(self.height / 2);
        }
        self.scroll(0);
        for (row, place) in self.rows[self.top..].iter().zip(area.rows()) {
            frame.render_widget(self.paint(row), place);
            if let Some(found) = &self.found {
                let column = |byte: usize| {
                    let before = row.bytes.start..byte.clamp(row.bytes.start, row.bytes.end);
                    place.x + GUTTER + self.text[before].width() as u16
                };
                let (x, end) = (column(found.start), column(found.end));
                let marked = Rect { x, width: end.saturating_sub(x), ..place };
                frame.buffer_mut().set_style(marked, Style::new().bold().reversed());
            }
        }
    }

    fn wrap(&mut self, width: u16) {
        let in_sight = self.rows.get(self.top).map_or(self.top, |row| row.bytes.start);
        self.rows.clear();
        let mut line = 0;
        for text in self.text.split_terminator('\n') {
            let mut start = line + bar_of(text).len();
            let end = line + text.len();
            loop {
                let length = fitting(&self.text[start..end], (width - GUTTER).into());
                self.rows.push(Row { line, bytes: start..start + length });
                start += length;
                if start == end {
                    break;
                }
            }
            line = end + 1;
        }
        self.top = self.row_of(in_sight);
        self.width = width;
    }

    fn paint(&self, row: &Row) -> Line<'_> {
        let bar = bar_of(&self.text[row.line..]);
        let opening = row.line + bar.len();
        let style = match self.text.as_bytes().get(opening) {
            Some(b'+') if self.is_diff => Style::new().green(),
            Some(b'-') if self.is_diff => Style::new().red(),
            _ => Style::new(),
        };
        let gutter =
            if row.bytes.start == opening { format!("{bar:2}").blue() } else { WRAPPED.dim() };
        let mut line = Line::from(gutter);
        // What the renderer spelled out is what a reader must not miss.
        for piece in self.text[row.bytes.clone()].split_inclusive('⟧') {
            let note =
                piece.find('⟦').unwrap_or(if piece.ends_with('⟧') { 0 } else { piece.len() });
            let (plain, note) = piece.split_at(note);
            let is_layout = ["⟦absent⟧", "⟦end⟧"].contains(&note);
            line.push_span(Span::styled(plain, style));
            line.push_span(if is_layout { note.dim() } else { note.fg(AMBER).bold() });
        }
        line
    }
}

/// The bar that opens a line. An empty line's has no space.
fn bar_of(line: &str) -> &'static str {
    [BAR, BAR.trim_end()].into_iter().find(|bar| line.starts_with(bar)).unwrap_or_default()
}

/// How many bytes of `text` fill one row, with at least one character.
pub fn fitting(text: &str, columns: usize) -> usize {
    // One more is looked at, since a mark may follow the last that fits.
    if text.as_bytes()[..text.len().min(columns + 1)].is_ascii() {
        return text.len().min(columns);
    }
    let mut used = 0;
    let is_past = |(at, grapheme): &(usize, &str)| {
        used += grapheme.width();
        used > columns && *at > 0
    };
    text.grapheme_indices(true).find(is_past).map_or(text.len(), |(at, _)| at)
}

/// As much of the end of `text` as fits in one row.
pub fn tail(text: &str, columns: usize) -> &str {
    let mut used = 0;
    let is_past = |(_, grapheme): &(usize, &str)| {
        used += grapheme.width();
        used > columns
    };
    let past = text.grapheme_indices(true).rfind(is_past);
    past.map_or(text, |(at, grapheme)| &text[at + grapheme.len()..])
}

#[cfg(test)]
mod tests {
    use super::tail;

    #[test]
    fn a_tail_is_the_whole_characters_that_fit() {
        assert_eq!(tail("abc", 3), "abc");
        assert_eq!(tail("abc", 2), "bc");
        assert_eq!(tail("a日本", 3), "本");
        assert_eq!(tail("abc", 0), "");
    }
}
