//! A text, wrapped to the terminal and scrolled. Only the rows in sight are ever drawn.

use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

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
}

struct Row {
    /// Where its line begins.
    line: usize,
    bytes: Range<usize>,
}

impl Pager {
    pub fn new(text: String, is_diff: bool) -> Self {
        Self { text, is_diff, rows: Vec::new(), width: 0, height: 0, top: 0 }
    }

    pub fn scroll(&mut self, rows: isize) {
        let last = self.rows.len().saturating_sub(self.height);
        self.top = self.top.saturating_add_signed(rows).min(last);
    }

    pub fn page(&mut self, pages: isize) {
        self.scroll(pages * (self.height as isize - 1).max(1));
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
            return frame.render_widget("Too small.".yellow(), area);
        }
        if self.width != area.width {
            self.wrap(area.width);
        }
        self.height = area.height.into();
        self.scroll(0);
        for (row, place) in self.rows[self.top..].iter().zip(area.rows()) {
            frame.render_widget(self.paint(row), place);
        }
    }

    fn wrap(&mut self, width: u16) {
        let in_sight = self.rows.get(self.top).map_or(0, |row| row.bytes.start);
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
        self.top = self.rows.partition_point(|row| row.bytes.start <= in_sight).saturating_sub(1);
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
            line.push_span(if is_layout { note.dim() } else { note.yellow().bold() });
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
