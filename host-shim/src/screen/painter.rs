//! Writes cells as the text and the sequences that draw them.

use std::fmt::Write;

use alacritty_terminal::term::cell::{Cell, Flags, Hyperlink};
use alacritty_terminal::vte::ansi::Color;

use super::cells::{begins_wide, glyphs};
use super::clusters::is_joined;
use super::images::is_anchor;
use crate::protocol::picture::{Colour, Look};

pub(super) const END_LINK: &str = "\x1b]8;;\x1b\\";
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

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Pen {
    foreground: Color,
    background: Color,
    underline: Option<Color>,
    styles: Flags,
}

impl Pen {
    pub fn of(cell: &Cell) -> Self {
        let (underline, styles) = (cell.underline_color(), cell.flags - LAYOUT);
        Self { foreground: cell.fg, background: cell.bg, underline, styles }
    }

    pub fn look(self) -> Look {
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

pub(super) struct Painter {
    pub out: String,
    pen: Pen,
    link: Option<Hyperlink>,
}

impl Painter {
    /// For a terminal that has its default pen, and no link open.
    pub fn new() -> Self {
        Self { out: String::new(), pen: Pen::of(&Cell::default()), link: None }
    }

    /// Draws `cells` wherever the cursor is.
    pub fn cells(&mut self, cells: &[Cell]) {
        let mut rest = cells;
        while let Some(first) = rest.first() {
            self.take_pen_of(first);
            // Each row that scrolls away comes here, and most of its cells are like the one before.
            let is_like_it = |it: &&Cell| {
                (it.fg, it.bg, it.flags) == (first.fg, first.bg, first.flags)
                    && it.extra.is_none()
                    && (' '..='~').contains(&it.c)
            };
            let before = self.out.len();
            rest.iter().take_while(is_like_it).for_each(|cell| self.out.push(cell.c));
            let mut taken = self.out.len() - before;
            if taken == 0 {
                taken = 1 + usize::from(begins_wide(rest));
                glyphs(&rest[..taken]).for_each(|(_, text)| self.out.extend(text));
            }
            rest = &rest[taken..];
        }
    }

    /// Draws `cells` from the start of a row of so many `columns`, each in its own column, however
    /// wide the terminal makes a joined emoji. It may turn autowrap on.
    pub fn row(&mut self, cells: &[Cell], columns: usize) {
        let is_in_doubt = |at: &usize| is_joined(&cells[*at]) && begins_wide(&cells[*at..]);
        let mut from = 0;
        for at in (0..cells.len().min(columns.saturating_sub(2))).filter(is_in_doubt) {
            self.cells(&cells[from..at]);
            // Its parts must not spill into the next row. But the first cell may need to wrap.
            self.out += if at > 0 { "\x1b[?7l" } else { "" };
            from = at + 2;
            self.cells(&cells[at..from]);
            let _ = write!(self.out, "\x1b[?7h\x1b[{}G", from + 1);
        }
        self.cells(&cells[from..]);
    }

    pub fn reset_pen(&mut self) {
        self.take_pen_of(&Cell::default());
    }

    /// Takes the colours, the styles and the link of `cell`.
    pub fn take_pen_of(&mut self, cell: &Cell) {
        self.set_pen(Pen::of(cell));
        if cell.extra.is_some() || self.link.is_some() {
            self.set_link(cell.hyperlink().filter(|link| !is_anchor(link)));
        }
    }

    fn set_link(&mut self, link: Option<Hyperlink>) {
        if self.link.as_ref().map(parts) == link.as_ref().map(parts) {
            return;
        }
        let _ = match link.as_ref().map(parts) {
            None => self.out.write_str(END_LINK),
            Some((None, target)) => write!(self.out, "\x1b]8;;{target}\x1b\\"),
            Some((Some(id), target)) => write!(self.out, "\x1b]8;id={id};{target}\x1b\\"),
        };
        self.link = link;
    }

    fn set_pen(&mut self, pen: Pen) {
        if std::mem::replace(&mut self.pen, pen) == pen {
            return;
        }
        self.out += "\x1b[0";
        for (_, code) in STYLES.iter().filter(|(flag, _)| pen.styles.contains(*flag)) {
            self.out.extend([";", code]);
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

/// A link's id and target. The id is left out if the library has made it up.
fn parts(link: &Hyperlink) -> (Option<&str>, &str) {
    (Some(link.id()).filter(|id| !id.ends_with("_alacritty")), link.uri())
}
