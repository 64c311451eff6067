//! Turns the model's contents back into text, or into what draws them on a terminal.

use std::fmt::Write;
use std::ops::Range;

use alacritty_terminal::Grid;
use alacritty_terminal::grid::{Cursor, Dimensions};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{CharsetIndex, StandardCharset};

use super::cells::{begins_wide, glyphs, lines_in_use, used};
use super::history::{self, Row};
use super::model::ScreenModel;
use super::modes::{AUTOWRAP, Modes, ORIGIN};
use super::painter::{END_LINK, Painter, Pen};
use crate::protocol::picture::{Picture, Stretch};

/// The most rows of scrollback that a viewer is given.
const REPLAYED: usize = 1000;

/// The visible rows, without trailing spaces or trailing blank lines.
pub(super) fn text(grid: &Grid<Cell>) -> String {
    let mut out = String::new();
    for line in lines_in_use(grid) {
        glyphs(used(grid, line)).for_each(|(_, text)| out.extend(text));
        out.truncate(out.trim_end_matches(' ').len());
        out.push('\n');
    }
    out.truncate(out.trim_end_matches('\n').len());
    out
}

/// The same from the oldest line on, with each wrapped line joined.
pub(super) fn history(model: &mut ScreenModel) -> String {
    let visible = |grid: &Grid<Cell>| {
        let mut rows: Vec<_> = lines_in_use(grid).map(|line| Row::of(grid, line)).collect();
        rows.last_mut().into_iter().for_each(|last| last.wraps = false);
        rows
    };
    let mut rows = model.scrollback(usize::MAX);
    model.with_covered_screen(|main| rows.extend(visible(main)));
    history::text_of(rows.into_iter().chain(visible(model.grid())))
}

/// The visible lines, as far as a pane could show them.
pub(super) fn picture(grid: &Grid<Cell>) -> Picture {
    const MOST: usize = 300;
    let row = |line| {
        let mut row = Vec::<Stretch>::new();
        for (cell, text) in glyphs(used(grid, line)).take(MOST) {
            let look = Pen::of(cell).look();
            match row.last_mut() {
                Some(Stretch(so_far, same)) if *same == look => so_far.extend(text),
                _ => row.push(Stretch(text.collect(), look)),
            }
        }
        row
    };
    let end = lines_in_use(grid).end;
    Picture { rows: ((end - MOST as i32).max(0)..end).map(row).collect() }
}

/// What shows `text` over the bottom row, or the top one if the cursor is there, and what puts that
/// row back. Neither saves the cursor, since the program may have saved its own.
pub(super) fn cover_a_row(grid: &Grid<Cell>, modes: &Modes, text: &str) -> (String, String) {
    let bottom = grid.bottommost_line();
    let line = if grid.cursor.point.line == bottom { 0 } else { bottom.0 };
    let over_the_row = |paint: &dyn Fn(&mut Painter)| {
        let mut painter = Painter::new();
        let _ = write!(painter.out, "\x1b[?6;7l\x1b[4l\x1b(B\x1b[0m\x1b[{}H\x1b[2K", line + 1);
        painter.out += if grid.cursor.template.hyperlink().is_some() { END_LINK } else { "" };
        paint(&mut painter);
        painter.out += if modes.is_on(ORIGIN) { "\x1b[?6h" } else { "" };
        painter.out += if modes.is_on(AUTOWRAP) { "\x1b[?7h" } else { "\x1b[?7l" };
        painter.cursor(grid, modes);
        painter.out + if modes.insert { "\x1b[4h" } else { "" }
    };
    let drawing = over_the_row(&|painter| {
        let _ = write!(painter.out, "\x1b[7m {text:0$}\x1b[0m", grid.columns() - 1);
    });
    let erasure = over_the_row(&|painter| {
        let next = if line < bottom.0 { used(grid, line + 1) } else { &[] };
        painter.out += "\x1b[?7h";
        if painter.row_before(used(grid, line), next, grid.columns()) {
            // Only the first character of the next row makes the two one line again.
            painter.cells(&next[..1 + usize::from(begins_wide(next))]);
        }
    });
    (drawing, erasure)
}

/// What makes a terminal in its default modes look and behave like the model.
///
/// With `viewer_rows`, what the terminal shows moves into its scrollback, and the model's history
/// after it. Without, the screen is only drawn over.
pub(super) fn repaint(
    model: &mut ScreenModel,
    modes: &Modes,
    images: &str,
    viewer_rows: Option<u32>,
) -> String {
    let mut painter = Painter::new();
    if let Some(rows) = viewer_rows {
        painter.scrollback(&model.scrollback(REPLAYED), rows);
    }
    let covered = model.with_covered_screen(|main| {
        painter.screen(main);
        modes.restore_keyboard(false, &mut painter.out);
        painter.move_to(&main.cursor, 0);
    });
    painter.out += if covered { "\x1b[?1049h" } else { "" };
    let grid = model.grid();
    painter.screen(grid);
    painter.out += images;
    modes.restore_keyboard(covered, &mut painter.out);
    painter.cursors_and_modes(grid, modes);
    painter.out
}

impl Painter {
    fn scrollback(&mut self, rows: &[Row], viewer_rows: u32) {
        // From any row, this many line feeds scroll away just the rows down to it.
        let scroll_away = "\n".repeat(viewer_rows as usize);
        self.out += &scroll_away;
        let Some((last, rows)) = rows.split_last() else { return };
        self.out += "\x1b[H\x1b[J";
        for row in rows {
            self.out.extend([&*row.drawing, if row.wraps { "" } else { "\r\n" }]);
        }
        self.out.extend([&*last.drawing, &scroll_away]);
    }

    fn screen(&mut self, grid: &Grid<Cell>) {
        // Some terminals keep a screen that is cleared from its corner as scrollback.
        self.out += "\x1b[H\x1b[K\x1b[2H\x1b[J\x1b[H";
        self.lines(grid, lines_in_use(grid));
    }

    fn lines(&mut self, grid: &Grid<Cell>, lines: Range<i32>) {
        for line in lines.clone() {
            let (cells, is_last) = (used(grid, line), line + 1 == lines.end);
            let next = if is_last { &[] } else { used(grid, line + 1) };
            let wraps = self.row_before(cells, next, grid.columns());
            self.reset_pen();
            if !is_last && !wraps {
                self.out += "\r\n";
            }
        }
    }

    /// Draws a row. Says whether it is left to wrap into `next`, so that the two are copied and
    /// reflowed as one line.
    fn row_before(&mut self, cells: &[Cell], next: &[Cell], columns: usize) -> bool {
        let ends_in = |flag| cells.get(columns - 1).is_some_and(|cell| cell.flags.contains(flag));
        let wraps = ends_in(Flags::WRAPLINE) && !next.is_empty();
        let gap = wraps && ends_in(Flags::LEADING_WIDE_CHAR_SPACER) && begins_wide(next);
        self.row(&cells[..cells.len() - usize::from(gap)], columns);
        wraps
    }

    fn cursors_and_modes(&mut self, grid: &Grid<Cell>, modes: &Modes) {
        self.move_to(&grid.saved_cursor, 0);
        self.out += "\x1b7";
        modes.restore(&mut self.out);
        self.cursor(grid, modes);
    }

    /// Leaves the cursor and the pen as the program has them.
    fn cursor(&mut self, grid: &Grid<Cell>, modes: &Modes) {
        let origin = modes.margins.filter(|_| modes.is_on(ORIGIN)).map_or(0, |(top, _)| top - 1);
        let cursor = &grid.cursor;
        self.move_to(cursor, origin as i32);
        if cursor.input_needs_wrap && cursor.point.column == grid.last_column() {
            // Only printing in the last column leaves a terminal about to wrap.
            let end = &grid[cursor.point.line][..][grid.columns() - 2..];
            let wide = begins_wide(end);
            self.out += if wide { "\x08" } else { "" };
            self.cells(&end[usize::from(!wide)..]);
        }
        self.take_pen_of(&cursor.template);
        for (index, designate) in [(CharsetIndex::G0, "\x1b(0"), (CharsetIndex::G1, "\x1b)0")] {
            if cursor.charsets[index] != StandardCharset::Ascii {
                self.out += designate;
            }
        }
    }

    fn move_to(&mut self, cursor: &Cursor<Cell>, origin: i32) {
        let row = (cursor.point.line.0 - origin).max(0) + 1;
        let column = cursor.point.column.0 + 1;
        let _ = write!(self.out, "\x1b[{row};{column}H");
    }
}
