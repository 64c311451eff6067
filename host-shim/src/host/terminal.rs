//! The program's terminal: its PTY, its screen, and what a terminal tells a program by itself.
//!
//! Only the host reports sizes in band. A viewer's terminal would tell of its own window, whether
//! or not that becomes the PTY's size, and knows of no other resize.

use std::collections::VecDeque;
use std::io;
use std::task::{Context, Poll};

use crate::protocol::{Pixels, Size};
use crate::screen::{SIZE_REPORTS, Screen, SizeReport};
use crate::sys::pty::Pty;

/// Answers for a program that asks without reading are dropped past this.
const MAX_ANSWERS: usize = 64 * 1024;
/// The same for a terminal's own replies, which may hold a whole clipboard.
const MAX_REPLIES: usize = 8 << 20;

pub(super) struct WorkerTerminal {
    pub pty: Pty,
    pub screen: Screen,
    /// Unwritten answers to the program's queries. No person typed them, so they need no span.
    answers: VecDeque<u8>,
    /// Whether the program has turned size reports on, and not yet had its first.
    owes_size: bool,
}

impl WorkerTerminal {
    pub fn new(pty: Pty, screen: Screen) -> Self {
        Self { pty, screen, answers: VecDeque::new(), owes_size: false }
    }

    /// The screen at the kernel's size, which the program may have changed by itself.
    pub fn sized_screen(&mut self) -> &mut Screen {
        if let Ok(size) = self.pty.size() {
            self.screen.resize(size);
        }
        &mut self.screen
    }

    /// Takes a size, and with it the `pixels` of the owner's terminal, if it has told any.
    pub fn resize(&mut self, size: Size, pixels: Option<Pixels>) -> io::Result<()> {
        let (known, pixels) = (self.screen.pixels(), pixels.or(self.screen.pixels()));
        // Like the kernel, it says nothing of a resize to the same size.
        if self.pty.size().ok() != Some(size) || pixels.map(Pixels::cell) != known.map(Pixels::cell)
        {
            self.pty.resize(size, pixels)?;
            self.screen.set_pixels(pixels);
            if self.screen.modes().is_on(SIZE_REPORTS) {
                self.report_size();
            }
        }
        self.screen.resize(size);
        Ok(())
    }

    /// Takes cells of another size, as when a person sits at another terminal.
    pub fn take_pixels(&mut self, pixels: Option<Pixels>) {
        if let Ok(size) = self.pty.size() {
            let _ = self.resize(size, pixels);
        }
    }

    /// The program has turned size reports on. If a viewer's terminal saw that, the first report
    /// waits for that terminal's own, which has the pixels.
    pub fn on_size_wanted(&mut self, viewer_answers: bool) {
        self.owes_size = true;
        if !viewer_answers {
            self.report_size();
        }
    }

    pub fn on_size_report(&mut self, report: SizeReport) {
        self.screen.set_pixels(report.pixels.or(self.screen.pixels()));
        if self.owes_size && self.screen.modes().is_on(SIZE_REPORTS) {
            self.report_size();
        }
    }

    /// Passes on what a viewer's terminal has replied.
    pub fn pass_on(&mut self, reply: &[u8]) {
        if self.answers.len() + reply.len() <= MAX_REPLIES {
            self.answers.extend(reply);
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
        let Poll::Ready(written) = self.pty.master.poll_write(cx, self.answers.as_slices().0)
        else {
            return false;
        };
        self.answers.drain(..written.unwrap_or(self.answers.len()));
        true
    }

    fn report_size(&mut self) {
        self.owes_size = false;
        let size = self.sized_screen().size();
        self.answer(SizeReport { pixels: self.screen.pixels() }.at(size).as_bytes());
    }
}
