//! The forms in which terminals send a key.

use super::escape::{Csi, Splitter, Token};
use crate::protocol::viewing::Key;

const SHIFT: u32 = 1;
const CONTROL: u32 = 4;
const LOCKS: u32 = 64 | 128;
const RELEASE: u32 = 3;
const FUNCTION_KEYS: [u32; 12] = [11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24];
/// The Russian and Ukrainian letters, and what is on their keys in the US layout. A terminal tells
/// that only to a program that has asked for it.
const CYRILLIC: (&str, &str) = ("йцукенгшщзхъфывапролдячсмитьії", "qwertyuiop[]asdfghjklzxcvbnms]");

/// Whether `input` holds a press of `key`, in any form.
pub(crate) fn holds_key(input: &[u8], key: Key) -> bool {
    let mut holds = false;
    Splitter::default().split(input, |token| {
        holds |= match token {
            Token::Sequence(sequence) => encodes(sequence, key),
            Token::Text(text) | Token::Fragment(text) => place_of(key, text, &[]).is_some(),
        };
    });
    holds
}

/// Where `key` begins in `typed` and the `text` that follows that, if it is in the text.
pub(super) fn place_of(key: Key, text: &[u8], typed: &[u8]) -> Option<usize> {
    match key {
        Key::Control(byte) => Some(typed.len() + memchr::memchr(byte, text)?),
        // F1 to F4 are a sequence and then a letter.
        Key::Function(nth @ 1..=4) if text.first() == Some(&(b'O' + nth)) => {
            typed.strip_suffix(b"\x1bO").map(<[u8]>::len)
        }
        Key::Function(_) | Key::Shifted(_) => None,
    }
}

/// Whether `sequence` is a press of `key`, plainly or in kitty's or xterm's protocol.
pub(super) fn encodes(sequence: &[u8], key: Key) -> bool {
    let is_a_press = |csi: &Csi<'_>| csi.marker.is_none() && csi.subnumber(1, 1) != Some(RELEASE);
    let Some(csi) = Csi::parse(sequence).filter(is_a_press) else { return false };
    let modifiers = csi.number(1).saturating_sub(1) & !LOCKS;
    let has_its_shift = modifiers == if matches!(key, Key::Shifted(_)) { SHIFT } else { 0 };
    match (key, csi.last, csi.number(0)) {
        (Key::Control(byte), b'u', code) => {
            let shifted = csi.subnumber(0, 1).filter(|shifted| *shifted != 0);
            let code = in_latin(code, csi.subnumber(0, 2));
            is_control(byte, modifiers, code, shifted)
        }
        // xterm gives the character that Shift has made.
        (Key::Control(byte), b'~', 27) => {
            is_control(byte, modifiers, in_latin(csi.number(2), None), Some(csi.number(2)))
        }
        (Key::Function(nth) | Key::Shifted(nth), b'~', code) => {
            (1..).zip(FUNCTION_KEYS).any(|it| it == (nth, code)) && has_its_shift
        }
        // Not F3, which would look like a report of the cursor's position.
        (Key::Function(nth @ (1 | 2 | 4)) | Key::Shifted(nth @ (1 | 2 | 4)), last, _) => {
            last == b'O' + nth && has_its_shift
        }
        _ => false,
    }
}

/// Whether the key with this `code`, which Shift turns into `shifted`, makes the control `byte`.
fn is_control(byte: u8, modifiers: u32, code: u32, shifted: Option<u32>) -> bool {
    let character = if byte == 0 { b' ' } else { (byte | 0x40).to_ascii_lowercase() };
    let is = |code: u32, character: u8| code == u32::from(character);
    // These two need Shift in the US layout, and Ctrl-6 has always done without.
    let is_its_key = character == b'^' && is(code, b'6') || character == b'_' && is(code, b'-');
    match modifiers {
        CONTROL => is(code, character) || is_its_key && character == b'^',
        _ if modifiers != CONTROL | SHIFT || !character.is_ascii_punctuation() => false,
        _ => shifted.map_or(is_its_key, |shifted| is(shifted, character)),
    }
}

/// For a key of another script, what the same key is in the US layout.
fn in_latin(code: u32, told: Option<u32>) -> u32 {
    let mut known = CYRILLIC.0.chars().zip(CYRILLIC.1.chars());
    let known = known.find(|(letter, _)| u32::from(*letter) == code).map(|(_, it)| it.into());
    if code < 0x80 { code } else { told.or(known).unwrap_or(code) }
}
