//! Draws the screen for a window of another size, where the program's own output would be garbled.
//!
//! The window gets the part that fits, with the cursor's row in sight, a frame at a time.

use std::fmt::Write;
use std::time::{Duration, Instant};

use alacritty_terminal::grid::Dimensions;

use super::cells::{lines_in_use, used};
use super::modes::CURSOR_VISIBLE;
use super::output::Screen;
use super::painter::Painter;
use crate::protocol::Size;

/// The least time between two frames.
const GAP: Duration = Duration::from_millis(20);

pub(crate) struct Crop {
    /// What takes the window's terminal out of the modes that it is in.
    undo: String,
    shown: Shown,
    banner: Option<String>,
    rings: bool,
    is_stale: bool,
    last_frame: Option<Instant>,
}

/// What the frames so far have left in the window.
#[derive(Default)]
struct Shown {
    /// That of the screen, and that of the window.
    sizes: (Size, Size),
    modes: Option<String>,
    rows: Vec<String>,
    title: String,
}

impl Crop {
    /// For a terminal that `undo` returns to its default modes.
    pub fn new(undo: String) -> Self {
        let (shown, banner, rings, last_frame) = Default::default();
        Self { undo, shown, banner, rings, is_stale: true, last_frame }
    }

    pub fn undo(&self) -> &str {
        &self.undo
    }

    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    pub fn note_output(&mut self, rings: bool) {
        (self.is_stale, self.rings) = (true, self.rings || rings);
    }

    /// Has the next frame draw every row.
    pub fn note_spoiled(&mut self) {
        self.is_stale = true;
        self.shown.rows.clear();
    }

    /// Sets a text that covers one row.
    pub fn set_banner(&mut self, text: Option<&str>) {
        (self.is_stale, self.banner) = (true, text.map(|it| it.replace(char::is_control, "")));
    }

    /// What brings `window` up to date, if that is due.
    pub fn frame(&mut self, screen: &mut Screen, window: Size) -> Option<String> {
        let sizes = (screen.size(), window);
        if std::mem::replace(&mut self.shown.sizes, sizes) != sizes {
            self.note_spoiled();
        }
        if !self.is_stale || self.last_frame.is_some_and(|last| last.elapsed() < GAP) {
            return None;
        }
        (self.is_stale, self.last_frame) = (false, Some(Instant::now()));
        let mut out = self.change_modes(screen);
        out += "\x1b[?2026h\x1b[?25l";
        self.change_rows(screen, window, &mut out);
        out += "\x1b[?2026l";
        if self.shown.title != screen.title() {
            self.shown.title = screen.title().into();
            let _ = write!(out, "\x1b]2;{}\x07", self.shown.title);
        }
        Some(out + if std::mem::take(&mut self.rings) { "\x07" } else { "" })
    }

    /// Keys, pastes and the mouse must reach the program in the form that it has asked for.
    fn change_modes(&mut self, screen: &Screen) -> String {
        let modes = screen.modes().without_layout();
        let entry = modes.entry();
        if self.shown.modes.as_ref() == Some(&entry) {
            return String::new();
        }
        self.shown.rows.clear();
        std::mem::replace(&mut self.undo, modes.undo()) + self.shown.modes.insert(entry)
    }

    fn change_rows(&mut self, screen: &mut Screen, window: Size, out: &mut String) {
        let shows_cursor = screen.modes().is_on(CURSOR_VISIBLE);
        let (grid, rows, columns) = (screen.grid(), window.rows as i32, window.cols as usize);
        let cursor = grid.cursor.point;
        let end = lines_in_use(grid).end.max(cursor.line.0 + 1);
        let top = (end - rows).clamp(0, cursor.line.0);
        let banner_row = if cursor.line.0 - top == rows - 1 { 0 } else { rows - 1 };
        let draw = |row: i32| match &self.banner {
            Some(text) if row == banner_row => {
                let width = columns - 1;
                format!("\x1b[?7l\x1b[7m {text:width$.width$}\x1b[0m\x1b[?7h")
            }
            _ if top + row >= grid.screen_lines() as i32 => String::new(),
            _ => {
                let (cells, mut painter) = (used(grid, top + row), Painter::new());
                painter.row(&cells[..cells.len().min(columns)], columns);
                painter.reset_pen();
                painter.out
            }
        };
        let drawn: Vec<_> = (0..rows).map(draw).collect();
        for (nth, row) in drawn.iter().enumerate() {
            if self.shown.rows.get(nth) != Some(row) {
                let _ = write!(out, "\x1b[{}H\x1b[K{row}", nth + 1);
            }
        }
        self.shown.rows = drawn;
        let _ = write!(out, "\x1b[{};{}H", cursor.line.0 - top + 1, cursor.column.0 + 1);
        *out += if shows_cursor && cursor.column.0 < columns { "\x1b[?25h" } else { "" };
    }
}
