//! `alacritty_terminal`, with its oldest rows moved into a [`History`] as they scroll away.

use std::sync::mpsc;

use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::term::{Config, TermMode};
use alacritty_terminal::vte::ansi::{
    Attr, CharsetIndex, ClearMode, Handler, Hyperlink, LineClearMode, Mode, PrivateMode,
    StandardCharset, TabulationClearMode,
};
use alacritty_terminal::{Grid, Term};

use super::clusters;
use super::history::{History, Row};

/// So many of the newest rows stay cells, since a window that grows takes them back.
const NEAR: usize = 100;
/// More rows than one step can scroll away, so the library itself never drops any.
const NEVER_REACHED: usize = 1 << 16;
/// The library keeps this many spare rows at most, and makes this many when it has none.
const LIBRARY_SPARES: usize = 1000;
/// What the links in one screen's cells may take. The oldest become plain text.
const LINK_BYTES: usize = 1 << 20;

pub(super) struct Emulator {
    pub term: Term<ReplySink>,
    pub history: History,
    /// Whether the main screen has its spare rows.
    has_spares: bool,
    /// The bytes of the links that have come since those in the cells were last counted.
    new_links: usize,
}

impl Emulator {
    pub fn new(size: &impl Dimensions, history: History, replies: mpsc::Sender<String>) -> Self {
        let config = Config { scrolling_history: NEVER_REACHED, ..Config::default() };
        let term = Term::new(config, size, ReplySink(replies));
        Self { term, history, has_spares: false, new_links: 0 }
    }

    pub fn is_alternate(&self) -> bool {
        self.term.mode().contains(TermMode::ALT_SCREEN)
    }

    /// Lends the main screen, whether or not the alternate one covers it.
    pub fn with_main<T>(&mut self, visit: impl FnOnce(&mut Grid<Cell>, &mut History) -> T) -> T {
        if !self.is_alternate() {
            return visit(self.term.grid_mut(), &mut self.history);
        }
        // The library shows only the active grid, and clears the alternate one on a switch to it.
        let alternate = std::mem::replace(self.term.grid_mut(), Grid::new(1, 1, 0));
        self.term.swap_alt();
        let seen = visit(self.term.grid_mut(), &mut self.history);
        self.term.swap_alt();
        *self.term.grid_mut() = alternate;
        seen
    }

    pub fn resize(&mut self, size: impl Dimensions) {
        if (size.screen_lines(), size.columns()) != (self.term.screen_lines(), self.term.columns())
        {
            self.term.resize(size);
            self.with_main(|main, history| retire(main, history, near(history.most_lines())));
            self.has_spares = false;
        }
    }

    /// Moves all that is above the cursor into the history, and begins again at the top.
    pub fn retire_screen(&mut self) {
        let (is_main, grid) = (!self.is_alternate(), self.term.grid_mut());
        if is_main {
            retire(grid, &mut self.history, 0);
            (0..grid.cursor.point.line.0).for_each(|it| self.history.push_row(Row::of(grid, it)));
        }
        grid.reset_region(..);
        grid.cursor.point.line = Line(0);
    }

    /// Does something that may scroll.
    fn scrolling(&mut self, act: impl FnOnce(&mut Term<ReplySink>)) {
        if !self.has_spares && self.term.grid().cursor.point.line == self.term.bottommost_line() {
            self.make_spares();
        }
        act(&mut self.term);
        let near = near(self.history.most_lines());
        retire(self.term.grid_mut(), &mut self.history, near);
        if !self.has_spares && self.term.history_size() > 0 {
            self.make_spares();
        }
    }

    /// Gives the main screen just the rows that it needs to scroll. The library would take
    /// megabytes.
    fn make_spares(&mut self) {
        let (rows, columns) = (self.term.screen_lines(), self.term.columns());
        let spares = near(self.history.most_lines()) + rows;
        if self.is_alternate() || spares > LIBRARY_SPARES {
            return;
        }
        // The rows that a grid loses by shrinking become its spares.
        let mut fitted = Grid::<Cell>::new(rows + spares, columns, NEVER_REACHED);
        fitted.resize(false, rows, columns);
        let grid = self.term.grid_mut();
        (0..grid.history_size()).for_each(|_| fitted.scroll_up(&(Line(0)..Line(rows as i32)), 1));
        for line in (grid.topmost_line().0..rows as i32).map(Line) {
            std::mem::swap(&mut fitted[line], &mut grid[line]);
        }
        (fitted.cursor, fitted.saved_cursor) = (grid.cursor.clone(), grid.saved_cursor.clone());
        (*grid, self.has_spares) = (fitted, true);
    }
}

/// How many rows above the screen stay cells, with so many lines of scrollback.
pub(super) fn near(most_lines: usize) -> usize {
    NEAR.min(most_lines)
}

/// Moves the rows above the screen into `history`, but for the `kept` newest.
fn retire(grid: &mut Grid<Cell>, history: &mut History, kept: usize) {
    if grid.history_size() > kept {
        (grid.topmost_line().0..-(kept as i32)).for_each(|it| history.push_row(Row::of(grid, it)));
        grid.update_history(kept);
        grid.update_history(NEVER_REACHED);
    }
}

fn drop_surplus_links(grid: &mut Grid<Cell>) {
    let (mut bytes, mut last) = (0, None);
    for line in (grid.topmost_line().0..=grid.bottommost_line().0).rev() {
        for cell in &mut grid[Line(line)][..] {
            let link = cell.hyperlink();
            if link != last {
                bytes += link.as_ref().map_or(0, |link| link.id().len() + link.uri().len());
                last = link;
            }
            if bytes > LINK_BYTES && last.is_some() {
                cell.set_hyperlink(None);
            }
        }
    }
}

/// Passes each of these on to the library, by way of `$through` if that is given.
macro_rules! pass_on {
    ($($name:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $name(&mut self, $($argument: $type),*) {
            self.term.$name($($argument),*);
        }
    )*};
    ($through:ident: $($name:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $name(&mut self, $($argument: $type),*) {
            self.$through(|term| term.$name($($argument),*));
        }
    )*};
}

/// What is left out, such as titles and keyboard modes, does not touch the cells.
impl Handler for Emulator {
    fn input(&mut self, character: char) {
        if character.is_ascii() && !self.term.grid().cursor.input_needs_wrap {
            self.term.input(character);
        } else {
            self.scrolling(|term| {
                if !clusters::absorb(term, character) {
                    term.input(character);
                }
            });
        }
    }

    fn clear_screen(&mut self, mode: ClearMode) {
        if matches!(mode, ClearMode::Saved) {
            self.with_main(|main, history| {
                main.clear_history();
                history.clear();
            });
        } else {
            self.scrolling(|term| term.clear_screen(mode));
        }
    }

    fn reset_state(&mut self) {
        self.history.clear();
        self.term.reset_state();
    }

    fn set_hyperlink(&mut self, link: Option<Hyperlink>) {
        let bytes = |it: &Hyperlink| it.uri.len() + it.id.as_ref().map_or(0, String::len);
        self.new_links += link.as_ref().map_or(0, bytes);
        self.term.set_hyperlink(link);
        // Each count visits every cell, so a large screen has fewer of them.
        if self.new_links > LINK_BYTES.max(self.term.total_lines() * self.term.columns()) {
            self.new_links = 0;
            self.with_main(|main, _| drop_surplus_links(main));
            if self.is_alternate() {
                drop_surplus_links(self.term.grid_mut());
            }
        }
    }

    pass_on! {
        scrolling: linefeed() newline() put_tab(count: u16) scroll_up(lines: usize)
        delete_lines(lines: usize)
    }

    pass_on! {
        goto(line: i32, column: usize) goto_line(line: i32) goto_col(column: usize)
        move_up(lines: usize) move_down(lines: usize)
        move_up_and_cr(lines: usize) move_down_and_cr(lines: usize)
        move_forward(columns: usize) move_backward(columns: usize)
        move_forward_tabs(count: u16) move_backward_tabs(count: u16)
        backspace() carriage_return() reverse_index() scroll_down(lines: usize)
        save_cursor_position() restore_cursor_position()
        insert_blank(count: usize) insert_blank_lines(lines: usize)
        erase_chars(count: usize) delete_chars(count: usize) clear_line(mode: LineClearMode)
        set_horizontal_tabstop() set_tabs(interval: u16) clear_tabs(mode: TabulationClearMode)
        terminal_attribute(attribute: Attr) decaln()
        set_active_charset(index: CharsetIndex)
        configure_charset(index: CharsetIndex, charset: StandardCharset)
        set_scrolling_region(top: usize, bottom: Option<usize>)
        set_mode(mode: Mode) unset_mode(mode: Mode) report_mode(mode: Mode)
        set_private_mode(mode: PrivateMode) unset_private_mode(mode: PrivateMode)
        report_private_mode(mode: PrivateMode)
        identify_terminal(intermediate: Option<char>) device_status(kind: usize)
        text_area_size_chars()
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
