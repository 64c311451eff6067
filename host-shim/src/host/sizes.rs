//! Resizes, and their reports to a program that wants those in band, in place of SIGWINCH.
//!
//! Only the host makes such reports. A viewer's terminal would tell of its own window, whether or
//! not that becomes the PTY's size, and knows of no other resize.

use std::io;

use super::Host;
use crate::protocol::Size;
use crate::screen::SIZE_REPORTS;
use crate::screen::escape::Csi;

/// What a terminal's report adds to what the host knows: the pixels of one cell.
#[derive(Clone, Copy, Default)]
pub(super) struct Window {
    cell_height: u32,
    cell_width: u32,
}

impl Window {
    pub fn reported(sequence: &[u8]) -> Option<Self> {
        let is_report = |csi: &Csi<'_>| (csi.marker, csi.last, csi.number(0)) == (None, b't', 48);
        let csi = Csi::parse(sequence).filter(is_report)?;
        let cell = |pixels, cells| csi.number(pixels).checked_div(csi.number(cells)).unwrap_or(0);
        Some(Self { cell_height: cell(3, 1), cell_width: cell(4, 2) })
    }
}

#[derive(Default)]
pub(super) struct Sizes {
    window: Window,
    /// Whether the report that follows the program's asking waits for a terminal's pixels.
    is_owed: bool,
}

impl Host {
    pub(super) fn resize(&mut self, size: Size) -> io::Result<()> {
        // Like the kernel, it says nothing of a resize to the same size.
        let is_news = self.screen.modes().is_on(SIZE_REPORTS) && self.pty.size().ok() != Some(size);
        self.pty.resize(size)?;
        self.screen.resize(size);
        if is_news {
            self.report_size();
        }
        Ok(())
    }

    /// With a terminal attached, the program gets a first report if that terminal makes one.
    pub(super) fn on_size_wanted(&mut self, has_terminal: bool) {
        self.sizes.is_owed = true;
        if !has_terminal {
            self.report_size();
        }
    }

    pub(super) fn on_window(&mut self, window: Window) {
        self.sizes.window = window;
        if self.sizes.is_owed && self.screen.modes().is_on(SIZE_REPORTS) {
            self.report_size();
        }
    }

    fn report_size(&mut self) {
        self.sizes.is_owed = false;
        let Size { rows, cols } = self.sized_screen().size();
        let Window { cell_height, cell_width } = self.sizes.window;
        let (height, width) = (rows.saturating_mul(cell_height), cols.saturating_mul(cell_width));
        self.answer(format!("\x1b[48;{rows};{cols};{height};{width}t").as_bytes());
    }
}
