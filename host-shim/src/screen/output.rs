//! Follows a program's output: its modes, title and queries at once, and its cells only on demand.

use super::backlog::Backlog;
use super::escape::{Csi, Splitter, Token, osc};
use super::model::{HISTORY, ScreenModel};
use super::modes::{ALTERNATE_SCREEN, Modes, SIZE_REPORTS};
use super::paint;
use super::queries::QueryKind;
use crate::protocol::Size;
use crate::protocol::picture::Picture;

const MAX_TITLE_CHARS: usize = 256;

/// What a piece of output held that the host must act on.
#[derive(Default)]
pub(crate) struct Noticed {
    pub bell: bool,
    pub modes_changed: bool,
    pub title_changed: bool,
    /// Whether it has replaced a window's title, even by the same.
    pub title_was_set: bool,
    /// Whether the program has just asked to be told its size in band.
    pub wants_size: bool,
    /// Each query, with the model's own answer, which may be empty.
    pub queries: Vec<(QueryKind, String)>,
}

/// What a terminal would show and know after all the output so far.
pub(crate) struct Screen {
    splitter: Splitter,
    contents: Contents,
}

struct Contents {
    /// Made on first need, so a worker that nobody looks at costs little.
    model: Option<Box<ScreenModel>>,
    backlog: Backlog,
    /// The size at which the backlog was written.
    backlog_size: Size,
    size: Size,
    modes: Modes,
    title: String,
    /// The first bytes of a character whose last have not arrived.
    half_character: Vec<u8>,
}

impl Screen {
    pub fn new(size: Size) -> Self {
        let contents = Contents {
            model: None,
            backlog: Backlog::default(),
            backlog_size: size,
            size,
            modes: Modes::default(),
            title: String::new(),
            half_character: Vec::new(),
        };
        Self { splitter: Splitter::for_output(), contents }
    }

    pub fn feed(&mut self, output: &[u8]) -> Noticed {
        let (contents, mut noticed) = (&mut self.contents, Noticed::default());
        if contents.backlog_size != contents.size {
            contents.catch_up();
        }
        let may_ring = memchr::memchr(0x07, output).is_some();
        self.splitter.split(output, |token| match token {
            Token::Text(text) => {
                noticed.bell |= may_ring && text.contains(&0x07);
                contents.backlog.push(text, true);
            }
            Token::Sequence(sequence) => contents.sequence(sequence, &mut noticed),
            Token::Fragment(_) => {}
        });
        contents.note_half_character(output);
        if contents.backlog.is_full() {
            let lines = HISTORY + 2 * contents.size.rows as usize;
            if contents.modes.margins.is_some() || !contents.backlog.shed(lines) {
                contents.catch_up();
            }
        }
        noticed
    }

    pub fn resize(&mut self, size: Size) {
        let contents = &mut self.contents;
        if std::mem::replace(&mut contents.size, size.clamped()) != contents.size {
            contents.modes.margins = None;
        }
        if contents.model.is_none() && contents.backlog.bytes.is_empty() {
            contents.backlog_size = contents.size;
        }
    }

    pub fn size(&self) -> Size {
        self.contents.size
    }

    pub fn modes(&self) -> &Modes {
        &self.contents.modes
    }

    pub fn title(&self) -> &str {
        &self.contents.title
    }

    /// Whether other bytes could go to a viewer now without landing inside the program's.
    pub fn is_at_boundary(&self) -> bool {
        self.splitter.unfinished().is_empty() && self.contents.half_character.is_empty()
    }

    pub fn text(&mut self) -> String {
        paint::text(self.contents.catch_up())
    }

    /// The scrollback and the main screen, and then any alternate screen that covers that.
    pub fn history(&mut self) -> String {
        paint::history(self.contents.catch_up())
    }

    pub fn picture(&mut self) -> Picture {
        paint::picture(self.contents.catch_up())
    }

    /// What shows `text` in place of one row, and what then puts that row back.
    pub(super) fn cover_a_row(&mut self, text: &str) -> (String, String) {
        let modes = self.contents.modes.clone();
        paint::cover_a_row(self.contents.catch_up(), &modes, text)
    }

    /// The bytes that make a fresh terminal show this screen, so that raw output can follow. With
    /// `viewer_rows` they hold the scrollback too.
    pub fn repaint(&mut self, viewer_rows: Option<u32>) -> Vec<u8> {
        let modes = self.contents.modes.clone();
        let mut out = paint::repaint(self.contents.catch_up(), &modes, viewer_rows);
        if !self.title().is_empty() {
            out += &format!("\x1b]2;{}\x07", self.title());
        }
        [out.as_bytes(), &self.contents.half_character, self.splitter.unfinished()].concat()
    }
}

impl Contents {
    fn sequence(&mut self, sequence: &[u8], noticed: &mut Noticed) {
        if let [_, b'[', b'0'..=b'9' | b'm' | b'K', ..] = sequence
            && let [.., b'm' | b'K'] = sequence
        {
            return self.backlog.push(sequence, true);
        }
        if let Some(topic) = QueryKind::asked(sequence) {
            noticed.queries.push((topic, self.answer(topic, sequence)));
        } else if let Some((number, text)) = osc(sequence) {
            let text = String::from_utf8_lossy(text);
            match number {
                0 | 2 => {
                    let title: String =
                        text.chars().filter(|c| !c.is_control()).take(MAX_TITLE_CHARS).collect();
                    noticed.title_changed |= title != self.title;
                    (self.title, noticed.title_was_set) = (title, true);
                }
                // Desktop notifications. `9;4` is a progress bar.
                9 | 777 => noticed.bell |= !text.starts_with("4;"),
                _ => {}
            }
        } else if let Some(repeat) = Csi::parse(sequence).filter(|csi| csi.is_repeat()) {
            // Ten bytes could stand for 65,535 characters. Padded, they weigh what they cost.
            let count = repeat.number(0).min(self.size.cols) as usize;
            self.backlog.push(format!("\x1b[{count}b{}", "\0".repeat(count)).as_bytes(), false);
        } else if !matches!(sequence[1], b']' | b'P' | b'X' | b'^' | b'_' | b'k') {
            noticed.modes_changed = true;
            noticed.title_was_set |= sequence.starts_with(b"\x1b[23") && sequence.ends_with(b"t");
            let alternate = self.modes.alternate;
            let had_margins = self.modes.margins.is_some();
            self.modes.note(sequence, self.size.rows);
            noticed.wants_size |=
                self.modes.is_on(SIZE_REPORTS) && names(sequence, &[SIZE_REPORTS]);
            self.backlog.push(sequence, false);
            if alternate != self.modes.alternate && names(sequence, &ALTERNATE_SCREEN) {
                // The library knows the alternate screen by this number only.
                self.backlog.push(if alternate { b"\x1b[?1049l" } else { b"\x1b[?1049h" }, false);
            }
            if had_margins && sequence == b"\x1b[!p" {
                // Nor does it know a soft reset.
                self.backlog.push(b"\x1b7\x1b[r\x1b8", false);
            }
        }
    }

    fn answer(&mut self, topic: QueryKind, query: &[u8]) -> String {
        let size = self.size;
        match topic {
            QueryKind::Keyboard => format!("\x1b[?{}u", self.modes.keyboard_flags()),
            QueryKind::Osc(_) | QueryKind::DeviceControl | QueryKind::Graphics => String::new(),
            _ => self.catch_up().advance(query, size),
        }
    }

    /// Has the model read the backlog.
    fn catch_up(&mut self) -> &mut ScreenModel {
        let model = self.model.get_or_insert_with(|| Box::new(ScreenModel::new(self.backlog_size)));
        model.advance(&std::mem::take(&mut self.backlog).bytes, self.size);
        self.backlog_size = self.size;
        model
    }

    fn note_half_character(&mut self, output: &[u8]) {
        let tail = &mut self.half_character;
        tail.extend(&output[output.len().saturating_sub(3)..]);
        let lead = tail.iter().rposition(|byte| byte & 0xc0 != 0x80).unwrap_or(0);
        tail.drain(..lead);
        if !str::from_utf8(tail).is_err_and(|error| error.error_len().is_none()) {
            tail.clear();
        }
    }
}

/// Whether `sequence` sets or resets one of these private modes.
fn names(sequence: &[u8], modes: &[u32]) -> bool {
    let switches = |csi: &Csi<'_>| csi.marker == Some(b'?') && matches!(csi.last, b'h' | b'l');
    Csi::parse(sequence)
        .filter(switches)
        .is_some_and(|csi| csi.numbers().any(|n| modes.contains(&n)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: Size = Size::new(10, 30);

    fn after(output: &[u8]) -> Screen {
        let mut screen = Screen::new(SIZE);
        output.chunks(4096).for_each(|chunk| drop(screen.feed(chunk)));
        screen
    }

    #[test]
    fn a_repaint_reproduces_the_screen_and_its_modes() {
        let output = format!(
            "{}\x1b[1;31m日本語 e\u{301} 🙂\x1b[0m\x1b[>1u\x1b[?1049h\x1b[?1002;1006;2004h\x1b[>5u\
             \x1b[2;9r\x1b[3;4H\x1b[38;2;1;2;3m{}",
            "line\r\n".repeat(25),
            "wrapped ".repeat(6)
        );
        let mut first = after(output.as_bytes());
        let mut second = after(&first.repaint(Some(SIZE.rows)));
        for more in ["", "more", "\x1b[?1049l!"] {
            first.feed(more.as_bytes());
            second.feed(more.as_bytes());
            assert_eq!(first.text(), second.text());
            assert_eq!(first.modes().undo(), second.modes().undo());
        }
        assert!(second.text().ends_with("日本語 e\u{301} 🙂!"), "{}", second.text());
    }

    #[test]
    fn a_repaint_reproduces_whatever_editing_has_left() {
        let pieces = "word |日本語|🙂|e\u{301}|a line that is long enough to wrap|\r\n|\r|\x08|\t|\
            \x1b[A|\x1b[B|\x1b[30G|\x1b[29G|\x1b[H|\x1b[K|\x1b[1K|\x1b[P|\x1b[3@|\x1b[X|\x1b[L|\
            \x1b[M|\x1bM|\x1b[41m|\x1b[m|\x1b7|\x1b8|\x1b[?1049h|\x1b[?1049l|\x1b[3;7r|\x1b[r";
        let pieces: Vec<_> = pieces.split('|').collect();
        for seed in 0..3000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let output: String =
                (0..seed % 60).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let mut first = after(output.as_bytes());
            let mut second = after(&first.repaint(Some(SIZE.rows)));
            assert_eq!(first.text(), second.text(), "after {output:?}");
            assert_eq!(
                first.feed(b"\x1b[6n").queries,
                second.feed(b"\x1b[6n").queries,
                "after {output:?}"
            );
        }
    }

    #[test]
    fn shedding_output_unread_changes_nothing() {
        let line =
            |n: usize| format!("\x1b[0m\x1b[3{}m{n} \x1b[1mbold into the next\r\nline ", n % 8);
        let output: String = (0..40_000).map(line).collect();
        let mut lazy = after(output.as_bytes());
        assert!(lazy.contents.model.is_none(), "the output should have been shed");
        let mut eager = Screen::new(SIZE);
        for chunk in output.as_bytes().chunks(4096) {
            eager.feed(chunk);
            eager.contents.catch_up();
        }
        assert_eq!(lazy.repaint(Some(SIZE.rows)), eager.repaint(Some(SIZE.rows)));
    }

    #[test]
    fn a_viewer_can_join_inside_a_sequence_or_a_character() {
        let output = "ab\x1b[31m日".as_bytes();
        for cut in 0..output.len() {
            let mut viewer = after(&after(&output[..cut]).repaint(None));
            viewer.feed(&output[cut..]);
            assert_eq!(viewer.repaint(None), after(output).repaint(None), "cut at {cut}");
        }
    }
}
