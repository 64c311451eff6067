//! The program's terminal: its PTY, its screen, and what a terminal tells a program by itself.
//!
//! Only the host reports sizes in band. A viewer's terminal would tell of its own window, whether
//! or not that becomes the PTY's size, and knows of no other resize.

use std::io;
use std::task::{Context, Poll};

use crate::protocol::Size;
use crate::screen::{CellPixels, SIZE_REPORTS, Screen};
use crate::sys::pty::Pty;

/// Answers for a program that asks without reading are dropped past this.
const MAX_ANSWERS: usize = 64 * 1024;

pub(super) struct WorkerTerminal {
    pub pty: Pty,
    pub screen: Screen,
    /// Unwritten answers to the program's queries. No person typed them, so they need no span.
    answers: Vec<u8>,
    cell: CellPixels,
    /// Whether the program has turned size reports on, and not yet had its first.
    owes_size: bool,
}

impl WorkerTerminal {
    pub fn new(pty: Pty, size: Size) -> Self {
        let (answers, cell, owes_size) = Default::default();
        Self { pty, screen: Screen::new(size), answers, cell, owes_size }
    }

    /// The screen at the kernel's size, which the program may have changed by itself.
    pub fn sized_screen(&mut self) -> &mut Screen {
        if let Ok(size) = self.pty.size() {
            self.screen.resize(size);
        }
        &mut self.screen
    }

    pub fn resize(&mut self, size: Size) -> io::Result<()> {
        // Like the kernel, it says nothing of a resize to the same size.
        let is_news = self.screen.modes().is_on(SIZE_REPORTS) && self.pty.size().ok() != Some(size);
        self.pty.resize(size)?;
        self.screen.resize(size);
        if is_news {
            self.report_size();
        }
        Ok(())
    }

    /// The program has turned size reports on. If a viewer's terminal saw that, the first report
    /// waits for that terminal's own, which has the pixels.
    pub fn on_size_wanted(&mut self, viewer_answers: bool) {
        self.owes_size = true;
        if !viewer_answers {
            self.report_size();
        }
    }

    pub fn on_cell_pixels(&mut self, cell: CellPixels) {
        self.cell = cell;
        if self.owes_size && self.screen.modes().is_on(SIZE_REPORTS) {
            self.report_size();
        }
    }

    pub fn answer(&mut self, answer: &[u8]) {
        if self.answers.len() + answer.len() <= MAX_ANSWERS {
            self.answers.extend(answer);
        }
    }

    pub fn has_answers(&self) -> bool {
        !self.answers.is_empty()
    }

    /// Writes what the PTY will take of the answers. Says whether it took anything.
    pub fn poll_answers(&mut self, cx: &mut Context<'_>) -> bool {
        let Poll::Ready(written) = self.pty.master.poll_write(cx, &self.answers) else {
            return false;
        };
        self.answers.drain(..written.unwrap_or(self.answers.len()));
        true
    }

    fn report_size(&mut self) {
        self.owes_size = false;
        let size = self.sized_screen().size();
        self.answer(self.cell.report(size).as_bytes());
    }
}
