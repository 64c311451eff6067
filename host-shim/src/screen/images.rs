//! The images that a program has shown, as sixels or by kitty's protocol, within a bound on memory.
//!
//! None is decoded. Each is kept as the sequences that draw it, and the cell at its top left corner
//! gets an *anchor*, which scrolls and is erased with that cell.

use std::collections::VecDeque;
use std::fmt::Write;

use alacritty_terminal::Grid;
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::{Cell, Hyperlink};

use super::image_formats::{Extent, KittyCommand, sixel_data, sixel_extent};

/// What all images may take together. The oldest go.
const MOST_BYTES: usize = 4 << 20;
const MOST_IMAGES: usize = 64;
const END: &[u8] = b"\x1b\\";
/// An anchor is a link with this id, which no program's link can have.
const ANCHOR: &str = "\0";
/// Takes kitty's images off the screen, which erasing their cells does not.
const DELETE: &str = "\x1b_Ga=d,q=2\x1b\\";

#[derive(Default)]
pub(super) struct Images {
    /// The start of a long sequence that holds an image.
    incoming: Vec<u8>,
    /// An image that comes in several sequences, until its last.
    unfinished: Option<Image>,
    kept: VecDeque<Image>,
    count: u64,
}

struct Image {
    /// `None` if it cannot be drawn again.
    drawing: Option<String>,
    /// `None` if text shows it, as kitty's placeholders do.
    placement: Option<Placement>,
    /// For one of kitty's, its id or 0.
    kitty_id: Option<u32>,
}

/// An image at the cursor.
#[derive(Clone)]
pub(super) struct Placement {
    pub anchor: Hyperlink,
    pub extent: Extent,
    pub moves_cursor: bool,
}

pub(super) fn is_anchor(link: &Hyperlink) -> bool {
    link.id() == ANCHOR
}

impl Images {
    /// Takes a piece of a sequence that is too long to come whole. `cell` is a height and a width.
    pub fn take_fragment(&mut self, fragment: &[u8], cell: (u32, u32)) -> Option<Placement> {
        let is_first = fragment.starts_with(b"\x1b") && fragment != END;
        if is_first {
            self.incoming = Vec::new();
        }
        let holds_image = || fragment.starts_with(b"\x1b_G") || sixel_data(fragment).is_some();
        if self.incoming.len() <= MOST_BYTES && (!self.incoming.is_empty() || holds_image()) {
            self.incoming.extend(fragment);
        }
        let whole = fragment.ends_with(END).then(|| std::mem::take(&mut self.incoming))?;
        self.take(&whole, cell)
    }

    /// Takes a sequence. Gives an image's place, if the sequence completes one at the cursor.
    pub fn take(&mut self, sequence: &[u8], cell: (u32, u32)) -> Option<Placement> {
        let image = match sixel_data(sequence) {
            Some(data) => Image {
                drawing: str::from_utf8(sequence)
                    .ok()
                    .filter(|_| sequence.ends_with(END))
                    .map(Into::into),
                placement: Some(self.place(sixel_extent(data, cell), true)),
                kitty_id: None,
            },
            None => self.take_kittys(&KittyCommand::parse(sequence)?, cell)?,
        };
        let placement = image.placement.clone();
        if (1..=MOST_BYTES).contains(&image.bytes()) {
            self.kept.push_back(image);
        }
        while self.kept.len() > MOST_IMAGES
            || self.kept.iter().map(Image::bytes).sum::<usize>() > MOST_BYTES
        {
            self.kept.pop_front();
        }
        placement
    }

    /// What takes them off a terminal's screen, where drawing over them would not.
    pub fn erasure(&self) -> &'static str {
        let stays = |image: &Image| image.kitty_id.is_some() && image.placement.is_some();
        if self.kept.iter().any(stays) { DELETE } else { "" }
    }

    /// What draws those that are wholly within `grid` over its text. It moves the cursor.
    pub fn drawing(&self, grid: &Grid<Cell>) -> String {
        let mut out = String::from(self.erasure());
        let rows = if self.kept.is_empty() { 0 } else { grid.screen_lines() };
        let anchors_of = |row: usize| {
            let cells = grid[Line(row as i32)][..].iter().enumerate();
            cells.filter_map(move |(column, it)| {
                Some((it.hyperlink().filter(is_anchor)?, row, column))
            })
        };
        let anchors: Vec<_> = (0..rows).flat_map(anchors_of).collect();
        for image in &self.kept {
            if let Some(Placement { anchor, extent, .. }) = &image.placement {
                let fits = |row: usize| row + extent.rows as usize <= rows;
                let found = anchors.iter().find(|(it, row, _)| it == anchor && fits(*row));
                let Some((_, row, column)) = found else { continue };
                let _ = write!(out, "\x1b[{};{}H", row + 1, column + 1);
            }
            out.extend(image.drawing.as_deref());
        }
        out
    }

    /// Gives the image that `command` completes, if it is one that is sent and shown in one go.
    fn take_kittys(&mut self, command: &KittyCommand<'_>, cell: (u32, u32)) -> Option<Image> {
        let id = command.number("i");
        let mut image = match (command.value("a"), self.unfinished.take()) {
            (None | Some("T"), Some(image)) => image,
            (Some("T"), None) => {
                self.kept.retain(|old| id == 0 || old.kitty_id != Some(id));
                let is_placed = command.number("U") == 0;
                let moves_cursor = command.number("C") == 0;
                Image {
                    // A file that it names may be gone, or another, by the time of a repaint.
                    drawing: command.value("t").is_none_or(|it| it == "d").then(String::new),
                    placement: is_placed.then(|| self.place(command.extent(cell), moves_cursor)),
                    kitty_id: Some(id),
                }
            }
            (Some("d"), _) => {
                self.kept.retain(|old| match command.value("d") {
                    Some("i" | "I") => old.kitty_id != Some(id),
                    _ => old.kitty_id.is_none() || old.placement.is_none(),
                });
                return None;
            }
            _ => return None,
        };
        let drawing = image.drawing.take().filter(|so_far| so_far.len() <= MOST_BYTES);
        image.drawing = drawing.zip(command.again()).map(|(so_far, more)| so_far + &more);
        if command.number("m") == 0 {
            return Some(image);
        }
        self.unfinished = Some(image);
        None
    }

    fn place(&mut self, extent: Extent, moves_cursor: bool) -> Placement {
        self.count += 1;
        let anchor = Hyperlink::new(Some(ANCHOR), self.count.to_string());
        Placement { anchor, extent, moves_cursor }
    }
}

impl Image {
    fn bytes(&self) -> usize {
        self.drawing.as_ref().map_or(0, String::len)
    }
}
