//! Lets a viewer's client keep its terminal usable while the host does not answer.

use super::keys::KeySorter;
use super::notice::NoticeLine;
use crate::protocol::Size;
use crate::protocol::viewing::Key;

/// What a client needs to do a host's work at a terminal, while that host does not answer.
pub struct StandIn(KeySorter);

impl StandIn {
    /// For a viewer with this detach key.
    pub fn new(detach_key: Option<u8>) -> Self {
        Self(KeySorter::new(detach_key.map(Key::Control)))
    }

    /// Whether `keys`, after all before them, hold the detach key in any of its forms.
    pub fn detaches(&mut self, keys: &[u8]) -> bool {
        self.0.detaches(keys)
    }

    /// What draws a notice over the bottom row, as a host would.
    pub fn notice(text: &str, window: Size) -> String {
        NoticeLine::new(text).draw(window.cols).unwrap_or_default()
    }
}
