//! The reports by which a terminal tells a program its size in band.

use super::escape::Csi;
use crate::protocol::{Pixels, Size};

/// The height and width of a cell, for a program that asks before any terminal has told. It would
/// divide by a zero.
const USUAL_CELL: (u32, u32) = (16, 8);

/// What a terminal sends in place of SIGWINCH.
#[derive(Clone, Copy)]
pub(crate) struct SizeReport {
    /// All that it adds to what the host knows.
    pub pixels: Option<Pixels>,
}

impl SizeReport {
    pub(super) fn parse(sequence: &[u8]) -> Option<Self> {
        let is_report = |csi: &Csi<'_>| (csi.marker, csi.last, csi.number(0)) == (None, b't', 48);
        let csi = Csi::parse(sequence).filter(is_report)?;
        let cells = Size::new(csi.number(1), csi.number(2));
        Some(Self { pixels: Pixels::new(cells, csi.number(3), csi.number(4)) })
    }

    /// That of a terminal of this size.
    pub fn at(self, size: Size) -> String {
        let (height, width) = self.pixels.map_or((0, 0), |pixels| pixels.across(size));
        format!("\x1b[48;{};{};{height};{width}t", size.rows, size.cols)
    }
}

/// The height and width of one cell.
pub(super) fn cell(pixels: Option<Pixels>) -> (u32, u32) {
    let known = pixels.map(Pixels::cell).filter(|(height, width)| *height.min(width) > 0);
    known.map_or(USUAL_CELL, |(height, width)| (height.into(), width.into()))
}

/// The answer to a query about the window, which is also the whole display.
pub(super) fn answer(query: &[u8], size: Size, pixels: Option<Pixels>) -> String {
    let cell = cell(pixels);
    let (height, width) = match pixels.map(|pixels| pixels.across(size)) {
        Some((height, width)) => (height.into(), width.into()),
        None => (size.rows * cell.0, size.cols * cell.1),
    };
    match Csi::parse(query).map_or(0, |csi| csi.number(0)) {
        11 => "\x1b[1t".into(),
        13 => "\x1b[3;0;0t".into(),
        asked @ (14 | 15) => format!("\x1b[{};{height};{width}t", asked - 10),
        16 => format!("\x1b[6;{};{}t", cell.0, cell.1),
        asked => format!("\x1b[{};{};{}t", asked.saturating_sub(10), size.rows, size.cols),
    }
}
