//! What each key does.

use std::time::Instant;

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use stepin::requests::DenyRequest;
use stepin::{Class, Holds};

use super::{Current, Details, Review, ReviewStep, named};

const MAX_REASON: usize = 2000;

impl Review {
    pub fn input(&mut self, event: Event, at: Instant) {
        let (code, modifiers) = match event {
            Event::Key(KeyEvent { code, modifiers, .. }) => (code, modifiers - KeyModifiers::SHIFT),
            Event::Paste(text) => {
                text.chars().for_each(|letter| self.add_to_reason(letter));
                return self.arming.noise(at);
            }
            _ => return,
        };
        let step = self.current.as_ref().map(|current| &current.step);
        match (code, modifiers) {
            (KeyCode::Char('c' | 'd'), KeyModifiers::CONTROL) => {
                self.is_impatient = self.quitting;
                self.quitting = true;
            }
            // The line feed that follows a `y` in a stream.
            (KeyCode::Char('j'), KeyModifiers::CONTROL) => {}
            _ if !modifiers.is_empty() => self.arming.noise(at),
            (KeyCode::Char('q'), _) if self.deciding => self.quitting = true,
            _ if self.deciding => self.arming.noise(at),
            _ if matches!(step, Some(ReviewStep::Denying(_))) => self.type_reason(code),
            (KeyCode::Char('y'), _) => self.arming.yes(at),
            (KeyCode::Enter, _) => {}
            _ => {
                self.arming.other_key(at);
                self.command(code, at);
            }
        }
    }

    fn command(&mut self, code: KeyCode, at: Instant) {
        let is_granting =
            matches!(self.current, Some(Current { step: ReviewStep::Granting(..), .. }));
        let is_keeping = matches!(self.current, Some(Current { step: ReviewStep::Keeping(_), .. }));
        let is_a_host = self.current.as_ref().is_some_and(|it| it.request.class == Class::Network);
        let place = self.place().unwrap_or(0);
        let length = self.queue.len();
        let pager = self.current.as_mut().and_then(Current::pager);
        match (code, pager.is_some_and(|pager| pager.scroll_by_key(code))) {
            (KeyCode::Char('q'), _) => self.quitting = true,
            (_, true) => {}
            (KeyCode::Esc | KeyCode::Char('n'), _) if is_granting => {
                self.step_to(ReviewStep::Reading);
            }
            (KeyCode::Esc | KeyCode::Char('n'), _) if is_keeping => {
                self.step_to(ReviewStep::Reading);
            }
            (KeyCode::Char('p'), _) if is_a_host => {
                self.step_to(ReviewStep::Keeping(Holds::InProject));
            }
            (KeyCode::Char('e'), _) if is_a_host => {
                self.step_to(ReviewStep::Keeping(Holds::Everywhere));
            }
            (KeyCode::Char('n'), _) => self.step_to(ReviewStep::Denying(String::new())),
            (KeyCode::Char('g'), _) if !is_granting && !is_a_host => self.offer(),
            (KeyCode::Tab | KeyCode::BackTab | KeyCode::Char('s'), _) if length < 2 => {
                self.notice = Some(Err("No other request is waiting.".into()));
            }
            (KeyCode::Tab | KeyCode::Char('s'), _) => self.take_up((place + 1) % length),
            (KeyCode::BackTab, _) => self.take_up((place + length - 1) % length),
            _ => self.arming.noise(at),
        }
    }

    fn offer(&mut self) {
        let Some(Current { request, details: Some(details), .. }) = &self.current else { return };
        let hindrance = match details {
            _ if request.may_have_run || request.contested => {
                "Only a person can decide this request."
            }
            Details { grant: None, .. } => {
                "No grant is offered: it names a protected path, is too long, or could do something else next time."
            }
            Details { end_was_shown: false, .. } => {
                "A grant allows this request too, so read to its end first."
            }
            _ => return self.calls.read_authority(request.reference),
        };
        self.notice = Some(Err(hindrance.into()));
    }

    fn type_reason(&mut self, code: KeyCode) {
        let Some(Current { request, step: ReviewStep::Denying(reason), .. }) = &mut self.current
        else {
            return;
        };
        match code {
            KeyCode::Enter => {
                let reason = Some(reason.trim().to_owned()).filter(|reason| !reason.is_empty());
                let deny = DenyRequest { reference: request.reference, reason };
                self.calls.decide(deny, format!("Denied {}.", named(request)));
                self.deciding = true;
            }
            KeyCode::Esc => self.step_to(ReviewStep::Reading),
            KeyCode::Backspace => drop(reason.pop()),
            KeyCode::Char(letter) => self.add_to_reason(letter),
            _ => {}
        }
    }

    fn add_to_reason(&mut self, letter: char) {
        if let Some(Current { step: ReviewStep::Denying(reason), .. }) = &mut self.current
            && reason.len() < MAX_REASON
        {
            reason.push(if letter.is_control() { ' ' } else { letter });
        }
    }
}
