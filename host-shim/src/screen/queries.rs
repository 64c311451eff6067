//! Which sequences are a program's questions to its terminal, and which are their answers.

use super::escape::{Csi, leading_number, osc};
use super::modes::Modes;

/// What a query and its reply have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum QueryKind {
    Attributes,
    Status,
    CursorPosition,
    Mode,
    Keyboard,
    KeyModifiers,
    Window,
    Graphics,
    /// Anything that is answered by a device control string.
    DeviceControl,
    Osc(u32),
}

impl QueryKind {
    /// The topic of a sequence from a program, if it is a query.
    pub fn asked(sequence: &[u8]) -> Option<Self> {
        if let Some((number, text)) = osc(sequence) {
            let asks = match number {
                99 => notice_has(text, b"p=?") || notice_has(text, b"p=alive"),
                _ => text == b"?" || text.ends_with(b";?"),
            };
            return asks.then_some(Self::Osc(number));
        }
        let Some(csi) = Csi::parse(sequence) else {
            return match sequence {
                [_, b'P', b'$' | b'+', b'q', ..] => Some(Self::DeviceControl),
                [_, b'_', b'G', ..] => Some(Self::Graphics),
                _ => None,
            };
        };
        Some(match (csi.marker, csi.intermediate, csi.last, csi.number(0)) {
            (None | Some(b'>'), None, b'c', 0) => Self::Attributes,
            (Some(b'='), None, b'c', 0) | (Some(b'>'), None, b'q', 0) => Self::DeviceControl,
            (None | Some(b'?'), None, b'n', 6) => Self::CursorPosition,
            (None | Some(b'?'), None, b'n', _) => Self::Status,
            (_, Some(b'$'), b'p', _) => Self::Mode,
            (Some(b'?'), None, b'u', _) => Self::Keyboard,
            (Some(b'?'), None, b'm', _) => Self::KeyModifiers,
            (Some(b'?'), None, b'S', _) => Self::Graphics,
            (None, None, b't', 11 | 13..=16 | 18 | 19) => Self::Window,
            _ => return None,
        })
    }

    /// The topic of a sequence from a terminal, if it has the form of a reply. For one that holds a
    /// string, its start will do.
    pub fn answered(sequence: &[u8]) -> Option<Self> {
        let Some(csi) = Csi::parse(sequence) else {
            return match sequence {
                [_, b']', number @ ..] => Some(Self::Osc(leading_number(number))),
                [_, b'P', _, ..] => Some(Self::DeviceControl),
                [_, b'_', b'G', ..] => Some(Self::Graphics),
                _ => None,
            };
        };
        Some(match (csi.marker, csi.intermediate, csi.last) {
            (Some(b'?' | b'>'), None, b'c') => Self::Attributes,
            (None | Some(b'?'), None, b'R') => Self::CursorPosition,
            (None | Some(b'?'), None, b'n') => Self::Status,
            (_, Some(b'$'), b'y') => Self::Mode,
            (Some(b'?'), None, b'u') => Self::Keyboard,
            (Some(b'>'), None, b'm') => Self::KeyModifiers,
            (Some(b'?'), None, b'S') => Self::Graphics,
            (None, None, b't') => Self::Window,
            _ => return None,
        })
    }
}

/// For a report that terminals send unasked, whether the program has subscribed to it.
pub(crate) fn subscribed(sequence: &[u8], modes: &Modes) -> Option<bool> {
    let csi = Csi::parse(sequence)?;
    let mode = match (csi.marker, csi.last, csi.number(0)) {
        (None, b'I' | b'O', 0) => 1004,
        (Some(b'?'), b'n', 997) => 2031,
        _ => return None,
    };
    Some(modes.is_on(mode))
}

/// Whether an operating system command puts up a desktop notification.
pub(super) fn notifies(command: u32, text: &[u8]) -> bool {
    let first = text.split(|byte| *byte == b';').next().unwrap_or_default();
    match command {
        // These numbers are ConEmu's commands, such as a progress bar or the working directory.
        9 => !str::from_utf8(first).is_ok_and(|it| matches!(it.parse(), Ok(1..=12_u8))),
        99 => !notice_has(text, b"d=0") && !notice_has(text, b"p=close"),
        777 => first == b"notify",
        1337 => text.strip_prefix(b"RequestAttention=").is_some_and(|how| how != b"no"),
        _ => false,
    }
}

/// Whether one of kitty's notifications has this setting.
fn notice_has(text: &[u8], setting: &[u8]) -> bool {
    let settings = text.split(|byte| *byte == b';').next().unwrap_or_default();
    settings.split(|byte| *byte == b':').any(|it| it == setting)
}
