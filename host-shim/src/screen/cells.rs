//! Reads the model's cells.

use std::ops::Range;

use alacritty_terminal::Grid;
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::{Cell, Flags};

/// The visible lines down to the last that is not empty, and at least one.
pub(super) fn lines_in_use(grid: &Grid<Cell>) -> Range<i32> {
    let lines = 0..grid.screen_lines() as i32;
    0..lines.rev().find(|line| !used(grid, *line).is_empty()).unwrap_or(0) + 1
}

/// A line's cells, up to the last that differs from an erased one.
pub(super) fn used(grid: &Grid<Cell>, line: i32) -> &[Cell] {
    let (cells, erased) = (&grid[Line(line)][..], Cell::default());
    &cells[..cells.iter().rposition(|cell| *cell != erased).map_or(0, |last| last + 1)]
}

/// What fills exactly these cells. Half of a wide character, which editing can leave, is a space.
pub(super) fn glyphs(
    mut cells: &[Cell],
) -> impl Iterator<Item = (&Cell, impl Iterator<Item = char>)> {
    std::iter::from_fn(move || {
        let cell = cells.first()?;
        let wide = begins_wide(cells);
        cells = &cells[1 + usize::from(wide)..];
        let blank = cell.c.is_control() || cell.flags.contains(Flags::WIDE_CHAR) && !wide;
        let marks = if blank { &[] } else { marks(cell) };
        Some((cell, [if blank { ' ' } else { cell.c }].into_iter().chain(marks.iter().copied())))
    })
}

/// The characters that share a cell with its own.
pub(super) fn marks(cell: &Cell) -> &[char] {
    cell.zerowidth().unwrap_or_default()
}

pub(super) fn begins_wide(cells: &[Cell]) -> bool {
    matches!(cells, [left, right, ..]
        if left.flags.contains(Flags::WIDE_CHAR) && right.flags.contains(Flags::WIDE_CHAR_SPACER))
}
