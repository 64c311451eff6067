//! Output, for people or as JSON.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::os::fd::AsFd;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use jiff::Timestamp;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use stepin::words::{Tone, roughly};
use stepin::{Refusal, Stream, escape};
use unicode_width::UnicodeWidthStr;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const DOUBT: Style = AnsiColor::Yellow.on_default().bold();

/// A table's cell. Its text must be safe for a terminal already.
pub type Cell = (Style, String);

pub struct Output {
    pub json: bool,
    /// The first write that failed, which says nothing against what the command did.
    failure: Option<io::Error>,
    has_complained: bool,
    coloured: bool,
    stdout: BufWriter<Stdout>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        let coloured = !json && AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        Self {
            json,
            failure: None,
            has_complained: false,
            coloured,
            stdout: BufWriter::new(io::stdout()),
        }
    }

    pub fn line(&mut self, text: impl Display) -> io::Result<()> {
        writeln!(self.stdout, "{text}").map_err(|error| self.failed(error))
    }

    pub fn object(&mut self, value: &impl Serialize) -> io::Result<()> {
        let mut json = Serializer::with_formatter(&mut self.stdout, NoControls);
        value.serialize(&mut json).map_err(|error| self.failed(error.into()))?;
        self.line("")
    }

    /// Prints `value` under `--json`, and otherwise `text`.
    pub fn either(&mut self, value: &impl Serialize, text: impl Display) -> io::Result<()> {
        if self.json { self.object(value) } else { self.line(text) }
    }

    pub fn paint(&self, style: Style, text: impl Display) -> String {
        if self.coloured { format!("{style}{text}{style:#}") } else { text.to_string() }
    }

    /// Prints rows in aligned columns, under dim headings if there are any.
    pub fn table(&mut self, headings: &[&str], rows: &[Vec<Cell>]) -> io::Result<()> {
        let headings: Vec<Cell> =
            headings.iter().map(|heading| (DIM, (*heading).to_owned())).collect();
        let rows = || [&headings].into_iter().filter(|row| !row.is_empty()).chain(rows);
        let mut widths = Vec::new();
        rows().for_each(|row| widen(&mut widths, row));
        rows().try_for_each(|row| self.row(row, &widths))
    }

    /// Prints values beside their dim labels.
    pub fn fields(&mut self, fields: Vec<(&str, Cell)>) -> io::Result<()> {
        let row = |(label, value): (&str, Cell)| vec![(DIM, label.into()), value];
        self.table(&[], &fields.into_iter().map(row).collect::<Vec<_>>())
    }

    pub fn row(&mut self, row: &[Cell], widths: &[usize]) -> io::Result<()> {
        let last = row.iter().rposition(|(_, text)| !text.is_empty()).unwrap_or(0);
        let mut line = String::new();
        for (column, ((style, text), width)) in row.iter().zip(widths).enumerate().take(last + 1) {
            line += &self.paint(*style, text);
            if column < last && *width > 0 {
                line += &" ".repeat(width.saturating_sub(text.width()) + 2);
            }
        }
        self.line(line)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush().map_err(|error| self.failed(error))
    }

    /// Writes another program's output as it is, and at once.
    pub fn pass_on(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let written = match stream {
            Stream::Stdout => self.stdout.write_all(bytes).and_then(|()| self.stdout.flush()),
            Stream::Stderr => io::stderr().write_all(bytes),
        };
        written.map_err(|error| self.failed(error))
    }

    /// Flushes, and fails if any write ever has, whether or not the command looked.
    pub fn finish(&mut self) -> io::Result<()> {
        let _ = self.flush();
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Whether `error` is that of a write to this.
    pub fn failed_with(&self, error: &anyhow::Error) -> bool {
        let kind = error.downcast_ref().map(io::Error::kind);
        kind.is_some() && kind == self.failure.as_ref().map(io::Error::kind)
    }

    /// Says once, also under `--json`, that the output is not whole.
    pub fn complain_of(&mut self, error: &io::Error) {
        if !std::mem::replace(&mut self.has_complained, true) {
            let _ = writeln!(io::stderr(), "stepin: the output could not be written: {error}");
        }
    }

    fn failed(&mut self, error: io::Error) -> io::Error {
        self.failure.get_or_insert_with(|| io::Error::new(error.kind(), error.to_string()));
        error
    }

    /// Tells a person something that is not the command's result.
    pub fn remark(&mut self, text: impl Display) {
        if !self.json {
            let _ = self.flush();
            let _ = anstream::stderr().write_all(format!("{DIM}{text}{DIM:#}\n").as_bytes());
        }
    }

    /// Says what happened, whether anything was done, and what to do next.
    pub fn refusal(&mut self, refusal: &Refusal) {
        if self.json {
            let mut object = serde_json::json!({ "refusal": refusal });
            object["refusal"]["advice"] = refusal.code.advice().into();
            let _ = self.object(&object);
        }
        let _ = self.flush();
        if !self.json {
            let _ = writeln!(anstream::stderr(), "{BAD}stepin:{BAD:#} {}", explain(refusal));
        }
    }
}

/// The style of a verdict, or of an outcome.
pub fn style_of(tone: impl Into<Tone>) -> Style {
    match tone.into() {
        Tone::Plain => PLAIN,
        Tone::Quiet => DIM,
        Tone::Good => GOOD,
        Tone::Bad => BAD,
        Tone::Doubtful => DOUBT,
    }
}

/// A refusal and its advice, safe for a terminal.
pub fn explain(refusal: &Refusal) -> String {
    format!("{} {}", escape(&refusal.to_string()), refusal.code.advice()).trim_end().to_owned()
}

/// Makes each column wide enough for `row`.
pub fn path_in_words(path: &stepin::Bytes) -> String {
    escape(&path.as_path().to_string_lossy())
}

pub fn widen(widths: &mut Vec<usize>, row: &[Cell]) {
    widths.resize(widths.len().max(row.len()), 0);
    widths.iter_mut().zip(row).for_each(|(width, (_, text))| *width = text.width().max(*width));
}

/// How long it is until then, [`roughly`].
pub fn time_left(until: Timestamp) -> String {
    roughly(until.duration_since(Timestamp::now()).as_secs().try_into().unwrap_or(0))
}

/// Ends the command quietly once its output has no reader, though it may have nothing to write.
pub fn end_with_reader() {
    std::thread::spawn(|| {
        let stdout = io::stdout();
        if poll(&mut [PollFd::new(stdout.as_fd(), PollFlags::empty())], PollTimeout::NONE).is_ok() {
            std::process::exit(0);
        }
    });
}

/// Shows how far a long job has come, on a terminal only.
pub fn show_progress(what: &str, done: u64, total: u64) {
    const WORTH_SHOWING: u64 = 64 << 20;
    if total >= WORTH_SHOWING && io::stderr().is_terminal() {
        let line =
            if done < total { format!("{what}: {}%", done * 100 / total) } else { String::new() };
        let _ = write!(io::stderr(), "\r\x1b[K{line}");
    }
}

/// JSON with no raw control character. JSON itself allows DEL and C1, which terminals may obey.
struct NoControls;

impl Formatter for NoControls {
    fn write_string_fragment<W>(&mut self, writer: &mut W, mut rest: &str) -> io::Result<()>
    where
        W: Write + ?Sized,
    {
        while let Some((at, control)) = rest.char_indices().find(|(_, c)| c.is_control()) {
            write!(writer, "{}\\u{:04x}", &rest[..at], u32::from(control))?;
            rest = &rest[at + control.len_utf8()..];
        }
        writer.write_all(rest.as_bytes())
    }
}
