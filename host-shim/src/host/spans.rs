//! Spans of typing: the only way that a person's bytes reach the PTY.
//!
//! The runtime opens a span once its attempt is durable, and hears what was typed when it closes.

use std::task::Context;
use std::time::{Duration, Instant};

use super::link::Replier;
use super::meter::{LineLength, Meter};
use super::terminal::WorkerTerminal;
use super::text::Text;
use super::viewers::Viewers;
use crate::protocol::Reply;

/// How often the runtime hears that a span is still open.
const PULSE: Duration = Duration::from_millis(250);
/// The room that a viewer's keys keep once a paste has gone through.
const KEPT_ROOM: usize = 4096;

/// Where a span's input comes from.
pub(super) enum Source {
    /// The text of a `send`, as far as it is unwritten.
    Text(Text),
    /// The keys of the viewer with this number.
    Viewer(u64),
}

struct Span {
    source: Source,
    meter: Meter,
    replier: Replier,
}

impl Span {
    fn is_of(&self, viewer: u64) -> bool {
        matches!(self.source, Source::Viewer(number) if number == viewer)
    }
}

pub(super) struct Spans {
    /// Oldest first.
    open: Vec<Span>,
    line: LineLength,
    last_pulse: Instant,
}

impl Spans {
    pub fn new() -> Self {
        Self { open: Vec::new(), line: LineLength::default(), last_pulse: Instant::now() }
    }

    pub fn open(&mut self, source: Source, replier: Replier) {
        self.open.push(Span { source, meter: Meter::new(), replier });
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn has_one_of(&self, viewer: u64) -> bool {
        self.open.iter().any(|span| span.is_of(viewer))
    }

    pub fn close_all(&mut self, viewers: &Viewers) {
        self.close(viewers, |_| true);
    }

    pub fn close_those_of(&mut self, viewer: u64, viewers: &Viewers) {
        self.close(viewers, |span| span.is_of(viewer));
    }

    /// Closes each `send` whose text has all been written.
    pub fn close_finished(&mut self, viewers: &Viewers) {
        self.close(viewers, |span| matches!(&span.source, Source::Text(text) if text.is_written()));
    }

    /// Closes the spans that have gone quiet, and tells the runtime that the others go on.
    pub fn on_tick(&mut self, viewers: &Viewers, last_output: Instant, is_busy: impl Fn() -> bool) {
        for span in &mut self.open {
            if let Source::Text(text) = &mut span.source {
                text.on_tick(last_output, &is_busy);
            }
        }
        // A viewer's keys wait for as long as it stays. A text is given up.
        self.close(viewers, |span| {
            span.meter.is_quiet()
                && !matches!(span.source, Source::Viewer(number) if viewers.holds_keys_of(number))
        });
        if self.last_pulse.elapsed() >= PULSE {
            self.last_pulse = Instant::now();
            for span in &mut self.open {
                span.meter.look_again();
                span.replier.send(Reply::Working);
            }
        }
    }

    /// Writes from the oldest span that has input. Says whether the PTY took any.
    pub fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        terminal: &WorkerTerminal,
        viewers: &mut Viewers,
    ) -> bool {
        let (pty, line) = (&terminal.pty, &mut self.line);
        for Span { source, meter, .. } in &mut self.open {
            let viewer = match source {
                Source::Text(text) => {
                    let moved = meter.poll_write(cx, pty, &mut text.unwritten, line);
                    text.on_written();
                    return moved;
                }
                Source::Viewer(number) => viewers.get_mut(*number),
            };
            let Some(viewer) = viewer.filter(|viewer| !viewer.held.is_empty()) else { continue };
            if viewer.awaits_fit(terminal.screen.size()) {
                continue;
            }
            let moved = meter.poll_write(cx, pty, &mut viewer.held, line);
            if moved {
                viewer.held_moved = Instant::now();
            }
            if viewer.held.is_empty() {
                viewer.held.shrink_to(KEPT_ROOM);
            }
            return moved;
        }
        false
    }

    fn close(&mut self, viewers: &Viewers, is_chosen: impl Fn(&Span) -> bool) {
        for span in self.open.extract_if(.., |span| is_chosen(span)) {
            let left_over = match span.source {
                Source::Text(text) => !text.is_written(),
                Source::Viewer(number) => viewers.holds_keys_of(number),
            };
            span.replier.send(span.meter.close(left_over));
        }
    }
}
