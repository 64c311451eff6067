//! A terminal whose screen can be read. Its model is not the one that hosts use.

use std::cell::{Cell, Ref, RefCell};
use std::num::NonZeroU16;

use vt100::{Color, Parser};

use super::{Terminal, World, until_shown};

const SCROLLBACK: usize = 10_000;

pub struct Window {
    terminal: Terminal,
    model: RefCell<Parser>,
    /// How many of the terminal's bytes the model has had.
    drawn: Cell<usize>,
}

impl Window {
    /// Runs a shell script in it.
    pub fn open(world: &World, rows: u16, cols: u16, script: &str) -> Self {
        let terminal = Terminal::run(world.sh(script), rows.into(), cols.into());
        let model = Parser::new(side(rows), side(cols), SCROLLBACK).into();
        Self { terminal, model, drawn: Cell::new(0) }
    }

    pub fn press(&self, keys: &str) {
        self.terminal.press(keys);
    }

    /// Pastes, which is marked as such if the program has asked for that.
    pub fn paste(&self, text: &str) {
        let is_marked = self.model().screen().bracketed_paste();
        let (open, close) = if is_marked { ("\x1b[200~", "\x1b[201~") } else { ("", "") };
        self.press(&format!("{open}{text}{close}"));
    }

    pub fn resize(&self, rows: u16, cols: u16) {
        // What has come so far was written for the old size.
        drop(self.model());
        self.model.borrow_mut().set_size(side(rows), side(cols));
        self.terminal.resize(rows.into(), cols.into());
    }

    /// Each row as a line, without the blanks at its end.
    pub fn text(&self) -> String {
        self.model().screen().rows(0, u16::MAX).map(line).collect()
    }

    /// [`Self::text`], after the rows that have scrolled away.
    pub fn history(&self) -> String {
        let mut screen = self.model().screen().clone();
        let mut lines = String::new();
        for back in (1..=screen.scrollback_len()).rev() {
            screen.set_scrollback(back);
            lines.extend(screen.rows(0, u16::MAX).take(1).map(line));
        }
        screen.set_scrollback(0);
        lines.extend(screen.rows(0, u16::MAX).map(line));
        lines
    }

    /// The characters that have this colour, with a line for each row.
    pub fn text_in(&self, colour: Color) -> String {
        let model = self.model();
        let (rows, cols) = model.screen().size();
        let row = |row| {
            let cells = (0..cols.get()).filter_map(|col| model.screen().cell(row, col));
            line(cells.filter(|cell| cell.fgcolor() == colour).map(|it| it.contents()).collect())
        };
        (0..rows.get()).map(row).collect()
    }

    /// All the bytes that it has been sent.
    pub fn transcript(&self) -> String {
        String::from_utf8_lossy(&self.terminal.written_after(0)).into_owned()
    }

    /// Waits for `wanted` in [`Self::text`], and gives all of that.
    #[track_caller]
    pub fn shows(&self, wanted: &str) -> String {
        until_shown(wanted, || self.text())
    }

    fn model(&self) -> Ref<'_, Parser> {
        let new = self.terminal.written_after(self.drawn.get());
        self.drawn.set(self.drawn.get() + new.len());
        self.model.borrow_mut().process(&new);
        self.model.borrow()
    }
}

fn side(length: u16) -> NonZeroU16 {
    length.try_into().unwrap()
}

fn line(row: String) -> String {
    row.trim_end().to_owned() + "\n"
}
