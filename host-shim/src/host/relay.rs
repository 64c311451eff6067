//! Moves bytes: output from the PTY to the viewers, and input from spans to the PTY.

use std::io;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::attention::Attention;
use super::link::Replier;
use super::lookout::Lookout;
use super::spans::{Source, Spans};
use super::suspension::Suspension;
use super::terminal::WorkerTerminal;
use super::text::Text;
use super::viewer::AttachedViewer;
use super::viewers::Viewers;
use super::watchers::Watchers;
use crate::protocol::viewing::{ViewerAsk, ViewerEnd};
use crate::protocol::{Exit, Refused, Size};
use crate::screen::Sorted;

/// The kernel hands over at most this much output at a time.
const READ: usize = 4096;
/// More than a PTY can hold. A process left behind could otherwise keep the drain going for ever.
const MAX_DRAIN: usize = 1 << 20;
/// How long the first output waits for the viewer that started the program.
const VIEWER_TIME: Duration = Duration::from_secs(2);

pub(super) struct Relay {
    pub terminal: WorkerTerminal,
    pub attention: Attention,
    pub lookout: Option<Lookout>,
    pub watchers: Watchers,
    pub suspension: Suspension,
    viewers: Viewers,
    spans: Spans,
    /// Until when output is left unread, for a viewer that is on its way.
    awaiting_viewer: Option<Instant>,
    last_output: Instant,
    frozen: bool,
    exit: Option<Exit>,
}

impl Relay {
    pub fn new(terminal: WorkerTerminal, await_viewer: bool, lookout: Option<Lookout>) -> Self {
        let now = Instant::now();
        Self {
            terminal,
            attention: Attention::default(),
            lookout,
            watchers: Watchers::default(),
            suspension: Suspension::default(),
            viewers: Viewers::default(),
            spans: Spans::new(),
            awaiting_viewer: await_viewer.then(|| now + VIEWER_TIME),
            last_output: now,
            frozen: false,
            exit: None,
        }
    }

    pub fn exit(&self) -> Option<Exit> {
        self.exit
    }

    /// Whether [`Self::on_exit`] may be called. It reads output, so it waits for an awaited viewer.
    pub fn may_end(&self) -> bool {
        self.exit.is_none() && self.awaiting_viewer.is_none()
    }

    pub fn idle(&self) -> Duration {
        self.last_output.elapsed()
    }

    pub fn is_frozen(&self) -> bool {
        self.frozen
    }

    pub fn set_frozen(&mut self, frozen: bool) {
        self.frozen = frozen;
        if frozen {
            self.close_spans();
        }
    }

    pub fn resize(&mut self, size: Size) -> io::Result<()> {
        self.watchers.note_change();
        self.terminal.resize(size, self.viewers.owner().and_then(AttachedViewer::pixels))
    }

    /// Types `text`, as a span of its own.
    pub fn send(&mut self, mut text: Text, replier: Replier) {
        self.suspension.on_keys(text.unwritten.make_contiguous());
        self.attention.clear_bell();
        self.spans.open(Source::Text(text), replier);
    }

    /// Lets a viewer's keys through, in place of any span that it had.
    pub fn open_span(&mut self, number: u64, replier: Replier) -> Result<(), Refused> {
        self.spans.close_those_of(number, &self.viewers);
        let viewer = self.viewers.get_mut(number).filter(|viewer| viewer.options.writer);
        let viewer = viewer.ok_or(Refused::ViewerGone)?;
        (viewer.spans, viewer.held_moved) = (viewer.spans + 1, Instant::now());
        self.attention.clear_bell();
        self.spans.open(Source::Viewer(number), replier);
        Ok(())
    }

    pub fn close_spans(&mut self) {
        self.spans.close_all(&self.viewers);
    }

    pub fn add_viewer(&mut self, mut viewer: AttachedViewer) {
        match self.awaiting_viewer.take() {
            // Nothing has been read yet, so this viewer sees the program as if it ran it.
            Some(_) => viewer.note_modes(&self.terminal.screen),
            None => viewer.greet(self.terminal.sized_screen()),
        }
        viewer.name_window(&self.terminal.screen);
        if viewer.options.writer {
            self.attention.clear_bell();
        }
        self.viewers.add(viewer);
        self.take_owners_pixels();
    }

    pub fn on_viewer_ask(&mut self, number: u64, ask: ViewerAsk) {
        let Some(index) = self.viewers.position(number) else { return };
        let (viewer, screen) = (&mut self.viewers.all[index], &mut self.terminal.screen);
        match ask {
            ViewerAsk::Keys(keys) => {
                let is_owner = self.viewers.owner == Some(number);
                let sorted = viewer.keys.sort(&keys.0, screen.modes(), is_owner);
                self.on_input(index, sorted);
            }
            ViewerAsk::Notice(_) | ViewerAsk::Flash(_) if self.exit.is_some() => {}
            ViewerAsk::Notice(text) => viewer.set_notice(text.as_deref(), screen),
            ViewerAsk::Flash(text) => viewer.set_flash(Some(&text)),
            ViewerAsk::Resized(size) => {
                viewer.resized(size, screen);
                self.take_owners_pixels();
            }
            ViewerAsk::Detach => viewer.leave(screen),
        }
    }

    /// Lets go of a viewer, and tells its client why.
    pub fn dismiss(&mut self, number: u64, end: ViewerEnd) {
        self.spans.close_those_of(number, &self.viewers);
        let Some(mut viewer) = self.viewers.remove(number) else { return };
        self.terminal.answer(&viewer.keys.forfeit());
        viewer.update(|state| {
            // Typing ahead of a program's end is no loss.
            state.keys_lost |= end == ViewerEnd::Detached && !viewer.held.is_empty();
            state.suspended = viewer.is_suspended();
            (state.end, state.wants_span, state.owns_size) = (Some(end), None, None);
        });
    }

    pub fn drop_viewers(&mut self) {
        (self.viewers, self.watchers) = Default::default();
    }

    /// Moves whatever can be moved now. It is ready if anything was.
    pub fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let mut moved = false;
        for index in 0..self.viewers.all.len() {
            let viewer = &mut self.viewers.all[index];
            let is_owner = self.viewers.owner == Some(viewer.number);
            if let Some(sorted) = viewer.poll_input(cx, &self.terminal.screen, is_owner) {
                self.on_input(index, sorted);
                moved = true;
            }
        }
        // Answers go first, and whole, so that no key lands inside one.
        moved |= if self.terminal.has_answers() {
            self.terminal.poll_answers(cx)
        } else {
            let has_typed = self.spans.poll_write(cx, &self.terminal, &mut self.viewers);
            if has_typed {
                self.suspension.on_keys_written();
            }
            has_typed
        };
        let mut buffer = [0; READ];
        if self.awaiting_viewer.is_none()
            && !self.viewers.all.iter().any(AttachedViewer::slows_program)
            && let Poll::Ready(Ok(read @ 1..)) = self.terminal.pty.master.poll_read(cx, &mut buffer)
        {
            self.on_output(&buffer[..read]);
            moved = true;
        }
        for viewer in &mut self.viewers.all {
            if self.exit.is_none() {
                let is_owner = self.viewers.owner == Some(viewer.number);
                viewer.crop_unless_it_fits(&mut self.terminal.screen, is_owner);
            }
            moved |= viewer.poll_output(cx, &mut self.terminal.screen);
        }
        if moved { Poll::Ready(()) } else { Poll::Pending }
    }

    pub fn needs_clock(&self) -> bool {
        self.awaiting_viewer.is_some()
            || !self.spans.is_empty()
            || self.suspension.needs_clock()
            || self.lookout.as_ref().is_some_and(Lookout::needs_clock)
            || self.viewers.all.iter().any(AttachedViewer::needs_clock)
    }

    pub fn on_tick(&mut self, is_busy: impl Fn(i32) -> bool) {
        self.awaiting_viewer.take_if(|until| *until <= Instant::now());
        for index in 0..self.viewers.all.len() {
            let viewer = &mut self.viewers.all[index];
            viewer.end_flash_if_over();
            let is_skipped = viewer.skip_if_stalled(&mut self.terminal.screen);
            let reports = if is_skipped { viewer.keys.forfeit() } else { Vec::new() };
            let typed = viewer.keys.overdue();
            self.on_input(index, Sorted { typed, reports, ..Sorted::default() });
        }
        let is_busy = || self.terminal.pty.foreground().is_some_and(&is_busy);
        self.spans.on_tick(&self.viewers, self.last_output, is_busy);
        if self.lookout.as_mut().is_some_and(|it| it.on_tick(&mut self.terminal)) {
            self.attention.note_change();
        }
    }

    /// Reads the program's last output, and ends all typing.
    pub fn on_exit(&mut self, exit: Exit) {
        let mut buffer = [0; READ];
        for _ in 0..MAX_DRAIN / READ {
            let Ok(read @ 1..) = self.terminal.pty.master.read_now(&mut buffer) else { break };
            self.on_output(&buffer[..read]);
        }
        self.close_spans();
        for viewer in &mut self.viewers.all {
            viewer.end_notice(&mut self.terminal.screen);
        }
        self.exit = Some(exit);
    }

    /// Lets go of the spans and viewers that are finished, and tells each viewer where it stands.
    pub fn publish(&mut self) {
        self.watchers.answer(&mut self.terminal);
        self.spans.close_finished(&self.viewers);
        let exit = self.exit;
        let end_of = |viewer: &AttachedViewer| match exit {
            Some(exit) if viewer.has_all_output() => Some((viewer.number, ViewerEnd::Exited(exit))),
            _ => viewer.has_left().then_some((viewer.number, ViewerEnd::Detached)),
        };
        while let Some((number, end)) = self.viewers.all.iter().find_map(end_of) {
            self.dismiss(number, end);
        }
        for viewer in &self.viewers.all {
            let has_span = self.spans.has_one_of(viewer.number);
            let now = (
                (self.viewers.owner == Some(viewer.number)).then(|| self.terminal.screen.size()),
                (!viewer.held.is_empty() && !has_span).then_some(viewer.spans),
                has_span && viewer.is_unread(),
                self.frozen,
            );
            viewer.state.send_if_modified(|state| {
                let before = (state.owns_size, state.wants_span, state.unread, state.frozen);
                (state.owns_size, state.wants_span, state.unread, state.frozen) = now;
                before != now
            });
        }
    }

    /// If its window has another size, they come with the resize, so that the program hears once.
    fn take_owners_pixels(&mut self) {
        let fits =
            |owner: &&AttachedViewer| owner.options.size == Some(self.terminal.screen.size());
        if let Some(pixels) = self.viewers.owner().filter(fits).and_then(AttachedViewer::pixels) {
            self.terminal.take_pixels(Some(pixels));
        }
    }

    fn on_input(&mut self, index: usize, sorted: Sorted) {
        let owner_before = self.viewers.owner;
        let (viewer, owner) = (&mut self.viewers.all[index], &mut self.viewers.owner);
        if viewer.options.writer && !sorted.typed.is_empty() {
            viewer.hold(&sorted.typed);
            self.suspension.on_keys(&sorted.typed);
            if owner.replace(viewer.number) != Some(viewer.number) {
                viewer.take_over();
            }
            self.attention.clear_bell();
        }
        if sorted.detach {
            viewer.update(|state| state.left_by = sorted.key);
            viewer.leave(&mut self.terminal.screen);
        }
        if let Some(report) = sorted.size.filter(|_| *owner == Some(viewer.number)) {
            self.terminal.on_size_report(report);
        }
        self.terminal.pass_on(&sorted.reports);
        if self.viewers.owner != owner_before {
            self.take_owners_pixels();
        }
    }

    fn on_output(&mut self, output: &[u8]) {
        self.last_output = Instant::now();
        self.watchers.note_change();
        let noticed = self.terminal.screen.feed(output);
        // What an ended program left running could keep a slow viewer from ever catching up.
        let viewer_answers =
            self.exit.is_none() && self.viewers.show(output, &noticed, &self.terminal.screen);
        if noticed.wants_size {
            self.terminal.on_size_wanted(viewer_answers);
        }
        if !viewer_answers {
            noticed.queries.iter().for_each(|(_, answer)| self.terminal.answer(answer.as_bytes()));
        }
        self.attention.on_output(&noticed);
        self.lookout.iter_mut().for_each(Lookout::on_output);
        if let Some(lookout) = self.lookout.as_mut().filter(|_| noticed.title_changed) {
            lookout.on_title(self.terminal.screen.title());
        }
    }
}
