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
