//! A terminal's size.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A terminal's size. It can hold what a terminal cannot, so that a bad request can be recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Size {
    /// Its height, in lines.
    pub rows: u32,
    /// Characters in a line.
    pub cols: u32,
}

impl Size {
    /// The rows, and the columns, that a terminal may have.
    pub const RANGE: RangeInclusive<u32> = 1..=2000;

    /// A size of `rows` by `cols`.
    pub const fn new(rows: u32, cols: u32) -> Self {
        Self { rows, cols }
    }

    /// Whether a terminal may have this size.
    pub fn is_valid(self) -> bool {
        Self::RANGE.contains(&self.rows) && Self::RANGE.contains(&self.cols)
    }

    /// The nearest size that a terminal may have.
    #[must_use]
    pub fn clamped(self) -> Self {
        let clamp = |n: u32| n.clamp(*Self::RANGE.start(), *Self::RANGE.end());
        Self::new(clamp(self.rows), clamp(self.cols))
    }
}

impl Default for Size {
    fn default() -> Self {
        Self::new(24, 80)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.rows, self.cols)
    }
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split_once('x')
            .and_then(|(rows, cols)| Some(Self::new(rows.parse().ok()?, cols.parse().ok()?)))
            .ok_or("a size is ROWSxCOLS, such as 24x80")
    }
}

/// How large a terminal's cells are, as the pixels that so many of them take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pixels {
    cells: Size,
    height: u32,
    width: u32,
}

impl Pixels {
    /// `None` if a terminal has left any of these at 0, as one does that does not know.
    pub(crate) fn new(cells: Size, height: u32, width: u32) -> Option<Self> {
        let is_known = ![cells.rows, cells.cols, height, width].contains(&0);
        is_known.then_some(Self { cells, height, width })
    }

    /// The height and the width of one cell.
    pub(crate) fn cell(self) -> (u16, u16) {
        self.across(Size::new(1, 1))
    }

    /// The height and the width of a window of `size` that has such cells.
    pub(crate) fn across(self, size: Size) -> (u16, u16) {
        let scaled = |pixels: u32, to: u32, from: u32| {
            let pixels = u64::from(pixels) * u64::from(to) / u64::from(from.max(1));
            pixels.try_into().unwrap_or(u16::MAX)
        };
        let Self { cells, height, width } = self;
        (scaled(height, size.rows, cells.rows), scaled(width, size.cols, cells.cols))
    }
}
