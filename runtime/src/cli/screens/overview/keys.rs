//! What each key does.

use std::time::{Duration, Instant};

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::crossterm::terminal;
use stepin::viewer::Key;
use stepin::{Name, Need, WorkerInfo, WorkerState};

use super::errands::{Errand, usual_start};
use super::feeds::{Feed, Pane};
use super::line::TypedLine;
use super::state::{Leaving, Mode, Purpose, State};
use crate::cli::screens::board::Board;

/// After a stray key, letters and Enter do nothing until none has come for this long. Otherwise
/// the end of "ready" would remove a worker.
const QUIET: Duration = Duration::from_millis(700);
/// A letter that follows a command this soon shows that both are part of a word.
const WORD: Duration = Duration::from_millis(120);
/// The letters that `review` knows.
const DECIDING: &str = "yngpebsG ";

impl State {
    pub fn input(&mut self, event: Event, at: Instant, board: &Board) {
        let pressed = match event {
            Event::Key(key) => Some(key),
            Event::Paste(_) => None,
            _ => return,
        };
        let (shortcut, plain) = (pressed.and_then(shortcut_of), pressed.and_then(plain_of));
        let is_cancel = plain == Some(KeyCode::Esc) || shortcut == Some(Key::Control(3));
        if self.review.is_engaged() {
            return self.review.input(event, at);
        } else if self.hasty.take().is_some_and(|since| at < since + WORD)
            && matches!(plain, Some(KeyCode::Char(_)))
        {
            (self.mode, self.leaving) = (Mode::Browsing, None);
            return self.note_stray(at);
        } else if matches!(self.mode, Mode::Browsing) {
            if !self.browse(shortcut, plain, at, board) {
                self.pass_to_review(event, at);
            }
            let may_act = matches!(
                self.mode,
                Mode::Confirming(_) | Mode::Typing(Purpose::Start | Purpose::Prompt(_), _)
            );
            self.hasty = (may_act || self.leaving.is_some()).then_some(at);
            return;
        }
        // What is typed on after the end of a line or a question is no answer to a request.
        self.review.arming.noise(at);
        match std::mem::replace(&mut self.mode, Mode::Browsing) {
            Mode::Confirming(errand) if plain == Some(KeyCode::Char('y')) => self.begin(errand),
            Mode::Confirming(_) if !is_cancel && plain != Some(KeyCode::Char('n')) => {
                self.stray = Some(at);
            }
            Mode::Typing(Purpose::Filter, _) if is_cancel => self.filter.clear(),
            Mode::Typing(purpose, line) if plain == Some(KeyCode::Enter) => {
                self.enter(purpose, line);
            }
            Mode::Typing(purpose, mut line) if !is_cancel => {
                line.input(&event);
                match purpose {
                    Purpose::Filter => self.filter = line.text().into(),
                    Purpose::Search => self.find(line.text().into(), 0),
                    Purpose::Prompt(_) | Purpose::Start => {}
                }
                self.mode = Mode::Typing(purpose, line);
            }
            _ => {}
        }
    }

    /// Says whether the key was one of the overview's own.
    fn browse(
        &mut self,
        shortcut: Option<Key>,
        plain: Option<KeyCode>,
        at: Instant,
        board: &Board,
    ) -> bool {
        // Whatever follows a last decision only hastens the way back.
        if let Some((_, due)) = &mut self.leaving {
            *due = at;
            return true;
        }
        let (keys, is_deciding) = (self.keys, self.pane() == Pane::Request);
        match (shortcut, plain) {
            (key @ Some(_), _) if key == keys.overview.0 => self.go_back(at, board),
            (key @ Some(_), _) if key == keys.next.0 => {
                match board.next_in_need(self.selected.as_ref()) {
                    Some((worker, _)) => self.select(worker.name.clone()),
                    None => self.notice = Some(Ok("No other worker needs you.".into())),
                }
            }
            (key @ Some(_), _) if key == keys.detach.0 => self.leaving = Some((Leaving::Quit, at)),
            (Some(Key::Control(3)), _) => self.leaving = Some((Leaving::Quit, at)),
            (Some(Key::Control(26)), _) => self.leaving = Some((Leaving::Suspend, at)),
            (_, Some(KeyCode::Char(_) | KeyCode::Enter))
                if self.stray.is_some_and(|it| at < it + QUIET) =>
            {
                self.note_stray(at);
            }
            (_, Some(code)) if self.pane() == Pane::History && self.read_history(code) => {}
            (_, Some(KeyCode::Enter)) if is_deciding && self.review.arming.has_a_yes() => {
                return true;
            }
            (_, Some(code)) if self.command(code, at, board) => {}
            (_, Some(KeyCode::Char(letter))) if !is_deciding || !DECIDING.contains(letter) => {
                self.note_stray(at);
            }
            _ => return false,
        }
        self.review.arming.other_key(at);
        true
    }

    fn note_stray(&mut self, at: Instant) {
        self.review.arming.noise(at);
        (self.stray, self.notice) =
            (Some(at), Some(Err("Keys were ignored. ? lists those that work here.".into())));
    }

    fn pass_to_review(&mut self, event: Event, at: Instant) {
        if self.pane() == Pane::Request {
            self.notice = None;
            self.review.input(event, at);
        } else {
            self.review.arming.noise(at);
        }
    }

    /// Says whether it knows the key.
    fn command(&mut self, code: KeyCode, at: Instant, board: &Board) -> bool {
        let (notice, is_deciding) = (self.notice.take(), self.pane() == Pane::Request);
        let page = self.in_sight.len().max(1) as isize;
        match code {
            KeyCode::Down | KeyCode::Char('j') => self.step(1),
            KeyCode::Up | KeyCode::Char('k') => self.step(-1),
            KeyCode::PageDown if !is_deciding => self.step(page),
            KeyCode::PageUp if !is_deciding => self.step(-page),
            KeyCode::End if !is_deciding => self.step(isize::MAX),
            KeyCode::Home if !is_deciding => self.step(isize::MIN),
            KeyCode::Tab | KeyCode::Right => self.turn_pane(1),
            KeyCode::BackTab | KeyCode::Left => self.turn_pane(-1),
            KeyCode::Char('q') if self.is_passing => self.go_back(at, board),
            KeyCode::Char('q') => self.leaving = Some((Leaving::Quit, at + WORD)),
            KeyCode::Esc if !self.filter.is_empty() && !self.is_passing => self.filter.clear(),
            KeyCode::Esc if self.is_passing => self.go_back(at, board),
            KeyCode::Esc => self.chosen = None,
            KeyCode::Char('?') => self.mode = Mode::Help,
            KeyCode::Char('/') => {
                self.mode = Mode::Typing(Purpose::Filter, TypedLine::new(&self.filter));
            }
            KeyCode::Char('c') => {
                let line = TypedLine::new(&self.last_start.clone().unwrap_or_else(usual_start));
                self.mode = Mode::Typing(Purpose::Start, line);
            }
            KeyCode::Char('F') => self.ask(Errand::Freeze(None)),
            KeyCode::Char('T') => self.ask(Errand::Thaw(None)),
            _ if self.worker(board).is_some_and(|it| self.command_for(it, code, at)) => {}
            _ => {
                self.notice = notice;
                return false;
            }
        }
        self.is_passing = false;
        true
    }

    fn command_for(&mut self, worker: &WorkerInfo, code: KeyCode, at: Instant) -> bool {
        let (name, is_live) = (worker.name.clone(), worker.is_live());
        let is_at_a_menu =
            worker.waiting_for.is_some_and(|it| !matches!(it, Need::Error | Need::Approval));
        let mut refuse = |why: &str| self.notice = Some(Err(format!("{name} {why}")));
        match code {
            KeyCode::Enter | KeyCode::Char('i' | 'x' | 'f') if !is_live => {
                refuse("has ended. r restarts it, and d removes it.");
            }
            KeyCode::Char('i') if worker.state == WorkerState::Frozen => {
                refuse("is frozen. t thaws it.");
            }
            KeyCode::Char('i') if is_at_a_menu => {
                refuse("would take a prompt for its answer. Enter goes there.");
            }
            KeyCode::Char('r') if is_live => refuse("still runs. x stops it."),
            KeyCode::Enter => self.leaving = Some((Leaving::To(name), at)),
            KeyCode::Char('i') => {
                self.mode = Mode::Typing(Purpose::Prompt(name), TypedLine::new(""));
            }
            KeyCode::Char('h') => self.show(Pane::History),
            KeyCode::Char('x') => self.ask(Errand::Stop(name)),
            KeyCode::Char('r') => self.ask(Errand::Restart(name)),
            KeyCode::Char('d') => self.ask(Errand::Remove { name, is_live }),
            KeyCode::Char('f') => self.ask(Errand::Freeze(Some(name))),
            KeyCode::Char('t') => self.ask(Errand::Thaw(Some(name))),
            _ => return false,
        }
        true
    }

    /// Says whether the key is one for reading the scrollback.
    fn read_history(&mut self, code: KeyCode) -> bool {
        let (wanted, nth) = self.search.clone();
        match code {
            KeyCode::Char('/') => self.mode = Mode::Typing(Purpose::Search, TypedLine::new("")),
            KeyCode::Char('n') => self.find(wanted, nth + 1),
            KeyCode::Char('N') => self.find(wanted, nth - 1),
            KeyCode::Esc | KeyCode::Char('q' | 'h') => (self.chosen, self.notice) = (None, None),
            _ => {
                return self
                    .feed
                    .as_mut()
                    .and_then(Feed::history)
                    .is_some_and(|it| it.scroll_by_key(code));
            }
        }
        true
    }

    pub(super) fn find(&mut self, wanted: String, nth: isize) {
        let found = self.feed.as_mut().and_then(Feed::history).and_then(|it| it.find(&wanted, nth));
        let words = found.map(|(nth, count)| format!("Match {nth} of {count}, from the end."));
        self.notice = (!wanted.is_empty()).then(|| words.ok_or("No line has that.".into()));
        self.search = (wanted, nth);
    }

    fn enter(&mut self, purpose: Purpose, line: TypedLine) {
        match (purpose, shlex::split(line.text())) {
            (Purpose::Prompt(name), _) if !line.text().is_empty() => {
                self.begin(Errand::Prompt(name, line.text().into()));
            }
            (Purpose::Start, Some(mut arguments)) if !arguments.is_empty() => {
                // It is then drawn for this window from the first.
                if let (Ok((cols, rows)), false) =
                    (terminal::size(), line.text().contains("--size"))
                {
                    arguments.insert(
                        0,
                        format!("--size={}", stepin::Size::new(rows.into(), cols.into()).clamped()),
                    );
                }
                self.last_start = Some(line.text().into());
                self.begin(Errand::Start(arguments));
            }
            (Purpose::Start, None) => {
                self.notice = Some(Err("A quote is not closed.".into()));
                self.mode = Mode::Typing(Purpose::Start, line);
            }
            _ => {}
        }
    }

    fn ask(&mut self, errand: Errand) {
        match errand.question() {
            Some(_) => self.mode = Mode::Confirming(errand),
            None => self.begin(errand),
        }
    }

    fn begin(&mut self, errand: Errand) {
        self.notice = Some(Ok(errand.begin(self.tell.clone())));
    }

    fn step(&mut self, rows: isize) {
        let place = self.listed.iter().position(|name| Some(name) == self.selected.as_ref());
        let place = place.map_or(0, |place| place.saturating_add_signed(rows));
        if let Some(name) = self.listed.get(place).or(self.listed.last()) {
            self.select(name.clone());
        }
    }

    fn turn_pane(&mut self, by: isize) {
        let panes = self.panes();
        let place = panes.iter().position(|pane| *pane == self.pane()).unwrap_or(0);
        self.show(panes[(place as isize + by).rem_euclid(panes.len() as isize) as usize]);
    }

    fn show(&mut self, pane: Pane) {
        self.search = Default::default();
        self.review.put_down();
        // The screen gives way to a later request, unless it was chosen over one.
        self.chosen =
            (pane != Pane::Screen || self.panes().contains(&Pane::Request)).then_some(pane);
    }

    fn go_back(&mut self, at: Instant, board: &Board) {
        let is_there = |name: &&Name| board.worker(name).is_some_and(|it| it.is_live());
        if let Some(name) = self.from.iter().chain(&self.selected).find(is_there) {
            self.leaving = Some((Leaving::To(name.clone()), at));
        }
    }
}

/// The key, if it is of a sort that can be a setting.
fn shortcut_of(KeyEvent { code, modifiers, .. }: KeyEvent) -> Option<Key> {
    match (code, modifiers) {
        (KeyCode::F(nth), KeyModifiers::NONE) => Some(Key::Function(nth)),
        (KeyCode::F(nth), KeyModifiers::SHIFT) => Some(Key::Shifted(nth)),
        // The library names the last four control characters by these digits.
        (KeyCode::Char(digit @ '4'..='7'), KeyModifiers::CONTROL) => {
            Some(Key::Control(digit as u8 - b'4' + 0x1c))
        }
        (KeyCode::Char(letter), KeyModifiers::CONTROL) => Some(Key::Control(letter as u8 & 0x1f)),
        _ => None,
    }
}

fn plain_of(key: KeyEvent) -> Option<KeyCode> {
    (key.modifiers - KeyModifiers::SHIFT).is_empty().then_some(key.code)
}
