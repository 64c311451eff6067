//! Sorts what a viewer's terminal sends: keys, the detach key, and replies to the program.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::escape::{Splitter, Token};
use super::key_forms::{encodes, holds_key, place_of};
use super::modes::Modes;
use super::queries::{QueryKind, subscribed};
use super::size_reports::SizeReport;
use crate::protocol::viewing::Key;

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
    /// The terminal's own report of its size, which is never passed on as it is.
    pub size: Option<SizeReport>,
    pub detach: bool,
    /// The key that asked for that, unless it is a hang-up.
    pub key: Option<Key>,
}

pub(crate) struct KeySorter {
    splitter: Splitter,
    /// Each of these detaches.
    keys: Vec<Key>,
    open: VecDeque<OpenQuery>,
    /// While a reply comes that is too long to be held, whether the program is to get it.
    long_reply: Option<bool>,
    pasting: bool,
    heard: Instant,
}

impl KeySorter {
    pub fn new(keys: impl IntoIterator<Item = Key>) -> Self {
        let (splitter, open) = Default::default();
        Self {
            splitter,
            keys: keys.into_iter().collect(),
            open,
            long_reply: None,
            pasting: false,
            heard: Instant::now(),
        }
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
        let expecting = self.long_reply.is_some()
            || self.open.back().is_some_and(|query| query.asked.elapsed() < REPLY_TIME);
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
        let is_reply =
            self.long_reply.is_some() || self.awaited(self.splitter.unfinished()).is_some();
        let patience = match (self.pasting, is_reply) {
            (true, _) => PASTE_TIME,
            (_, true) => REPLY_TIME,
            _ => SEQUENCE_TIME,
        };
        if self.heard.elapsed() < patience {
            return Vec::new();
        }
        self.long_reply = None;
        // What is left of a reply that has broken off is no keys.
        Some(self.splitter.abandon()).filter(|_| !is_reply).unwrap_or_default()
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
        let long_reply = self.long_reply.take();
        match token {
            Token::Fragment(_)
                if !self.keys.iter().any(|key| holds_key(bytes, *key))
                    && let Some(ours) = long_reply.or_else(|| self.reply(bytes)) =>
            {
                sorted.reports.extend(if ours { bytes } else { &[] });
                let has_ended = bytes.ends_with(b"\x07") || bytes.ends_with(b"\x1b\\");
                self.long_reply = Some(ours).filter(|_| !has_ended);
            }
            Token::Sequence(_)
                if let Some(key) = self.keys.iter().find(|it| encodes(bytes, **it)) =>
            {
                (sorted.detach, sorted.key) = (true, Some(*key));
            }
            Token::Sequence(_) if let Some(report) = SizeReport::parse(bytes) => {
                sorted.size = Some(report);
            }
            Token::Sequence(_) => match self.report(bytes, modes, owner) {
                Some(true) => sorted.reports.extend(bytes),
                Some(false) => {}
                None => sorted.typed.extend(bytes),
            },
            Token::Text(_) | Token::Fragment(_) => {
                let found = self
                    .keys
                    .iter()
                    .filter_map(|key| Some((place_of(*key, bytes, &sorted.typed)?, *key)));
                let first = found.min_by_key(|(place, _)| *place);
                sorted.typed.extend(bytes);
                if let Some((place, key)) = first {
                    sorted.typed.truncate(place);
                    (sorted.detach, sorted.key) = (true, Some(key));
                }
            }
        }
    }

    /// For a sequence that the terminal sent by itself, whether the program is to get it.
    fn report(&mut self, sequence: &[u8], modes: &Modes, owner: bool) -> Option<bool> {
        self.reply(sequence).or_else(|| subscribed(sequence, modes).map(|wanted| wanted && owner))
    }

    /// Which open query this is the reply to, or the start of that.
    fn awaited(&self, sequence: &[u8]) -> Option<usize> {
        let topic = QueryKind::answered(sequence)?;
        self.open.iter().position(|query| query.topic == topic)
    }

    /// Closes the query that this replies to, and says whether the program is to get it.
    fn reply(&mut self, sequence: &[u8]) -> Option<bool> {
        let at = self.awaited(sequence)?;
        // Terminals reply in order, so this one has chosen to ignore those before.
        self.open.range_mut(..at).for_each(|query| query.fallback.clear());
        self.open.remove(at).map(|query| query.ours)
    }
}
