//! Sorts what a viewer's terminal sends: keys, the detach key, and replies to the program.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::escape::{Csi, Splitter, Token};
use super::modes::Modes;
use super::queries::{QueryKind, subscribed};
use super::size_reports::CellPixels;

const PASTE_BEGIN: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
const MAX_OPEN_QUERIES: usize = 512;
/// How long a terminal may take over a reply before it counts as ignoring the query.
const REPLY_TIME: Duration = Duration::from_secs(2);
/// How long the rest of a sequence is awaited before its start counts as keys.
const SEQUENCE_TIME: Duration = Duration::from_millis(40);
/// A paste that has been silent this long has lost its end, and the detach key must work again.
const PASTE_TIME: Duration = Duration::from_secs(2);

/// A query that this viewer's terminal has been shown.
struct OpenQuery {
    topic: QueryKind,
    /// Whether the program is to get this terminal's reply, and not another's.
    ours: bool,
    /// What the program gets if the terminal leaves without replying.
    fallback: String,
    asked: Instant,
}

/// One piece of a terminal's input, by where each part of it goes.
#[derive(Default)]
pub(crate) struct Sorted {
    pub typed: Vec<u8>,
    /// What reaches the program without a span.
    pub reports: Vec<u8>,
    /// From the terminal's own report of its size, which is never passed on as it is.
    pub cell: Option<CellPixels>,
    pub detach: bool,
}

pub(crate) struct KeySorter {
    splitter: Splitter,
    detach_key: Option<u8>,
    open: VecDeque<OpenQuery>,
    pasting: bool,
    heard: Instant,
}

impl KeySorter {
    pub fn new(detach_key: Option<u8>) -> Self {
        let (splitter, open) = Default::default();
        Self { splitter, detach_key, open, pasting: false, heard: Instant::now() }
    }

    /// Notes a query that the terminal has been shown, so that its reply is not taken for keys.
    pub fn expect(&mut self, topic: QueryKind, ours: bool, fallback: &str) {
        if self.open.len() == MAX_OPEN_QUERIES {
            self.open.pop_front();
        }
        self.open.push_back(OpenQuery {
            topic,
            ours,
            fallback: fallback.into(),
            asked: Instant::now(),
        });
    }

    /// Gives up on this terminal's replies, and returns the model's answers in their place.
    pub fn forfeit(&mut self) -> Vec<u8> {
        let owed = self.open.iter_mut().filter_map(|query| {
            (std::mem::take(&mut query.ours) && query.asked.elapsed() < REPLY_TIME)
                .then(|| query.fallback.bytes())
        });
        owed.flatten().collect()
    }

    /// Whether `input`, after all before it, holds the detach key.
    pub fn detaches(&mut self, input: &[u8]) -> bool {
        self.overdue();
        self.sort(input, &Modes::default(), false).detach
    }

    pub fn sort(&mut self, input: &[u8], modes: &Modes, owner: bool) -> Sorted {
        self.pasting &= std::mem::replace(&mut self.heard, Instant::now()).elapsed() < PASTE_TIME;
        let mut sorted = Sorted::default();
        let mut splitter = std::mem::take(&mut self.splitter);
        splitter.split(input, |token| self.take(token, modes, owner, &mut sorted));
        self.splitter = splitter;
        // A lone ESC is the Escape key, unless something else is expected that begins with it.
        let expecting = self.open.back().is_some_and(|query| query.asked.elapsed() < REPLY_TIME);
        if self.splitter.unfinished() == b"\x1b" && !self.pasting && !expecting && !sorted.detach {
            sorted.typed.extend(self.splitter.abandon());
        }
        sorted
    }

    /// Restarts the timeouts. While the host does not read, silence says nothing of the terminal.
    pub fn pause(&mut self) {
        self.heard = Instant::now();
    }

    pub fn is_waiting(&self) -> bool {
        !self.splitter.unfinished().is_empty()
    }

    /// The start of a sequence that has waited too long for its end.
    pub fn overdue(&mut self) -> Vec<u8> {
        let patience = if self.pasting { PASTE_TIME } else { SEQUENCE_TIME };
        if self.heard.elapsed() < patience { Vec::new() } else { self.splitter.abandon() }
    }

    fn take(&mut self, token: Token<'_>, modes: &Modes, owner: bool, sorted: &mut Sorted) {
        let (Token::Text(bytes) | Token::Sequence(bytes) | Token::Fragment(bytes)) = token;
        if sorted.detach {
            return;
        }
        if self.pasting || bytes == PASTE_BEGIN {
            self.pasting = bytes != PASTE_END;
            return sorted.typed.extend(bytes);
        }
        match token {
            Token::Sequence(_) if self.detach_key.is_some_and(|key| encodes(bytes, key)) => {
                sorted.detach = true;
            }
            Token::Sequence(_) if let Some(cell) = CellPixels::reported(bytes) => {
                sorted.cell = Some(cell);
            }
            Token::Sequence(_) => match self.report(bytes, modes, owner) {
                Some(true) => sorted.reports.extend(bytes),
                Some(false) => {}
                None => sorted.typed.extend(bytes),
            },
            Token::Text(_) | Token::Fragment(_) => {
                let key = self.detach_key.and_then(|key| memchr::memchr(key, bytes));
                sorted.typed.extend(&bytes[..key.unwrap_or(bytes.len())]);
                sorted.detach = key.is_some();
            }
        }
    }

    /// For a sequence that the terminal sent by itself, whether the program is to get it.
    fn report(&mut self, sequence: &[u8], modes: &Modes, owner: bool) -> Option<bool> {
        let topic = QueryKind::answered(sequence);
        let Some(at) = self.open.iter().position(|query| Some(query.topic) == topic) else {
            return subscribed(sequence, modes).map(|wanted| wanted && owner);
        };
        // Terminals reply in order, so this one has chosen to ignore those before.
        self.open.range_mut(..at).for_each(|query| query.fallback.clear());
        self.open.remove(at).map(|query| query.ours)
    }
}

/// Whether `sequence` is a press of the control character `key`, in kitty's or xterm's protocol.
fn encodes(sequence: &[u8], key: u8) -> bool {
    const CONTROL: u32 = 4;
    const LOCKS: u32 = 64 | 128;
    const RELEASE: u32 = 3;
    let Some(csi) = Csi::parse(sequence).filter(|csi| csi.marker.is_none()) else { return false };
    let code = match (csi.last, csi.number(0)) {
        (b'u', code) if csi.subnumber(1) != Some(RELEASE) => code,
        (b'~', 27) => csi.number(2),
        _ => return false,
    };
    let character = if key == 0 { b' ' } else { (key | 0x40).to_ascii_lowercase() };
    code == u32::from(character) && csi.number(1).saturating_sub(1) & !LOCKS == CONTROL
}
