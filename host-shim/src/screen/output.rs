//! Follows a program's output: its modes, title and queries at once, and its cells only on demand.

use alacritty_terminal::Grid;
use alacritty_terminal::term::cell::Cell;

use super::backlog::Backlog;
use super::escape::{Csi, Splitter, Token, osc};
use super::history::History;
use super::images::{Images, Placement};
use super::model::ScreenModel;
use super::modes::{ALTERNATE_SCREEN, Modes, SIZE_REPORTS};
use super::queries::{QueryKind, notifies};
use super::{emulator, paint, size_reports};
use crate::protocol::picture::Picture;
use crate::protocol::{Pixels, Scrollback, Size};

const BELL: u8 = 0x07;
/// These switch between two character sets.
const SHIFTS: [u8; 2] = [0x0e, 0x0f];
const NAME_AND_VERSION: &str = concat!("\x1bP>|stepin ", env!("CARGO_PKG_VERSION"), "\x1b\\");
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
    /// Whether the modes in which its plain end was written let lines be set aside.
    may_set_aside: bool,
    scrollback: Scrollback,
    size: Size,
    pixels: Option<Pixels>,
    modes: Modes,
    images: Images,
    title: String,
    /// The first bytes of a character whose last have not arrived.
    half_character: Vec<u8>,
}

impl Screen {
    pub fn new(size: Size, scrollback: Scrollback) -> Self {
        let contents = Contents {
            model: None,
            backlog: Backlog::default(),
            backlog_size: size,
            may_set_aside: true,
            scrollback,
            pixels: None,
            size,
            modes: Modes::default(),
            images: Images::default(),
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
        let is_special = memchr::memchr3(BELL, SHIFTS[0], SHIFTS[1], output).is_some();
        self.splitter.split(output, |token| match token {
            Token::Text(text) => {
                noticed.bell |= is_special && text.contains(&BELL);
                let shifts = is_special && SHIFTS.iter().any(|shift| text.contains(shift));
                contents.backlog.push(text, !shifts);
            }
            Token::Sequence(sequence) => contents.sequence(sequence, &mut noticed),
            Token::Fragment(fragment) => {
                let cell = size_reports::cell(contents.pixels);
                let placement = contents.images.take_fragment(fragment, cell);
                contents.place(placement);
            }
        });
        contents.note_half_character(output);
        if contents.backlog.has_grown() {
            contents.set_aside();
            if contents.backlog.note_tidied() {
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

    pub fn pixels(&self) -> Option<Pixels> {
        self.contents.pixels
    }

    pub fn set_pixels(&mut self, pixels: Option<Pixels>) {
        self.contents.pixels = pixels;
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
        paint::text(self.grid())
    }

    /// The scrollback and the main screen, and then any alternate screen that covers that. A
    /// line that was wrapped is joined again.
    pub fn history(&mut self) -> String {
        paint::history(self.contents.catch_up())
    }

    pub fn picture(&mut self) -> Picture {
        paint::picture(self.grid())
    }

    /// What takes its images off a terminal's screen, where drawing over them would not.
    pub fn image_erasure(&self) -> &'static str {
        self.contents.images.erasure()
    }

    pub(super) fn grid(&mut self) -> &Grid<Cell> {
        self.contents.catch_up().grid()
    }

    /// What shows `text` in place of one row, and what then puts that row back.
    pub(super) fn cover_a_row(&mut self, text: &str) -> (String, String) {
        let modes = self.contents.modes.clone();
        paint::cover_a_row(self.grid(), &modes, text)
    }

    /// The bytes that make a fresh terminal show this screen, so that raw output can follow. With
    /// `viewer_rows` they hold the scrollback too.
    pub fn repaint(&mut self, viewer_rows: Option<u32>) -> Vec<u8> {
        let modes = self.contents.modes.clone();
        let images = std::mem::take(&mut self.contents.images);
        let model = self.contents.catch_up();
        let drawing = images.drawing(model.grid());
        let mut out = paint::repaint(model, &modes, &drawing, viewer_rows);
        self.contents.images = images;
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
        let placement = self.images.take(sequence, size_reports::cell(self.pixels));
        self.place(placement);
        let asked = QueryKind::asked(sequence);
        if let Some((command, text)) = osc(sequence) {
            // One command can both set colours and ask for them.
            noticed.modes_changed |=
                self.modes.palette.note(command, &String::from_utf8_lossy(text));
        }
        if let Some(topic) = asked {
            noticed.queries.push((topic, self.answer(topic, sequence)));
        } else if let Some((command, text)) = osc(sequence) {
            noticed.bell |= notifies(command, text);
            let text = String::from_utf8_lossy(text);
            match command {
                0 | 2 => {
                    let title: String =
                        text.chars().filter(|c| !c.is_control()).take(MAX_TITLE_CHARS).collect();
                    noticed.title_changed |= title != self.title;
                    (self.title, noticed.title_was_set) = (title, true);
                }
                8 if !text.contains(char::is_control) => {
                    self.backlog.has_links = true;
                    self.backlog.push(sequence, true);
                }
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
            self.may_set_aside = self.modes.scrolls_plainly();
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

    fn place(&mut self, image: Option<Placement>) {
        let size = self.size;
        image.into_iter().for_each(|image| self.catch_up().place(image, size));
    }

    fn answer(&mut self, topic: QueryKind, query: &[u8]) -> String {
        let size = self.size;
        match topic {
            QueryKind::Keyboard => format!("\x1b[?{}u", self.modes.keyboard_flags()),
            QueryKind::Window => size_reports::answer(query, size, self.pixels),
            QueryKind::DeviceControl if query.starts_with(b"\x1b[>") => NAME_AND_VERSION.into(),
            QueryKind::Osc(_) | QueryKind::DeviceControl | QueryKind::Graphics => String::new(),
            _ => self.catch_up().advance(query, size),
        }
    }

    /// Has the model read the backlog.
    fn catch_up(&mut self) -> &mut ScreenModel {
        self.set_aside();
        let (backlog, size) = (std::mem::take(&mut self.backlog), self.size);
        self.model().advance(&backlog.bytes, size);
        (self.backlog_size, self.may_set_aside) = (size, self.modes.scrolls_plainly());
        self.model()
    }

    /// Moves the lines that the model need not read from the backlog into the history.
    fn set_aside(&mut self) {
        let (size, rows) = (self.backlog_size, self.backlog_size.rows as usize);
        let last = rows + rows.max(emulator::near(self.scrollback.lines()));
        if self.may_set_aside
            && let Some(middle) = self.backlog.middle(rows, last)
        {
            let mut backlog = std::mem::take(&mut self.backlog);
            let (before, lines) = backlog.bytes[..middle.end].split_at(middle.start);
            self.model().set_aside(before, lines, backlog.has_links, size);
            backlog.drop_through(middle);
            self.backlog = backlog;
        }
    }

    fn model(&mut self) -> &mut ScreenModel {
        let history = || History::new(self.scrollback.lines());
        self.model.get_or_insert_with(|| Box::new(ScreenModel::new(self.backlog_size, history())))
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
