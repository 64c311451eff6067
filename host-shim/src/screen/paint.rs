//! Turns the model's contents back into text, or into what draws them on a terminal.

use std::fmt::Write;
use std::ops::Range;

use alacritty_terminal::Grid;
use alacritty_terminal::grid::{Cursor, Dimensions};
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{CharsetIndex, Color, StandardCharset};

use super::model::{MAX_MARKS, ScreenModel};
use super::modes::{AUTOWRAP, Modes, ORIGIN};
use crate::protocol::picture::{Colour, Look, Picture, Stretch};

const STYLES: [(Flags, &str); 11] = [
    (Flags::BOLD, "1"),
    (Flags::DIM, "2"),
    (Flags::ITALIC, "3"),
    (Flags::UNDERLINE, "4"),
    (Flags::DOUBLE_UNDERLINE, "4:2"),
    (Flags::UNDERCURL, "4:3"),
    (Flags::DOTTED_UNDERLINE, "4:4"),
    (Flags::DASHED_UNDERLINE, "4:5"),
    (Flags::INVERSE, "7"),
    (Flags::HIDDEN, "8"),
    (Flags::STRIKEOUT, "9"),
];
const LAYOUT: Flags = Flags::WRAPLINE
    .union(Flags::WIDE_CHAR)
    .union(Flags::WIDE_CHAR_SPACER)
    .union(Flags::LEADING_WIDE_CHAR_SPACER);

/// The visible lines, without trailing spaces or trailing blank lines.
pub(super) fn text(model: &ScreenModel) -> String {
    let grid = model.term.grid();
    text_of(grid, 0..grid.screen_lines() as i32)
}

/// The same from the oldest line on.
pub(super) fn history(model: &mut ScreenModel) -> String {
    let all = |grid: &Grid<Cell>| text_of(grid, grid.topmost_line().0..grid.screen_lines() as i32);
    let mut covered = String::new();
    model.with_covered_screen(|main| covered = all(main) + "\n");
    covered + &all(model.term.grid())
}

fn text_of(grid: &Grid<Cell>, lines: Range<i32>) -> String {
    let mut out = String::new();
    for line in lines {
        glyphs(&grid[Line(line)][..]).for_each(|(_, text)| out.extend(text));
        out.truncate(out.trim_end_matches(' ').len());
        out.push('\n');
    }
    out.truncate(out.trim_end_matches('\n').len());
    out
}

/// The visible lines, as far as a pane could show them.
pub(super) fn picture(model: &ScreenModel) -> Picture {
    const MOST: usize = 300;
    let grid = model.term.grid();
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
pub(super) fn cover_a_row(model: &ScreenModel, modes: &Modes, text: &str) -> (String, String) {
    let (grid, bottom) = (model.term.grid(), model.term.grid().bottommost_line());
    let line = if grid.cursor.point.line == bottom { 0 } else { bottom.0 };
    let over_the_row = |paint: &dyn Fn(&mut Painter)| {
        let mut painter = Painter::new();
        let _ = write!(painter.out, "\x1b[?6;7l\x1b[4l\x1b(B\x1b[0m\x1b[{}H\x1b[2K", line + 1);
        paint(&mut painter);
        for mode in [ORIGIN, AUTOWRAP].into_iter().filter(|mode| modes.is_on(*mode)) {
            let _ = write!(painter.out, "\x1b[?{mode}h");
        }
        painter.cursor(grid, modes);
        painter.out + if modes.insert { "\x1b[4h" } else { "" }
    };
    let drawing = over_the_row(&|painter| {
        let _ = write!(painter.out, "\x1b[7m {text:0$}\x1b[0m", grid.columns() - 1);
    });
    (drawing, over_the_row(&|painter| painter.cells(used(grid, line))))
}

/// What makes a terminal in its default modes look and behave like the model.
///
/// With `viewer_rows`, what the terminal shows moves into its scrollback, and the model's history
/// after it. Without, the screen is only drawn over.
pub(super) fn repaint(model: &mut ScreenModel, modes: &Modes, viewer_rows: Option<u32>) -> String {
    let mut painter = Painter::new();
    let covered = model.with_covered_screen(|main| {
        painter.main_screen(main, modes, viewer_rows);
        painter.move_to(&main.cursor, 0);
    });
    let grid = model.term.grid();
    if covered {
        painter.out += "\x1b[?1049h";
        painter.screen(grid);
        modes.restore_keyboard(true, &mut painter.out);
    } else {
        painter.main_screen(grid, modes, viewer_rows);
    }
    painter.cursors_and_modes(grid, modes);
    painter.out
}

#[derive(Clone, Copy, PartialEq)]
struct Pen {
    foreground: Color,
    background: Color,
    underline: Option<Color>,
    styles: Flags,
}

impl Pen {
    fn of(cell: &Cell) -> Self {
        let (underline, styles) = (cell.underline_color(), cell.flags - LAYOUT);
        Self { foreground: cell.fg, background: cell.bg, underline, styles }
    }

    fn look(self) -> Look {
        let colour = |colour| match colour {
            Color::Named(named) => u8::try_from(named as usize).ok().map(Colour::Indexed),
            Color::Indexed(nth) => Some(Colour::Indexed(nth)),
            Color::Spec(it) => Some(Colour::Rgb(it.r, it.g, it.b)),
        };
        let has = |flags| self.styles.intersects(flags);
        Look {
            foreground: colour(self.foreground),
            background: colour(self.background),
            bold: has(Flags::BOLD),
            dim: has(Flags::DIM),
            italic: has(Flags::ITALIC),
            underlined: has(Flags::ALL_UNDERLINES),
            reversed: has(Flags::INVERSE),
            hidden: has(Flags::HIDDEN),
            crossed_out: has(Flags::STRIKEOUT),
        }
    }
}

struct Painter {
    out: String,
    pen: Pen,
}

impl Painter {
    fn new() -> Self {
        Self { out: String::new(), pen: Pen::of(&Cell::default()) }
    }

    fn main_screen(&mut self, grid: &Grid<Cell>, modes: &Modes, viewer_rows: Option<u32>) {
        if let Some(rows) = viewer_rows {
            // From any row, this many line feeds scroll away just the rows down to it.
            let scroll_away = "\n".repeat(rows as usize);
            self.out += &scroll_away;
            if grid.history_size() > 0 {
                self.out += "\x1b[H\x1b[J";
                self.lines(grid, grid.topmost_line().0..0);
                self.out += &scroll_away;
            }
        }
        self.screen(grid);
        modes.restore_keyboard(false, &mut self.out);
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
            let ends_in =
                |flag| cells.get(grid.columns() - 1).is_some_and(|c| c.flags.contains(flag));
            // A wrapped line is left to wrap, so that it is copied and reflowed as one.
            let wraps = ends_in(Flags::WRAPLINE) && !next.is_empty();
            let gap = wraps && ends_in(Flags::LEADING_WIDE_CHAR_SPACER) && begins_wide(next);
            self.cells(&cells[..cells.len() - usize::from(gap)]);
            self.set_pen(Pen::of(&Cell::default()));
            if !is_last && !wraps {
                self.out += "\r\n";
            }
        }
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
        self.set_pen(Pen::of(&cursor.template));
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

    fn cells(&mut self, cells: &[Cell]) {
        for (cell, text) in glyphs(cells) {
            self.set_pen(Pen::of(cell));
            self.out.extend(text);
        }
    }

    fn set_pen(&mut self, pen: Pen) {
        if std::mem::replace(&mut self.pen, pen) == pen {
            return;
        }
        self.out += "\x1b[0";
        for (_, code) in STYLES.iter().filter(|(flag, _)| pen.styles.contains(*flag)) {
            let _ = write!(self.out, ";{code}");
        }
        let colours = [(30, Some(pen.foreground)), (40, Some(pen.background)), (50, pen.underline)];
        for (base, colour) in colours {
            let _ = match colour {
                Some(Color::Named(named)) => match named as usize {
                    n @ 0..8 => write!(self.out, ";{}", base + n),
                    n @ 8..16 => write!(self.out, ";{}", base + 52 + n),
                    _ => Ok(()),
                },
                Some(Color::Indexed(n)) => write!(self.out, ";{};5;{n}", base + 8),
                Some(Color::Spec(c)) => write!(self.out, ";{};2;{};{};{}", base + 8, c.r, c.g, c.b),
                None => Ok(()),
            };
        }
        self.out.push('m');
    }
}

/// The visible lines down to the last that is not empty, and at least one.
fn lines_in_use(grid: &Grid<Cell>) -> Range<i32> {
    let lines = 0..grid.screen_lines() as i32;
    0..lines.rev().find(|line| !used(grid, *line).is_empty()).unwrap_or(0) + 1
}

/// A line's cells, up to the last that differs from an erased one.
fn used(grid: &Grid<Cell>, line: i32) -> &[Cell] {
    let (cells, erased) = (&grid[Line(line)][..], Cell::default());
    &cells[..cells.iter().rposition(|cell| *cell != erased).map_or(0, |last| last + 1)]
}

/// What fills exactly these cells. Half of a wide character, which editing can leave, is a space.
fn glyphs(mut cells: &[Cell]) -> impl Iterator<Item = (&Cell, impl Iterator<Item = char>)> {
    std::iter::from_fn(move || {
        let cell = cells.first()?;
        let wide = begins_wide(cells);
        cells = &cells[1 + usize::from(wide)..];
        let blank = cell.c.is_control() || cell.flags.contains(Flags::WIDE_CHAR) && !wide;
        let marks = cell.zerowidth().unwrap_or_default().iter().copied().take(MAX_MARKS);
        Some((cell, [if blank { ' ' } else { cell.c }].into_iter().chain(marks)))
    })
}

fn begins_wide(cells: &[Cell]) -> bool {
    matches!(cells, [left, right, ..]
        if left.flags.contains(Flags::WIDE_CHAR) && right.flags.contains(Flags::WIDE_CHAR_SPACER))
}
