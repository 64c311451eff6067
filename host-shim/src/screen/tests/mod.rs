//! Screens that are fed output, and stand in for the terminals that their repaints go to.

mod keys;
mod overlays;
mod repaints;
mod scrollback;

use super::Screen;
use crate::protocol::{Scrollback, Size};

const SIZE: Size = Size::new(10, 30);
/// Pieces of output that edit a screen, between bars.
const EDITS: &str = "word |日本語|🙂|e\u{301}|a line that is long enough to wrap|\r\n|\r|\x08|\t|\
    \x1b[A|\x1b[B|\x1b[30G|\x1b[29G|\x1b[H|\x1b[K|\x1b[1K|\x1b[P|\x1b[3@|\x1b[X|\x1b[L|\
    \x1b[M|\x1bM|\x1b[41m|\x1b[m|\x1b7|\x1b8|\x1b[?1049h|\x1b[?1049l|\x1b[3;7r|\x1b[r|\
    👩‍💻|\x1b]8;;x:y\x07|\x1b]8;;\x07";

fn after(output: impl AsRef<[u8]>) -> Screen {
    let mut screen = Screen::new(SIZE, Scrollback::default());
    feed(&mut screen, output);
    screen
}

fn feed(screen: &mut Screen, output: impl AsRef<[u8]>) {
    output.as_ref().chunks(4096).for_each(|chunk| drop(screen.feed(chunk)));
}

/// All that a screen shows, with its cursors and modes.
fn looks(screen: &mut Screen) -> String {
    String::from_utf8(screen.repaint(None)).unwrap()
}

fn some_edits(random: &mut fastrand::Rng, count: u64) -> String {
    let pieces: Vec<_> = EDITS.split('|').collect();
    (0..count).map(|_| pieces[random.usize(..pieces.len())]).collect()
}
