//! Reads how large an image is from the sequence that draws it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::escape::leading_number;

/// The rows that an image covers, and the columns by which it moves the cursor.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub rows: u32,
    pub columns: u32,
}

/// What follows the head of a sequence, if that draws sixels.
pub(super) fn sixel_data(sequence: &[u8]) -> Option<&[u8]> {
    let body = sequence.strip_prefix(b"\x1bP")?;
    let head = body.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b';')).count();
    body[head..].strip_prefix(b"q")
}

pub(super) fn sixel_extent(data: &[u8], (cell_height, _): (u32, u32)) -> Extent {
    // `"` may give a ratio, a width and a height. Otherwise each `-` begins six more pixels.
    let told = data.strip_prefix(b"\"").and_then(|it| it.split(|byte| *byte == b';').nth(3));
    let bands = || 1 + memchr::memchr_iter(b'-', data).count() as u32;
    let height = told.map_or_else(|| 6 * bands(), leading_number);
    Extent { rows: height.div_ceil(cell_height), columns: 0 }
}

/// One sequence of kitty's graphics protocol.
pub(super) struct KittyCommand<'a> {
    settings: &'a str,
    payload: &'a str,
    is_whole: bool,
}

impl<'a> KittyCommand<'a> {
    pub fn parse(sequence: &'a [u8]) -> Option<Self> {
        let rest = str::from_utf8(sequence.strip_prefix(b"\x1b_G")?).ok()?;
        let whole = rest.strip_suffix("\x1b\\");
        let body = whole.unwrap_or(rest);
        let (settings, payload) = body.split_once(';').unwrap_or((body, ""));
        Some(Self { settings, payload, is_whole: whole.is_some() })
    }

    pub fn value(&self, key: &str) -> Option<&'a str> {
        self.settings.split(',').find_map(|it| it.strip_prefix(key)?.strip_prefix('='))
    }

    /// 0 if it is not given.
    pub fn number(&self, key: &str) -> u32 {
        self.value(key).and_then(|value| value.parse().ok()).unwrap_or(0)
    }

    /// The same for a repaint: it has no reply, and leaves the cursor where it is.
    pub fn again(&self) -> Option<String> {
        let is_kept = |it: &&str| !it.is_empty() && !it.starts_with("q=") && !it.starts_with("C=");
        let stays = self.value("a").map(|_| "C=1");
        let settings = self.settings.split(',').filter(is_kept).chain(stays).chain(["q=2"]);
        let settings = settings.collect::<Vec<_>>().join(",");
        self.is_whole.then(|| format!("\x1b_G{settings};{}\x1b\\", self.payload))
    }

    pub fn extent(&self, (cell_height, cell_width): (u32, u32)) -> Extent {
        let (height, width) = self.png_size().unwrap_or((self.number("v"), self.number("s")));
        let part = |key, whole: u32| Some(self.number(key)).filter(|it| *it > 0).unwrap_or(whole);
        let (height, width) = (part("h", height).max(1), part("w", width).max(1));
        // If only one side is given, the other keeps the proportions.
        let (rows, columns) = (self.number("r"), self.number("c"));
        let scaled = |side: u32, other: u32, cells: u32, cell: u32| match cells {
            0 => side,
            _ => (f64::from(side) * f64::from(cells) * f64::from(cell) / f64::from(other)) as u32,
        };
        Extent {
            rows: part("r", scaled(height, width, columns, cell_width).div_ceil(cell_height)),
            columns: part("c", scaled(width, height, rows, cell_height).div_ceil(cell_width)),
        }
    }

    /// The height and the width, if the payload begins a PNG.
    fn png_size(&self) -> Option<(u32, u32)> {
        let head = BASE64_STANDARD.decode(self.payload.get(..32)?).ok()?;
        let number = |at: usize| Some(u32::from_be_bytes(*head.get(at..)?.first_chunk()?));
        number(20).zip(number(16)).filter(|_| head.starts_with(b"\x89PNG"))
    }
}
