//! The lines that have left the screen, within a bound on their number and on their bytes.
//!
//! A cell takes 24 bytes, so they are kept as the text that draws them. Those of a flood are not
//! even read until somebody asks for them, which for most is never.

use std::collections::VecDeque;

use alacritty_terminal::Grid;
use alacritty_terminal::grid::{Cursor, Dimensions};
use alacritty_terminal::term::cell::{Cell, Flags};

use super::cells::used;
use super::escape::{Splitter, Token};
use super::painter::Painter;

/// What a line may take on average, with its colours and links.
const BYTES_A_LINE: usize = 512;
const LEAST_BYTES: usize = 1 << 20;
const MOST_BYTES: usize = 16 << 20;

/// One row, as the text that draws it with the default pen, and leaves that as it was.
#[derive(Clone)]
pub(super) struct Row {
    pub drawing: Box<str>,
    /// Whether its line goes on in the next row.
    pub wraps: bool,
}

/// Whole lines of plain output, and what it takes to read them.
pub(super) struct Unread {
    pub output: Box<[u8]>,
    pub columns: usize,
    pub cursor: Cursor<Cell>,
}

enum Piece {
    Row(Row),
    /// With the number of its lines.
    Unread(Box<Unread>, usize),
}

pub(super) struct History {
    pieces: VecDeque<Piece>,
    most_lines: usize,
    lines: usize,
    bytes: usize,
}

impl Row {
    pub fn of(grid: &Grid<Cell>, line: i32) -> Self {
        let (cells, columns) = (used(grid, line), grid.columns());
        let ends_in = |flag| cells.get(columns - 1).is_some_and(|it| it.flags.contains(flag));
        let wraps = ends_in(Flags::WRAPLINE);
        // A wide character that did not fit has left this cell empty.
        let gap = wraps && ends_in(Flags::LEADING_WIDE_CHAR_SPACER);
        let mut painter = Painter::new();
        painter.out.reserve(2 * cells.len());
        painter.cells(&cells[..cells.len() - usize::from(gap)]);
        painter.reset_pen();
        Self { drawing: painter.out.as_str().into(), wraps }
    }
}

/// The text of `rows`, with each wrapped line joined, and no blanks at the end of any or of all.
pub(super) fn text_of(rows: impl IntoIterator<Item = Row>) -> String {
    let (mut text, mut splitter) = (String::new(), Splitter::default());
    for row in rows {
        splitter.split(row.drawing.as_bytes(), |token| {
            if let Token::Text(part) = token {
                text += &String::from_utf8_lossy(part);
            }
        });
        if !row.wraps {
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
    }
    text.truncate(text.trim_end_matches([' ', '\n']).len());
    text
}

impl History {
    pub fn new(most_lines: usize) -> Self {
        Self { pieces: VecDeque::new(), most_lines, lines: 0, bytes: 0 }
    }

    pub fn most_lines(&self) -> usize {
        self.most_lines
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.most_lines);
    }

    pub fn push_row(&mut self, row: Row) {
        self.push(Piece::Row(row));
    }

    pub fn push_unread(&mut self, unread: Unread) {
        let lines = memchr::memchr_iter(b'\n', &unread.output).count();
        self.push(Piece::Unread(Box::new(unread), lines));
    }

    /// The newest rows, at most `wanted`, in order. `read` makes rows of what is unread among them.
    pub fn newest(&mut self, wanted: usize, read: impl Fn(Unread) -> Vec<Row>) -> Vec<Row> {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while rows.len() < wanted
            && let Some(piece) = self.pieces.pop_back()
        {
            (self.lines, self.bytes) = (self.lines - piece.lines(), self.bytes - piece.bytes());
            let known = rows.len();
            match piece {
                Piece::Row(row) => rows.push(row),
                Piece::Unread(unread, _) => rows.extend(read(*unread).into_iter().rev()),
            }
            // A few bytes of output can fill a whole row.
            bytes += rows[known..].iter().map(|row| row.drawing.len()).sum::<usize>();
            if bytes > self.most_bytes() {
                self.clear();
            }
        }
        rows.into_iter().rev().for_each(|row| self.push_row(row));
        let mut rows: Vec<_> =
            self.pieces.iter().rev().map_while(Piece::row).take(wanted).collect();
        rows.reverse();
        rows.into_iter().cloned().collect()
    }

    fn push(&mut self, piece: Piece) {
        (self.lines, self.bytes) = (self.lines + piece.lines(), self.bytes + piece.bytes());
        self.pieces.push_back(piece);
        while let Some(oldest) = self.pieces.front()
            && (self.lines >= self.most_lines + oldest.lines().max(1)
                || self.bytes > self.most_bytes())
        {
            (self.lines, self.bytes) = (self.lines - oldest.lines(), self.bytes - oldest.bytes());
            self.pieces.pop_front();
        }
    }

    fn most_bytes(&self) -> usize {
        match self.most_lines {
            0 => 0,
            lines => (lines * BYTES_A_LINE).clamp(LEAST_BYTES, MOST_BYTES),
        }
    }
}

impl Piece {
    fn row(&self) -> Option<&Row> {
        if let Self::Row(row) = self { Some(row) } else { None }
    }

    /// How many lines end in it.
    fn lines(&self) -> usize {
        match self {
            Self::Row(row) => usize::from(!row.wraps),
            Self::Unread(_, lines) => *lines,
        }
    }

    fn bytes(&self) -> usize {
        let contents = match self {
            Self::Row(row) => row.drawing.len(),
            Self::Unread(unread, _) => unread.output.len(),
        };
        size_of::<Self>() + contents
    }
}
