//! Characters that share a cell: combining marks, and emoji that are joined into one.
//!
//! Programs count a joined emoji as two cells. The library, like the older terminals, would give
//! each of its parts cells of their own.

use alacritty_terminal::Term;
use alacritty_terminal::event::EventListener;
use alacritty_terminal::index::Point;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::Handler;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::cells::marks;

/// The library would keep any number of marks on a cell. No script needs more than these.
const MAX_MARKS: usize = 16;
const JOINER: char = '\u{200d}';
/// The letters that a joiner can stand between all come before this, and the emoji do not.
const FIRST_SYMBOL: char = '\u{2190}';

/// Deals with `next` if it belongs to the character before it. Says whether it did.
pub(super) fn absorb<T: EventListener>(term: &mut Term<T>, next: char) -> bool {
    let Some(at) = last_written(term) else { return next.width() == Some(0) };
    let cell = &term.grid()[at];
    let is_mark = next.width() == Some(0);
    if !is_mark && !joins(cell, next) {
        return false;
    }
    if marks(cell).len() >= MAX_MARKS {
        return is_mark;
    }
    if is_mark || cell.flags.contains(Flags::WIDE_CHAR) {
        term.grid_mut()[at].push_zerowidth(next);
        return true;
    }
    // It began with a narrow symbol, as the rainbow flag does, and now takes a second cell.
    let narrow = cell.clone();
    let cursor = &mut term.grid_mut().cursor;
    (cursor.point, cursor.input_needs_wrap) = (at, false);
    term.input('\u{3000}');
    if let Some(at) = last_written(term) {
        let wide = &mut term.grid_mut()[at];
        (wide.c, wide.extra) = (narrow.c, narrow.extra);
        wide.push_zerowidth(next);
    }
    true
}

/// Whether `cell` holds several emoji, on whose width terminals disagree.
pub(super) fn is_joined(cell: &Cell) -> bool {
    marks(cell).iter().any(|mark| mark.width() != Some(0))
}

fn joins(cell: &Cell, next: char) -> bool {
    let is_skin_tone = ('\u{1f3fb}'..='\u{1f3ff}').contains(&next);
    let whole = || [&[cell.c], marks(cell), &[next]].concat().into_iter().collect::<String>();
    (is_skin_tone || marks(cell).last() == Some(&JOINER))
        && cell.c.min(next) >= FIRST_SYMBOL
        && whole().width() == 2
}

/// The cell of the character before the cursor.
fn last_written<T>(term: &Term<T>) -> Option<Point> {
    let cursor = &term.grid().cursor;
    let mut at = cursor.point;
    at.column.0 = at.column.0.checked_sub(usize::from(!cursor.input_needs_wrap))?;
    if term.grid()[at].flags.contains(Flags::WIDE_CHAR_SPACER) {
        at.column.0 = at.column.0.checked_sub(1)?;
    }
    Some(at)
}
