//! The report by which a terminal tells a program its size in band, in place of SIGWINCH.

use super::escape::Csi;
use crate::protocol::Size;

/// The size of one cell: all that a terminal's report adds to what the host knows.
#[derive(Clone, Copy, Default)]
pub(crate) struct CellPixels {
    height: u32,
    width: u32,
}

impl CellPixels {
    /// What `sequence` tells, if it is such a report.
    pub(super) fn reported(sequence: &[u8]) -> Option<Self> {
        let is_report = |csi: &Csi<'_>| (csi.marker, csi.last, csi.number(0)) == (None, b't', 48);
        let csi = Csi::parse(sequence).filter(is_report)?;
        let cell = |pixels, cells| csi.number(pixels).checked_div(csi.number(cells)).unwrap_or(0);
        Some(Self { height: cell(3, 1), width: cell(4, 2) })
    }

    /// The report of a terminal that has so many of these cells.
    pub fn report(self, Size { rows, cols }: Size) -> String {
        let (height, width) = (rows.saturating_mul(self.height), cols.saturating_mul(self.width));
        format!("\x1b[48;{rows};{cols};{height};{width}t")
    }
}
