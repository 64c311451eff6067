//! What a viewer and a host say to each other.

use serde::{Deserialize, Serialize};

use super::values::Bytes;
use crate::sys::exit::Exit;
use crate::sys::size::Size;

/// How a viewer attaches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ViewerOptions {
    /// Whether its keys may reach the program.
    pub writer: bool,
    /// Whether a terminal is at the other end, which will answer the program's queries.
    pub terminal: bool,
    /// Its size, if it knows one.
    pub size: Option<Size>,
    /// The control character that detaches it.
    pub detach_key: Option<u8>,
}

/// What a viewer has besides, if its client goes from one worker to another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Visit {
    /// Stands before the program's own title, in that of the window.
    pub title: String,
    /// The further keys that end the viewing. [`ViewerState::left_by`] says which did.
    pub keys: Vec<Key>,
    /// Whether the screen is only drawn over, and nothing is added to the terminal's scrollback.
    pub draws_over: bool,
}

/// A key that a host can keep from its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Key {
    /// This control character.
    Control(u8),
    /// One of F1 to F12.
    Function(u8),
    /// One of those with Shift.
    Shifted(u8),
}

/// What a viewer's client needs to know.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ViewerState {
    /// The PTY's size, while this viewer is the writer who decides it.
    pub owns_size: Option<Size>,
    /// Set while keys wait for a span, to the count of spans that this viewer has had.
    pub wants_span: Option<u64>,
    /// Whether keys have a span, and wait because the program has stopped reading.
    #[serde(default)]
    pub unread: bool,
    /// Whether the worker is frozen.
    pub frozen: bool,
    /// What to write to the terminal afterwards, to undo the modes that the program has set.
    pub undo: String,
    /// Whether some keys never reached the program.
    pub keys_lost: bool,
    /// Whether some output was left out, because the viewer had stopped reading.
    #[serde(default)]
    pub output_lost: bool,
    /// Whether the host let go because the client was stopped, or its shell had the terminal.
    #[serde(default)]
    pub suspended: bool,
    /// The key that ended the viewing, if one did.
    #[serde(default)]
    pub left_by: Option<Key>,
    /// Why the host has let go of the descriptors, once it has.
    pub end: Option<ViewerEnd>,
}

/// Why viewing ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ViewerEnd {
    /// The viewer left.
    Detached,
    /// The program ended, and all its output was written.
    Exited(Exit),
}

/// What a viewer's client can ask.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ViewerAsk {
    /// Shows a line over the bottom row, or takes it away.
    Notice(Option<String>),
    /// Shows a line for a few seconds, and then puts back what it covered. Since version 2.
    Flash(String),
    /// Tells the host that the viewer's window has this size now.
    Resized(Size),
    /// Hands over keys that the client read while the host did not answer. Since version 2.
    Keys(Bytes),
    /// Ends the viewing, and leaves the program running.
    Detach,
}
