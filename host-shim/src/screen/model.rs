//! The screen's contents, kept by `alacritty_terminal`, within a bound on memory.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::Duration;

use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::term::{Config, TermMode};
use alacritty_terminal::vte::ansi::{Processor, Timeout};
use alacritty_terminal::{Grid, Term};

use crate::protocol::Size;
use crate::sys::process::return_freed_memory;

/// Lines of scrollback.
pub(super) const HISTORY: usize = 1000;
/// The library keeps any number of combining marks on a cell. No script needs more than these.
pub(super) const MAX_MARKS: usize = 16;
/// The least output that passes between two searches for such cells.
const SWEEP_EVERY: usize = 1 << 20;
/// A screen with more cells than this, history included, is larger than a window makes it.
const LARGE: usize = 1 << 19;
/// The most pieces that the lines of any screen are split into in one step.
const MAX_PIECES: usize = 4;

pub(super) struct ScreenModel {
    pub term: Term<ReplySink>,
    parser: Processor<Unbuffered>,
    replies: mpsc::Receiver<String>,
    since_sweep: usize,
}

impl ScreenModel {
    pub fn new(size: Size) -> Self {
        let (sender, replies) = mpsc::channel();
        let config = Config { scrolling_history: HISTORY, ..Config::default() };
        let term = Term::new(config, &Extent(size), ReplySink(sender));
        Self { term, parser: Processor::new(), replies, since_sweep: 0 }
    }

    /// Reads `bytes` at the current size, takes `size`, and gives what a terminal would reply.
    pub fn advance(&mut self, bytes: &[u8], size: Size) -> String {
        let read = catch_unwind(AssertUnwindSafe(|| {
            self.parser.advance(&mut self.term, bytes);
            self.resize(size);
        }));
        if read.is_err() {
            // A blank screen is a smaller loss than the host, which would take the program along.
            *self = Self::new(size);
        }
        self.since_sweep += bytes.len();
        if self.since_sweep > SWEEP_EVERY.max(size.rows as usize * size.cols as usize) {
            self.since_sweep = 0;
            drop_surplus_marks(self.term.grid_mut());
            self.with_covered_screen(drop_surplus_marks);
        }
        self.replies.try_iter().collect()
    }

    /// Lends the main screen, if the alternate one covers it. Says whether it does.
    pub fn with_covered_screen(&mut self, visit: impl FnOnce(&mut Grid<Cell>)) -> bool {
        let covered = self.term.mode().contains(TermMode::ALT_SCREEN);
        if covered {
            // The library shows only the active grid, and clears the alternate one on a switch to
            // it.
            let alternate = std::mem::replace(self.term.grid_mut(), Grid::new(1, 1, 0));
            self.term.swap_alt();
            visit(self.term.grid_mut());
            self.term.swap_alt();
            *self.term.grid_mut() = alternate;
        }
        covered
    }

    /// The library wraps a line by splitting off its rest again and again, and each piece keeps the
    /// room that it had. Narrowed at once, a full screen would take gigabytes.
    fn resize(&mut self, size: Size) {
        let cells = |term: &Term<ReplySink>| term.total_lines() * term.columns();
        let was_large = cells(&self.term) > LARGE;
        let shrinks = Extent(size).columns() < self.term.columns()
            || Extent(size).screen_lines() < self.term.screen_lines();
        let narrows_far = self.term.columns() > MAX_PIECES * Extent(size).columns();
        while (was_large || narrows_far) && self.term.columns() > 2 * Extent(size).columns() {
            self.term.resize(Extent(Size::new(size.rows, self.term.columns().div_ceil(2) as u32)));
            self.tighten();
        }
        self.term.resize(Extent(size));
        if was_large && shrinks {
            self.tighten();
            return_freed_memory();
        }
    }

    /// Frees the room that each line of both screens has beyond its cells.
    fn tighten(&mut self) {
        tighten(self.term.grid_mut());
        if !self.with_covered_screen(tighten) {
            // A switch to the alternate screen saves the cursor.
            let saved = self.term.grid().saved_cursor.clone();
            self.term.swap_alt();
            tighten(self.term.grid_mut());
            self.term.swap_alt();
            self.term.grid_mut().saved_cursor = saved;
        }
    }
}

fn tighten(grid: &mut Grid<Cell>) {
    grid.truncate();
    for line in grid.topmost_line().0..=grid.bottommost_line().0 {
        grid[Line(line)] = grid[Line(line)].clone();
    }
}

fn drop_surplus_marks(grid: &mut Grid<Cell>) {
    for line in grid.topmost_line().0..=grid.bottommost_line().0 {
        for cell in &mut grid[Line(line)][..] {
            if cell.zerowidth().is_some_and(|marks| marks.len() > MAX_MARKS) {
                *cell = Cell { extra: None, ..cell.clone() };
            }
        }
    }
}

pub(super) struct ReplySink(mpsc::Sender<String>);

impl EventListener for ReplySink {
    fn send_event(&self, event: Event) {
        if let Event::PtyWrite(reply) = event {
            let _ = self.0.send(reply);
        }
    }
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
