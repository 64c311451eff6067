//! One viewer, as its host holds it: output on its way out, and keys on their way in.

use std::collections::VecDeque;
use std::io;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::descriptors::Descriptors;
use crate::protocol::viewing::{Key, ViewerOptions, ViewerState, Visit};
use crate::protocol::{Pixels, Size};
use crate::screen::{Crop, Flash, KeySorter, NoticeLine, Screen, Sorted};

/// While a viewer is this far behind, the program's output is left unread.
const MAX_BEHIND: usize = 64 * 1024;
/// More output than this at once is part of a flood.
const LITTLE: usize = 2048;
/// A viewer that takes nothing for this long no longer slows the program.
const STALL: Duration = Duration::from_secs(1);
/// The most keys held for a program that is not reading.
const MAX_HELD: usize = 8 << 20;
/// How long a viewer that leaves waits for its last keys to arrive.
const LEAVE_TIME: Duration = Duration::from_secs(1);
/// How long a new owner's keys wait for its resize, which may be refused.
const FIT_TIME: Duration = Duration::from_millis(500);
/// How long the owner's window may have another size before it is cropped. A resize takes less.
const MISFIT_TIME: Duration = Duration::from_secs(1);

pub(super) struct AttachedViewer {
    pub number: u64,
    pub options: ViewerOptions,
    pub keys: KeySorter,
    /// Keys that the PTY has not taken.
    pub held: VecDeque<u8>,
    /// When the PTY last took some, or was first offered them.
    pub held_moved: Instant,
    /// How many spans it has had.
    pub spans: u64,
    pub state: watch::Sender<ViewerState>,
    /// Set while it gets frames in place of the output, since its window has another size.
    pub crop: Option<Crop>,
    /// Since when its window has had another size, until it is cropped.
    misfit_since: Option<Instant>,
    descriptors: Descriptors,
    /// Output that it has not taken yet.
    behind: VecDeque<u8>,
    last_taken: Instant,
    /// Set while output is being left out. It holds what undoes the modes that were on before.
    skipped: Option<String>,
    notice: Option<NoticeLine>,
    flash: Option<Flash>,
    visit: Visit,
    /// Whether the window's title is the program's alone, and the worker is yet to be named there.
    is_unnamed: bool,
    /// Set when it becomes the owner: until when its keys wait for the PTY to take its size.
    fitting: Option<Instant>,
    leaving: Option<Instant>,
}

impl AttachedViewer {
    pub fn new(
        number: u64,
        (mut options, visit): (ViewerOptions, Visit),
        descriptors: Descriptors,
        state: watch::Sender<ViewerState>,
    ) -> Self {
        options.size = options.size.map(Size::clamped);
        Self {
            number,
            keys: KeySorter::new(
                options.detach_key.map(Key::Control).into_iter().chain(visit.keys.clone()),
            ),
            options,
            held: VecDeque::new(),
            held_moved: Instant::now(),
            spans: 0,
            state,
            crop: None,
            misfit_since: None,
            descriptors,
            behind: VecDeque::new(),
            last_taken: Instant::now(),
            skipped: None,
            notice: None,
            flash: None,
            visit,
            is_unnamed: false,
            fitting: None,
            leaving: None,
        }
    }

    /// Whether output reaches this viewer as it comes.
    pub fn is_following(&self) -> bool {
        self.skipped.is_none() && self.leaving.is_none()
    }

    pub fn slows_program(&self) -> bool {
        self.is_following() && self.crop.is_none() && self.behind.len() >= MAX_BEHIND
    }

    /// Whether the PTY has stopped taking its keys.
    pub fn is_unread(&self) -> bool {
        !self.held.is_empty() && self.held_moved.elapsed() >= STALL
    }

    pub fn has_all_output(&self) -> bool {
        self.behind.is_empty() && self.skipped.is_none() && !self.awaits_frame()
    }

    pub fn pixels(&self) -> Option<Pixels> {
        self.descriptors.pixels()
    }

    pub fn needs_clock(&self) -> bool {
        self.is_following() && self.crop.is_none() && !self.behind.is_empty()
            || self.awaits_frame() && self.behind.is_empty()
            || self.misfit_since.is_some()
            || self.keys.is_waiting()
            || self.leaving.is_some()
            || self.flash.is_some()
            || self.held.len() >= MAX_HELD
    }

    pub fn show(&mut self, bytes: &[u8]) {
        if let Some(erasure) = self.notice.as_mut().and_then(NoticeLine::erase) {
            self.queue(erasure.as_bytes());
        }
        self.erase_flash();
        self.queue(bytes);
    }

    /// Gives it its first picture.
    pub fn greet(&mut self, screen: &mut Screen) {
        if self.visit.draws_over && !self.options.writer && self.is_misfit(screen) {
            self.crop = Some(Crop::new(String::new()));
        } else if self.visit.draws_over {
            self.show(&screen.repaint(None));
            self.note_modes(screen);
        } else {
            self.paint(screen);
        }
    }

    /// Changes between the program's output and cropped frames, as the two sizes now demand.
    pub fn crop_unless_it_fits(&mut self, screen: &mut Screen, is_owner: bool) {
        let since = self.misfit_since.take();
        if !self.is_following() {
            return;
        }
        if !self.is_misfit(screen) {
            if let Some(crop) = self.crop.take() {
                self.draw_over(crop.undo(), screen);
                self.note_modes(screen);
            }
        } else if self.crop.is_none() {
            let since = since.unwrap_or_else(Instant::now);
            if is_owner && since.elapsed() < MISFIT_TIME {
                self.misfit_since = Some(since);
            } else {
                self.erase_flash();
                self.crop = Some(Crop::new(screen.modes().undo() + screen.image_erasure()));
            }
        }
    }

    /// Puts the worker's name before the program's title, as soon as that can be done.
    pub fn name_window(&mut self, screen: &Screen) {
        self.is_unnamed = !screen.is_at_boundary();
        if !self.is_unnamed && !self.visit.title.is_empty() {
            let (name, title) = (self.visit.title.replace(char::is_control, ""), screen.title());
            let colon = if title.is_empty() { "" } else { ": " };
            self.queue(format!("\x1b]2;{name}{colon}{title}\x07").as_bytes());
        }
    }

    pub fn set_flash(&mut self, text: Option<&str>) {
        self.erase_flash();
        self.flash = text.map(Flash::new);
        self.crop.iter_mut().for_each(|crop| crop.set_banner(text));
    }

    pub fn end_flash_if_over(&mut self) {
        if self.flash.as_ref().is_some_and(Flash::is_over) {
            self.set_flash(None);
        }
    }

    pub fn paint(&mut self, screen: &mut Screen) {
        let rows = self.options.size.unwrap_or(screen.size()).rows;
        self.show(&screen.repaint(Some(rows)));
        self.note_modes(screen);
        self.is_unnamed = true;
    }

    pub fn note_modes(&mut self, screen: &Screen) {
        let undo = screen.modes().undo();
        self.update(|state| state.undo = undo);
    }

    pub fn set_notice(&mut self, text: Option<&str>, screen: &mut Screen) {
        self.set_flash(None);
        if text.is_none() {
            self.paint_over_notice(screen);
        }
        self.notice = text.map(NoticeLine::new);
    }

    /// Takes any notice away for good. Keys that it explained are not going to arrive.
    pub fn end_notice(&mut self, screen: &mut Screen) {
        if self.notice.is_some() && !self.held.is_empty() {
            self.update(|state| state.keys_lost = true);
        }
        self.set_notice(None, screen);
    }

    pub fn resized(&mut self, size: Size, screen: &mut Screen) {
        (self.options.size, self.misfit_since) = (Some(size.clamped()), None);
        self.crop.iter_mut().for_each(|crop| crop.set_banner(None));
        // The terminal has moved its lines, so what the flash covered no longer belongs there.
        if self.flash.take().is_some_and(|mut flash| flash.erase().is_some()) {
            self.redraw(screen);
        }
        self.paint_over_notice(screen);
    }

    /// Notes that it has just become the writer who owns the size.
    pub fn take_over(&mut self) {
        self.fitting = Some(Instant::now() + FIT_TIME);
    }

    /// Whether its keys must wait, so that the program does not read them at another's size.
    pub fn awaits_fit(&mut self, terminal: Size) -> bool {
        let fits = self.options.size.is_none_or(|size| size == terminal);
        self.fitting.take_if(|until| fits || *until <= Instant::now());
        self.fitting.is_some()
    }

    pub fn leave(&mut self, screen: &mut Screen) {
        self.set_notice(None, screen);
        if self.is_painted() {
            self.queue(screen.image_erasure().as_bytes());
        }
        self.descriptors.close_keys();
        self.leaving.get_or_insert_with(Instant::now);
    }

    /// Whether a viewer that is leaving has nothing more to wait for.
    pub fn has_left(&self) -> bool {
        let done = self.held.is_empty() && (self.behind.is_empty() || self.skipped.is_some());
        self.is_suspended()
            || self.leaving.is_some_and(|since| done || since.elapsed() >= LEAVE_TIME)
    }

    /// Whether its client has been stopped, or has lost its terminal to a shell.
    pub fn is_suspended(&self) -> bool {
        self.descriptors.is_lost()
    }

    pub fn update(&self, change: impl FnOnce(&mut ViewerState)) {
        self.state.send_if_modified(|state| {
            let before = state.clone();
            change(state);
            *state != before
        });
    }

    /// Writes what the viewer will take. Says whether it took anything.
    pub fn poll_output(&mut self, cx: &mut Context<'_>, screen: &mut Screen) -> bool {
        if self.behind.is_empty() && self.is_following() {
            self.show_frame(screen);
        }
        if self.is_unnamed && self.is_following() {
            self.name_window(screen);
        }
        // A flash goes out in one write with a little output, so that it does not flicker.
        if self.behind.len() < LITTLE
            && self.is_painted()
            && self.notice.is_none()
            && self.crop.is_none()
            && self.options.size == Some(screen.size())
            && let Some(line) = self.flash.as_mut().and_then(|flash| flash.draw(screen))
        {
            self.queue(line.as_bytes());
        }
        // Output that is queued goes first, so that a flood is not broken up by notices.
        if self.behind.is_empty() && self.is_painted() && screen.is_at_boundary() {
            let cols = self.options.size.unwrap_or(screen.size()).cols;
            if let Some(line) = self.notice.as_mut().and_then(|notice| notice.draw(cols)) {
                self.queue(line.as_bytes());
            }
        }
        if self.behind.is_empty() {
            return false;
        }
        let Poll::Ready(written) = self.descriptors.poll_write(cx, self.behind.as_slices().0)
        else {
            return false;
        };
        self.took(written, screen);
        true
    }

    /// Reads what the viewer's terminal has sent.
    pub fn poll_input(
        &mut self,
        cx: &mut Context<'_>,
        screen: &Screen,
        owner: bool,
    ) -> Option<Sorted> {
        // Past the limit the terminal is made to wait, but not for a program that has stopped
        // reading: the detach key could never get through.
        if self.held.len() >= MAX_HELD && !self.is_unread() {
            self.keys.pause();
            return None;
        }
        let mut buffer = [0; 4096];
        let Poll::Ready(read) = self.descriptors.poll_read(cx, &mut buffer) else {
            return None;
        };
        match read {
            Ok(length @ 1..) => Some(self.keys.sort(&buffer[..length], screen.modes(), owner)),
            // A pipe's end leaves the viewer watching. A terminal's is a hang-up.
            _ => {
                self.descriptors.close_keys();
                Some(Sorted { detach: self.options.terminal, ..Sorted::default() })
            }
        }
    }

    pub fn hold(&mut self, typed: &[u8]) {
        if self.held.is_empty() {
            self.held_moved = Instant::now();
        }
        if self.held.len() < MAX_HELD {
            self.held.extend(typed);
        } else {
            self.update(|state| state.keys_lost = true);
        }
    }

    /// Skips a viewer that has stopped reading. Says whether it did.
    pub fn skip_if_stalled(&mut self, screen: &mut Screen) -> bool {
        if !self.slows_program() || self.last_taken.elapsed() < STALL {
            return false;
        }
        // The kernel reports room only once there is plenty, so ask whether there is any.
        match self.descriptors.write_now(self.behind.as_slices().0) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                // What is queued still goes out, so the terminal will be in exactly these modes.
                self.skipped = Some(screen.modes().undo());
                self.update(|state| state.output_lost = true);
                true
            }
            written => {
                self.took(written, screen);
                false
            }
        }
    }

    /// Whether it is a terminal that shows the screen as it is.
    fn is_painted(&self) -> bool {
        self.is_following() && self.options.terminal
    }

    fn paint_over_notice(&mut self, screen: &mut Screen) {
        if self.notice.is_some() && self.is_painted() {
            self.redraw(screen);
        }
    }

    fn is_misfit(&self, screen: &Screen) -> bool {
        self.options.terminal && self.options.size.is_some_and(|size| size != screen.size())
    }

    fn awaits_frame(&self) -> bool {
        self.is_following() && self.crop.as_ref().is_some_and(Crop::is_stale)
    }

    fn show_frame(&mut self, screen: &mut Screen) {
        let Some((crop, window)) = self.crop.as_mut().zip(self.options.size) else { return };
        if let Some(frame) = crop.frame(screen, window) {
            let undo = crop.undo().to_owned();
            self.update(|state| state.undo = undo);
            self.show(frame.as_bytes());
            self.is_unnamed |= frame.contains("\x1b]2;");
        }
    }

    fn redraw(&mut self, screen: &mut Screen) {
        match &mut self.crop {
            Some(crop) => crop.note_spoiled(),
            None => self.draw_over(&screen.modes().undo(), screen),
        }
    }

    /// Repaints a terminal that `undo` returns to its default modes.
    fn draw_over(&mut self, undo: &str, screen: &mut Screen) {
        self.show(undo.as_bytes());
        self.show(&screen.repaint(None));
        self.is_unnamed = true;
    }

    fn erase_flash(&mut self) {
        if let Some(erasure) = self.flash.as_mut().and_then(Flash::erase) {
            self.queue(erasure.as_bytes());
        }
    }

    fn queue(&mut self, bytes: &[u8]) {
        if self.behind.is_empty() {
            self.last_taken = Instant::now();
        }
        self.behind.extend(bytes);
    }

    fn took(&mut self, written: io::Result<usize>, screen: &mut Screen) {
        self.last_taken = Instant::now();
        let Ok(length) = written else {
            self.leave(screen);
            return self.behind.clear();
        };
        self.behind.drain(..length);
        if self.behind.is_empty() {
            self.behind.shrink_to(2 * MAX_BEHIND);
            if let Some(undo) = self.skipped.take_if(|_| self.leaving.is_none()) {
                self.show(undo.as_bytes());
                self.paint(screen);
            }
        }
    }
}
