//! Moves bytes: output from the PTY to the viewers, and input from spans to the PTY.

use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::Host;
use super::ends::Ends;
use super::keys::Sorted;
use super::seat::Seat;
use super::span::{Source, Span};
use crate::protocol::{Exit, Reply, Report};
use crate::screen::Screen;
use crate::viewer::{ViewerAsk, ViewerEnd, ViewerOptions, ViewerState};

/// The kernel hands over at most this much output at a time.
const READ: usize = 4096;
/// More than a PTY can hold. A process left behind could otherwise keep the drain going for ever.
const MAX_DRAIN: usize = 1 << 20;
/// Replies for a program that asks without reading are dropped past this.
const MAX_REPLIES: usize = 64 * 1024;
/// Bells closer together than this are reported as one.
const BELL_GAP: Duration = Duration::from_secs(1);
/// How often the runtime hears that a span is still open.
const PULSE: Duration = Duration::from_millis(250);

impl Host {
    pub(super) fn admit_viewer(
        &mut self,
        number: u64,
        options: ViewerOptions,
        ends: Ends,
        state: watch::Sender<ViewerState>,
    ) {
        let mut seat = Seat::new(number, options, ends, state);
        match self.awaiting_viewer.take() {
            // Nothing has been read yet, so this viewer sees the program as if it ran it.
            Some(_) => seat.note_modes(&self.screen),
            None => seat.paint(self.sized_screen()),
        }
        if seat.options.writer {
            self.owner = Some(number);
            self.set_bell(false);
        }
        self.seats.push(seat);
    }

    pub(super) fn on_viewer_ask(&mut self, number: u64, ask: ViewerAsk) {
        let Some(index) = self.seats.iter().position(|seat| seat.number == number) else { return };
        let seat = &mut self.seats[index];
        match ask {
            ViewerAsk::Keys(keys) => {
                let sorted =
                    seat.keys.sort(&keys.0, self.screen.modes(), self.owner == Some(number));
                self.on_input(index, sorted);
            }
            ViewerAsk::Notice(_) if self.exit.is_some() => {}
            ViewerAsk::Notice(text) => seat.set_notice(text.as_deref(), &mut self.screen),
            ViewerAsk::Resized(size) => seat.resized(size, &mut self.screen),
            ViewerAsk::Detach => seat.leave(&mut self.screen),
        }
    }

    pub(super) fn seat(&mut self, number: u64) -> Option<&mut Seat> {
        self.seats.iter_mut().find(|seat| seat.number == number)
    }

    /// The screen at the kernel's size, which the program may have changed by itself.
    pub(super) fn sized_screen(&mut self) -> &mut Screen {
        if let Ok(size) = self.pty.size() {
            self.screen.resize(size);
        }
        &mut self.screen
    }

    /// Moves whatever can be moved now. It is ready if anything was.
    pub(super) fn poll_relay(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let mut moved = false;
        for index in 0..self.seats.len() {
            let seat = &mut self.seats[index];
            if let Some(sorted) = seat.poll_input(cx, &self.screen, self.owner == Some(seat.number))
            {
                self.on_input(index, sorted);
                moved = true;
            }
        }
        moved |= self.poll_input(cx);
        let mut buffer = [0; READ];
        if self.awaiting_viewer.is_none()
            && !self.seats.iter().any(Seat::slows_program)
            && let Poll::Ready(Ok(length @ 1..)) = self.pty.master.poll_read(cx, &mut buffer)
        {
            self.on_output(&buffer[..length]);
            moved = true;
        }
        for seat in &mut self.seats {
            moved |= seat.poll_output(cx, &mut self.screen);
        }
        if moved { Poll::Ready(()) } else { Poll::Pending }
    }

    pub(super) fn needs_clock(&self) -> bool {
        self.awaiting_viewer.is_some()
            || self.link.is_some() && self.pacer.needs_clock()
            || !self.spans.is_empty()
            || self.seats.iter().any(Seat::needs_clock)
    }

    pub(super) fn on_tick(&mut self) {
        self.awaiting_viewer.take_if(|until| *until <= Instant::now());
        for index in 0..self.seats.len() {
            let seat = &mut self.seats[index];
            let reports = if seat.skip_if_stalled(&mut self.screen) {
                seat.keys.forfeit()
            } else {
                Vec::new()
            };
            let typed = seat.keys.overdue();
            self.on_input(index, Sorted { typed, reports, ..Sorted::default() });
        }
        // A viewer's keys stay on offer for as long as it stays. A text's do not.
        let offering: Vec<_> = self
            .seats
            .iter()
            .filter(|seat| !seat.held.is_empty())
            .map(|seat| seat.number)
            .collect();
        self.close_spans(|span| {
            span.meter.is_quiet()
                && !matches!(span.source, Source::Viewer(v) if offering.contains(&v))
        });
        if self.last_pulse.elapsed() >= PULSE {
            self.last_pulse = Instant::now();
            self.spans.iter_mut().for_each(|span| span.meter.look_again());
            self.spans.iter().for_each(|span| self.reply(span.request, Reply::Working));
        }
    }

    pub(super) fn on_exit(&mut self, exit: Exit) {
        let mut buffer = [0; READ];
        for _ in 0..MAX_DRAIN / READ {
            let Ok(length @ 1..) = self.pty.master.read_now(&mut buffer) else { break };
            self.on_output(&buffer[..length]);
        }
        self.close_spans(|_| true);
        for seat in &mut self.seats {
            seat.end_notice(&mut self.screen);
        }
        self.exit = Some(exit);
        if let Some(link) = &self.link {
            link.report(Report::Exited(exit));
        }
    }

    /// Lets go of what is finished, and tells each viewer where it stands.
    pub(super) fn settle(&mut self) {
        if self.link.is_some() && self.pacer.take_due() {
            let status = self.status();
            self.link.iter().for_each(|link| link.report(Report::Changed(status.clone())));
        }
        if let Some(link) = &self.link
            && std::mem::take(&mut self.bell_untold)
        {
            link.report(Report::Bell(self.screen.title().to_owned()));
        }
        self.close_spans(|span| matches!(&span.source, Source::Text(text) if text.is_empty()));
        let exit = self.exit;
        let end_of = |seat: &Seat| match exit {
            Some(exit) if seat.has_all_output() => Some(ViewerEnd::Exited(exit)),
            _ => seat.has_left().then_some(ViewerEnd::Detached),
        };
        while let Some((number, end)) =
            self.seats.iter().find_map(|seat| Some((seat.number, end_of(seat)?)))
        {
            self.dismiss(number, end);
        }
        for seat in &self.seats {
            let typing = |span: &Span| matches!(span.source, Source::Viewer(v) if v == seat.number);
            let has_span = self.spans.iter().any(typing);
            let now = (
                (self.owner == Some(seat.number)).then(|| self.screen.size()),
                (!seat.held.is_empty() && !has_span).then_some(seat.spans),
                has_span && seat.is_unread(),
                self.frozen,
            );
            seat.state.send_if_modified(|state| {
                let before = (state.owns_size, state.wants_span, state.unread, state.frozen);
                (state.owns_size, state.wants_span, state.unread, state.frozen) = now;
                before != now
            });
        }
    }

    pub(super) fn dismiss(&mut self, number: u64, end: ViewerEnd) {
        self.close_spans(|span| matches!(span.source, Source::Viewer(v) if v == number));
        let Some(index) = self.seats.iter().position(|seat| seat.number == number) else { return };
        let mut seat = self.seats.remove(index);
        self.answer(&seat.keys.forfeit());
        if self.owner == Some(number) {
            self.owner =
                self.seats.iter().rfind(|seat| seat.options.writer).map(|seat| seat.number);
        }
        seat.update(|state| {
            // Typing ahead of a program's end is no loss.
            state.keys_lost |= end == ViewerEnd::Detached && !seat.held.is_empty();
            state.suspended = seat.is_suspended();
            (state.end, state.wants_span, state.owns_size) = (Some(end), None, None);
        });
    }

    pub(super) fn close_spans(&mut self, chosen: impl Fn(&Span) -> bool) {
        while let Some(index) = self.spans.iter().position(&chosen) {
            let span = self.spans.remove(index);
            let left_over = match span.source {
                Source::Text(text) => !text.is_empty(),
                Source::Viewer(number) => {
                    self.seat(number).is_some_and(|seat| !seat.held.is_empty())
                }
            };
            self.reply(span.request, span.meter.close(left_over));
        }
    }

    fn on_input(&mut self, index: usize, sorted: Sorted) {
        let seat = &mut self.seats[index];
        if seat.options.writer && !sorted.typed.is_empty() {
            seat.hold(&sorted.typed);
            if self.owner.replace(seat.number) != Some(seat.number) {
                seat.take_over();
            }
            self.set_bell(false);
        }
        let seat = &mut self.seats[index];
        if sorted.detach {
            seat.leave(&mut self.screen);
        }
        let is_owner = self.owner == Some(seat.number);
        if let Some(window) = sorted.window.filter(|_| is_owner) {
            self.on_window(window);
        }
        self.answer(&sorted.reports);
    }

    /// Writes replies first, then the oldest span that has input.
    fn poll_input(&mut self, cx: &mut Context<'_>) -> bool {
        if !self.replies.is_empty() {
            let Poll::Ready(written) = self.pty.master.poll_write(cx, &self.replies) else {
                return false;
            };
            self.replies.drain(..written.unwrap_or(self.replies.len()));
            return true;
        }
        for Span { source, meter, .. } in &mut self.spans {
            match source {
                Source::Text(text) => return meter.poll_write(cx, &self.pty, text, &mut self.line),
                Source::Viewer(number) => {
                    let typing = |seat: &&mut Seat| seat.number == *number && !seat.held.is_empty();
                    let Some(seat) = self.seats.iter_mut().find(typing) else { continue };
                    if seat.awaits_fit(self.screen.size()) {
                        continue;
                    }
                    let moved = meter.poll_write(cx, &self.pty, &mut seat.held, &mut self.line);
                    if moved {
                        seat.held_moved = Instant::now();
                    }
                    if seat.held.is_empty() {
                        seat.held.shrink_to(READ);
                    }
                    return moved;
                }
            }
        }
        false
    }

    fn on_output(&mut self, output: &[u8]) {
        self.last_output = Instant::now();
        let calls = self.screen.feed(output);
        // What the program left running could otherwise keep a slow viewer from ever catching up.
        let (mut answerer, running) = (None, self.exit.is_none());
        for seat in self.seats.iter_mut().filter(|seat| running && seat.is_following()) {
            seat.show(output);
            let answers = seat.options.terminal && self.owner == Some(seat.number);
            answerer = answerer.or(answers.then_some(seat.number));
            calls
                .queries
                .iter()
                .for_each(|(topic, fallback)| seat.keys.expect(*topic, answers, fallback));
            if calls.modes_changed {
                seat.note_modes(&self.screen);
            }
        }
        if calls.wants_size {
            self.on_size_wanted(answerer.is_some());
        }
        if answerer.is_none() {
            calls.queries.iter().for_each(|(_, answer)| self.answer(answer.as_bytes()));
        }
        self.set_bell(self.bell || calls.bell);
        if calls.title_changed {
            self.pacer.note_change();
        }
        if calls.bell && self.last_bell.is_none_or(|rang| rang.elapsed() >= BELL_GAP) {
            (self.last_bell, self.bell_untold) = (Some(Instant::now()), true);
        }
    }

    pub(super) fn set_bell(&mut self, bell: bool) {
        if std::mem::replace(&mut self.bell, bell) != bell {
            self.pacer.note_change();
        }
    }

    pub(super) fn answer(&mut self, reply: &[u8]) {
        if self.replies.len() + reply.len() <= MAX_REPLIES {
            self.replies.extend(reply);
        }
    }
}
