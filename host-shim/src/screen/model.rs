//! The screen's contents, kept by `alacritty_terminal`, within a bound on memory.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::Duration;

use alacritty_terminal::Grid;
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::vte::ansi::{Processor, Timeout};
use memchr::memmem;

use super::emulator::Emulator;
use super::escape::{Splitter, Token};
use super::history::{History, Row, Unread};
use super::images::Placement;
use crate::protocol::Size;
use crate::sys::process::return_freed_memory;

/// A screen with more cells than this is larger than a window makes it.
const LARGE: usize = 1 << 19;
/// The most pieces that the lines of any screen are split into in one step.
const MAX_PIECES: usize = 4;

pub(super) struct ScreenModel {
    emulator: Emulator,
    parser: Processor<Unbuffered>,
    replies: mpsc::Receiver<String>,
}

impl ScreenModel {
    pub fn new(size: Size, history: History) -> Self {
        let (sender, replies) = mpsc::channel();
        let emulator = Emulator::new(&Extent(size), history, sender);
        Self { emulator, parser: Processor::new(), replies }
    }

    /// The screen that shows.
    pub fn grid(&self) -> &Grid<Cell> {
        self.emulator.term.grid()
    }

    /// Reads `bytes` at the current size, takes `size`, and gives what a terminal would reply.
    pub fn advance(&mut self, bytes: &[u8], size: Size) -> String {
        let read = catch_unwind(AssertUnwindSafe(|| {
            self.parser.advance(&mut self.emulator, bytes);
            self.resize(size);
        }));
        if read.is_err() {
            // A blank screen is a smaller loss than the host, which would take the program along.
            let history = std::mem::replace(&mut self.emulator.history, History::new(0));
            *self = Self::new(size, history);
        }
        self.replies.try_iter().collect()
    }

    /// Reads `before`, and then puts the screen and the plain `lines` into the history, as if they
    /// had scrolled away. Enough plain lines must follow to fill the screen again.
    pub fn set_aside(&mut self, before: &[u8], lines: &[u8], has_links: bool, size: Size) {
        if !before.is_empty() {
            self.advance(before, size);
            self.emulator.retire_screen();
        }
        if !self.emulator.is_alternate() {
            let (columns, cursor) = (self.grid().columns(), self.grid().cursor.clone());
            self.emulator.history.push_unread(Unread { output: lines.into(), columns, cursor });
        }
        self.advance(&pen_changes(lines, has_links), size);
    }

    /// Anchors an image at the cursor, and leaves that in the image's last row, as terminals do.
    pub fn place(&mut self, Placement { anchor, extent, moves_cursor }: Placement, size: Size) {
        self.emulator.term.grid_mut().cursor_cell().set_hyperlink(Some(anchor));
        if moves_cursor {
            let down = "\n".repeat(extent.rows.saturating_sub(1).min(size.rows) as usize);
            let right = Some(extent.columns.min(size.cols)).filter(|columns| *columns > 0);
            let right = right.map(|columns| format!("\x1b[{columns}C")).unwrap_or_default();
            self.advance((down + &right).as_bytes(), size);
        }
    }

    /// The newest rows above the main screen, at most `wanted`, in order.
    pub fn scrollback(&mut self, wanted: usize) -> Vec<Row> {
        self.emulator.with_main(|main, history| {
            let (near, most_lines) = (main.history_size().min(wanted), history.most_lines());
            let mut rows = history.newest(wanted - near, |it| Self::read(it, most_lines));
            rows.extend((-(near as i32)..0).map(|line| Row::of(main, line)));
            let mut ends = rows.iter().enumerate().rev().filter(|(_, row)| !row.wraps);
            let surplus = ends.nth(most_lines).map_or(0, |(last, _)| last + 1);
            rows.split_off(surplus)
        })
    }

    /// Lends the main screen, if the alternate one covers it. Says whether it does.
    pub fn with_covered_screen(&mut self, visit: impl FnOnce(&mut Grid<Cell>)) -> bool {
        let covered = self.emulator.is_alternate();
        if covered {
            self.emulator.with_main(|main, _| visit(main));
        }
        covered
    }

    fn read(Unread { output, columns, cursor }: Unread, most_lines: usize) -> Vec<Row> {
        let size = Size::new(2, columns as u32);
        let mut model = Self::new(size, History::new(most_lines));
        model.emulator.term.grid_mut().cursor = cursor;
        model.advance(&output, size);
        model.emulator.retire_screen();
        model.scrollback(usize::MAX)
    }

    /// The library wraps a line by splitting off its rest again and again, and each piece keeps the
    /// room that it had. Narrowed at once, a full screen would take gigabytes.
    fn resize(&mut self, size: Size) {
        let was_large = self.grid().total_lines() * self.grid().columns() > LARGE;
        let shrinks = Extent(size).columns() < self.grid().columns()
            || Extent(size).screen_lines() < self.grid().screen_lines();
        let narrows_far = self.grid().columns() > MAX_PIECES * Extent(size).columns();
        while (was_large || narrows_far) && self.grid().columns() > 2 * Extent(size).columns() {
            self.emulator
                .resize(Extent(Size::new(size.rows, self.grid().columns().div_ceil(2) as u32)));
            self.tighten();
        }
        self.emulator.resize(Extent(size));
        if was_large && shrinks {
            self.tighten();
            return_freed_memory();
        }
    }

    /// Frees the room that each line of both screens has beyond its cells.
    fn tighten(&mut self) {
        tighten(self.emulator.term.grid_mut());
        if !self.with_covered_screen(tighten) {
            // A switch to the alternate screen saves the cursor.
            let term = &mut self.emulator.term;
            let saved = term.grid().saved_cursor.clone();
            term.swap_alt();
            tighten(term.grid_mut());
            term.swap_alt();
            term.grid_mut().saved_cursor = saved;
        }
    }
}

fn tighten(grid: &mut Grid<Cell>) {
    grid.truncate();
    for line in grid.topmost_line().0..=grid.bottommost_line().0 {
        grid[Line(line)] = grid[Line(line)].clone();
    }
}

/// Those sequences in plain `lines` that make the pen what it is after them.
fn pen_changes(lines: &[u8], has_links: bool) -> Vec<u8> {
    let resets =
        |at: &usize| matches!(lines[*at..], [_, b'[', b'm', ..] | [_, b'[', b'0', b'm' | b';', ..]);
    let escapes = || memchr::memrchr_iter(0x1b, lines);
    let last_link = has_links.then(|| memmem::rfind(lines, b"\x1b]8;")).flatten();
    let last_reset = escapes().find(resets).unwrap_or(0);
    let from = last_link.map_or(last_reset, |link| link.min(last_reset));
    let mut changes = Vec::new();
    Splitter::default().split(&lines[from..], |token| match token {
        Token::Sequence(sequence) if !sequence.ends_with(b"K") => changes.extend(sequence),
        _ => {}
    });
    changes
}

/// Applies a synchronised update as it comes: the model is not on show, so it cannot flicker.
#[derive(Default)]
struct Unbuffered;

impl Timeout for Unbuffered {
    fn set_timeout(&mut self, _: Duration) {}

    fn clear_timeout(&mut self) {}

    fn pending_timeout(&self) -> bool {
        false
    }
}

struct Extent(Size);

impl Dimensions for Extent {
    fn total_lines(&self) -> usize {
        self.screen_lines()
    }

    fn screen_lines(&self) -> usize {
        self.0.rows as usize
    }

    fn columns(&self) -> usize {
        // The library needs room for one wide character.
        self.0.cols.max(2) as usize
    }
}
