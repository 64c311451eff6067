//! Finds where escape sequences begin and end in a stream. It gives them no meaning.

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
/// A longer sequence is passed on in pieces, so that one that never ends takes no memory.
const MAX_SEQUENCE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token<'a> {
    Text(&'a [u8]),
    /// One whole sequence, from its ESC.
    Sequence(&'a [u8]),
    /// Part of a sequence that was broken off, or is too long.
    Fragment(&'a [u8]),
}

/// The part of a sequence that the next byte falls in. `Ground` is outside any.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Within {
    #[default]
    Ground,
    Escape,
    Intermediate,
    Csi,
    String,
    StringEscape,
}

#[derive(Default)]
pub(crate) struct Splitter {
    state: Within,
    /// The start of a sequence whose end has not arrived.
    carry: Vec<u8>,
    overlong: bool,
    /// Whether `ESC k` begins a title, as it does for screen and tmux. From a keyboard it is Alt+k.
    titles: bool,
}

impl Splitter {
    pub fn for_output() -> Self {
        Self { titles: true, ..Self::default() }
    }

    pub fn split(&mut self, mut bytes: &[u8], mut emit: impl FnMut(Token<'_>)) {
        while !bytes.is_empty() {
            let mut begun = 0;
            if self.state == Within::Ground {
                let at = memchr::memchr(ESC, bytes).unwrap_or(bytes.len());
                if at > 0 {
                    emit(Token::Text(&bytes[..at]));
                    bytes = &bytes[at..];
                    continue;
                }
                (self.state, begun) = (Within::Escape, 1);
            }
            let (length, whole) = self.advance(&bytes[begun..]);
            let (part, rest) = bytes.split_at(begun + length);
            bytes = rest;
            self.overlong |= self.carry.len() + part.len() > MAX_SEQUENCE;
            if whole && self.carry.is_empty() && !self.overlong {
                emit(Token::Sequence(part));
                continue;
            }
            self.carry.extend(part);
            // An ESC that ends a string badly begins the next sequence.
            let restarts = self.state == Within::Escape && self.carry.len() > 1;
            if restarts {
                self.carry.pop();
            }
            if whole && !self.overlong {
                emit(Token::Sequence(&self.carry));
            } else if self.state == Within::Ground || restarts {
                emit(Token::Fragment(&self.carry));
            } else if self.overlong {
                let keep = usize::from(self.state == Within::StringEscape);
                let length = self.carry.len() - keep;
                emit(Token::Fragment(&self.carry[..length]));
                self.carry.drain(..length);
                continue;
            } else {
                continue;
            }
            self.overlong = false;
            self.carry.clear();
            self.carry.extend(restarts.then_some(ESC));
        }
    }

    /// The start of an unfinished sequence, or of one that a terminal would ignore in its place.
    pub fn unfinished(&self) -> &[u8] {
        match (self.overlong, self.state) {
            (false, _) => &self.carry,
            (true, Within::StringEscape) => &[ESC],
            (true, Within::String) => b"\x1b]9999;",
            (true, _) => b"\x1b[<<",
        }
    }

    /// Stops waiting for the end of a sequence, and gives up its start.
    pub fn abandon(&mut self) -> Vec<u8> {
        std::mem::take(self).carry
    }

    /// Takes the bytes that belong to the current sequence, and says whether they complete it.
    fn advance(&mut self, bytes: &[u8]) -> (usize, bool) {
        use Within::{Csi, Escape, Ground, Intermediate, String, StringEscape};
        for (at, &byte) in bytes.iter().enumerate() {
            let (next, end) = match (self.state, byte) {
                (Csi, 0x20..=0x3f) | (Escape, b'[') => (Csi, None),
                (Escape, b']' | b'P' | b'X' | b'^' | b'_') => (String, None),
                (Escape, b'k') if self.titles => (String, None),
                (Escape | Intermediate, 0x20..=0x2f) => (Intermediate, None),
                (Csi | Escape | Intermediate, 0x30..=0x7e)
                | (String, BEL)
                | (StringEscape, b'\\') => (Ground, Some((at + 1, true))),
                (String, ESC) => (StringEscape, None),
                (String, 0x18 | 0x1a) => (Ground, Some((at, false))),
                (String, _) => (String, None),
                (StringEscape, _) => (Escape, Some((at, false))),
                _ => (Ground, Some((at, false))),
            };
            self.state = next;
            if let Some(end) = end {
                return end;
            }
        }
        (bytes.len(), false)
    }
}

/// The parts of a control sequence: `ESC [`, a private marker, numbers, an intermediate, a final.
#[derive(Clone, Copy)]
pub(crate) struct Csi<'a> {
    pub marker: Option<u8>,
    parameters: &'a [u8],
    pub intermediate: Option<u8>,
    pub last: u8,
}

impl<'a> Csi<'a> {
    pub fn parse(sequence: &'a [u8]) -> Option<Self> {
        let (&last, mut parameters) = sequence.strip_prefix(b"\x1b[")?.split_last()?;
        let marker = parameters.first().copied().filter(|byte| (b'<'..=b'?').contains(byte));
        parameters = &parameters[usize::from(marker.is_some())..];
        let intermediate = parameters.last().copied().filter(|byte| *byte < b'0');
        parameters = &parameters[..parameters.len() - usize::from(intermediate.is_some())];
        Some(Self { marker, parameters, intermediate, last })
    }

    /// Each parameter's first number. An absent one is 0.
    pub fn numbers(self) -> impl Iterator<Item = u32> + 'a {
        self.parameters.split(|byte| *byte == b';').map(leading_number)
    }

    pub fn number(self, index: usize) -> u32 {
        self.numbers().nth(index).unwrap_or(0)
    }

    /// Whether it repeats the character before it.
    pub fn is_repeat(self) -> bool {
        (self.marker, self.intermediate, self.last) == (None, None, b'b')
    }

    /// The number after the `nth` colon of a parameter, from 1.
    pub fn subnumber(self, index: usize, nth: usize) -> Option<u32> {
        let parameter = self.parameters.split(|byte| *byte == b';').nth(index)?;
        parameter.split(|byte| *byte == b':').nth(nth).map(leading_number)
    }
}

/// The number and the text of an operating system command.
pub(crate) fn osc(sequence: &[u8]) -> Option<(u32, &[u8])> {
    let body = sequence.strip_prefix(b"\x1b]")?;
    let body = body.strip_suffix(&[BEL]).or_else(|| body.strip_suffix(b"\x1b\\"))?;
    let text = memchr::memchr(b';', body).map_or(&[][..], |at| &body[at + 1..]);
    Some((leading_number(body), text))
}

pub(super) fn leading_number(bytes: &[u8]) -> u32 {
    let digits = bytes.iter().take_while(|byte| byte.is_ascii_digit());
    digits.fold(0, |n: u32, digit| n.saturating_mul(10).saturating_add((digit - b'0').into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The whole sequences, and all bytes in order, when `stream` arrives `step` bytes at a time.
    fn split(stream: &[u8], step: usize) -> (Vec<Vec<u8>>, Vec<u8>) {
        let (mut splitter, mut sequences, mut all) = (Splitter::default(), vec![], vec![]);
        for chunk in stream.chunks(step) {
            splitter.split(chunk, |token| {
                let (Token::Text(bytes) | Token::Sequence(bytes) | Token::Fragment(bytes)) = token;
                all.extend(bytes);
                sequences.extend(matches!(token, Token::Sequence(_)).then(|| bytes.to_vec()));
            });
            assert!(splitter.carry.len() <= MAX_SEQUENCE);
        }
        (sequences, all)
    }

    #[test]
    fn chunking_changes_nothing() {
        let mut stream = b"a\x1b[1;2mb\x1b]0;t\x07\x1b\x1b(B\x1b]2;cut\x1b[K\x1bP".to_vec();
        stream.extend([b'x'; 3 * MAX_SEQUENCE]);
        stream.extend(b"\x1b\\\x1b[3\r\x1b_G\x1b\\end");
        let whole: [&[u8]; 5] =
            [b"\x1b[1;2m", b"\x1b]0;t\x07", b"\x1b(B", b"\x1b[K", b"\x1b_G\x1b\\"];
        for step in [1, 2, 3, 7, 5000, stream.len()] {
            assert_eq!(
                split(&stream, step),
                (whole.map(Vec::from).into(), stream.clone()),
                "{step}"
            );
        }
    }
}
