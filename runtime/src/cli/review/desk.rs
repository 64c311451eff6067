//! The queue, the request in hand, and what each key does to them.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use stepin::server::PersonCall;
use stepin::{Claim, Class, Digest, Ref, RequestInfo, escape};

use super::arming::Arming;
use super::errands::{Errands, Heard, Opened};
use super::offer::Offer;
use super::pager::Pager;
use crate::cli::output::explain;

/// The times that are shown count in seconds.
const TICK: Duration = Duration::from_secs(1);
const MAX_REASON: usize = 2000;

pub struct Desk {
    pub queue: Vec<RequestInfo>,
    pub case: Option<Case>,
    pub arming: Arming,
    /// What came of the last thing done, or else what went wrong with it.
    pub notice: Option<Result<String, String>>,
    /// Why the queue may be out of date.
    pub away: Option<String>,
    errands: Errands,
    /// A decision is on its way to the daemon.
    deciding: bool,
    /// The last one decided, which a list that was read just before may still hold.
    decided: Option<Ref>,
    quitting: bool,
}

/// The request in hand.
pub struct Case {
    pub request: RequestInfo,
    pub sheet: Option<Sheet>,
    pub step: Step,
}

pub struct Sheet {
    pub pager: Pager,
    pub claim: Claim,
    pub scopes: Option<Vec<String>>,
    hash: Digest,
    end_was_shown: bool,
}

pub enum Step {
    Reading,
    /// With the reason so far.
    Denying(String),
    Granting(Box<Offer>, Pager),
}

impl Case {
    /// The text that a `y` would be about.
    pub fn pager(&mut self) -> Option<&mut Pager> {
        match &mut self.step {
            Step::Granting(_, pager) => Some(pager),
            _ => Some(&mut self.sheet.as_mut()?.pager),
        }
    }
}

impl Desk {
    pub fn new(errands: Errands, queue: Vec<RequestInfo>) -> Self {
        let (case, arming, notice, away, decided) = Default::default();
        Self {
            queue,
            case,
            arming,
            notice,
            away,
            errands,
            deciding: false,
            decided,
            quitting: false,
        }
    }

    pub fn is_done(&self) -> bool {
        self.quitting && !self.deciding
    }

    /// Where the request in hand stands in the queue, if it still waits.
    pub fn place(&self) -> Option<usize> {
        let reference = self.case.as_ref()?.request.reference;
        self.queue.iter().position(|request| request.reference == reference)
    }

    /// Drops what no longer waits, and takes up the next request if none is in hand.
    pub fn tidy(&mut self) {
        // Expiry writes no record, so nothing else would tell of it.
        let now = Timestamp::now();
        self.queue
            .retain(|request| request.expires_at > now && Some(request.reference) != self.decided);
        match (self.place(), &mut self.case) {
            (Some(place), Some(case)) => case.request = self.queue[place].clone(),
            // The rest of a reason must not turn into commands.
            (_, Some(Case { step: Step::Denying(_), .. })) => {}
            _ if self.deciding => {}
            (_, gone) => {
                if let Some(Case { request, .. }) = gone {
                    let how = if request.expires_at > now { "no longer waits" } else { "expired" };
                    self.notice = Some(Err(format!("The request {} {how}.", named(request))));
                }
                self.take_up(0);
            }
        }
    }

    pub fn was_drawn(&mut self, at: Instant) {
        let Some(case) = &mut self.case else { return };
        if let Some(sheet) = &mut case.sheet {
            sheet.end_was_shown |= sheet.pager.shows_its_end();
        }
        let was_read = case.sheet.as_ref().is_some_and(|sheet| sheet.end_was_shown);
        let is_reading = matches!(case.step, Step::Reading);
        match case.pager() {
            Some(pager) if pager.is_shown() => {
                self.arming.drawn(at, pager.shows_its_end() || is_reading && was_read);
            }
            _ => self.arming.reset(),
        }
    }

    /// When to draw again if nothing happens.
    pub fn wake(&self, drawn: Instant) -> Instant {
        self.arming.next_change(drawn).into_iter().fold(drawn + TICK, Instant::min)
    }

    /// Acts on a `y` that no other key has followed.
    pub fn was_quiet_until(&mut self, now: Instant) {
        if !self.arming.take_yes(now) || self.deciding {
            return;
        }
        let Some(Case { request, sheet: Some(sheet), step }) = &self.case else { return };
        match step {
            Step::Reading => self.errands.decide(
                PersonCall::Approve { reference: request.reference, hash: sheet.hash.to_string() },
                format!("Approved {}.", named(request)),
            ),
            Step::Granting(offer, _) => self.errands.grant((**offer).clone()),
            Step::Denying(_) => return,
        }
        self.deciding = true;
    }

    pub fn hear(&mut self, heard: Heard) {
        match heard {
            Heard::Pending(Ok(queue)) => (self.queue, self.away) = (queue, None),
            Heard::Pending(Err(refusal)) => self.away = Some(escape(&refusal.message)),
            Heard::Opened(reference, Ok(Opened { text, hash, claim, scopes })) => {
                if let Some(case) = self.reading(reference) {
                    let pager = Pager::new(text, case.request.class == Class::FileChange);
                    let sheet = Sheet { pager, claim, scopes, hash, end_was_shown: false };
                    case.sheet.get_or_insert(sheet);
                }
            }
            Heard::Authority(reference, Ok(authority)) => {
                if let Some(case) =
                    self.reading(reference).filter(|c| matches!(c.step, Step::Reading))
                    && let Some(scopes) = case.sheet.as_ref().and_then(|sheet| sheet.scopes.clone())
                {
                    let (actor, class) = (case.request.actor.clone(), case.request.class);
                    let offer = Offer { actor, class, scopes, authority: *authority };
                    let pager = Pager::new(offer.text(), false);
                    self.step_to(Step::Granting(Box::new(offer), pager));
                }
            }
            Heard::Opened(_, Err(refusal)) | Heard::Authority(_, Err(refusal)) => {
                self.notice = Some(Err(explain(&refusal)));
            }
            Heard::Decided(answer) => {
                self.deciding = false;
                self.step_to(Step::Reading);
                if answer.is_ok() {
                    let place = self.place();
                    self.decided = self.case.as_ref().map(|case| case.request.reference);
                    place.map(|place| self.queue.remove(place));
                    self.take_up(place.unwrap_or(0));
                }
                self.notice = Some(answer.map_err(|refusal| explain(&refusal)));
            }
        }
    }

    pub fn input(&mut self, event: Event, at: Instant) {
        let (code, modifiers) = match event {
            Event::Key(KeyEvent { code, modifiers, .. }) => (code, modifiers - KeyModifiers::SHIFT),
            Event::Paste(text) => {
                text.chars().for_each(|letter| self.add_to_reason(letter));
                return self.arming.noise(at);
            }
            _ => return,
        };
        let step = self.case.as_ref().map(|case| &case.step);
        match (code, modifiers) {
            (KeyCode::Char('c' | 'd'), KeyModifiers::CONTROL) => {
                // A second one does not wait for a decision's answer.
                self.deciding &= !self.quitting;
                self.quitting = true;
            }
            // The line feed that follows a `y` in a stream.
            (KeyCode::Char('j'), KeyModifiers::CONTROL) => {}
            _ if !modifiers.is_empty() => self.arming.noise(at),
            (KeyCode::Char('q'), _) if self.deciding => self.quitting = true,
            _ if self.deciding => self.arming.noise(at),
            _ if matches!(step, Some(Step::Denying(_))) => self.type_reason(code),
            (KeyCode::Char('y'), _) => self.arming.yes(at),
            (KeyCode::Enter, _) => {}
            _ => {
                self.arming.other_key(at);
                self.command(code, at);
            }
        }
    }

    fn command(&mut self, code: KeyCode, at: Instant) {
        let is_granting = matches!(self.case, Some(Case { step: Step::Granting(..), .. }));
        let (place, length) = (self.place().unwrap_or(0), self.queue.len());
        match (code, self.case.as_mut().and_then(Case::pager)) {
            (KeyCode::Char('q'), _) => self.quitting = true,
            (KeyCode::Down | KeyCode::Char('j'), Some(pager)) => pager.scroll(1),
            (KeyCode::Up | KeyCode::Char('k'), Some(pager)) => pager.scroll(-1),
            (KeyCode::PageDown | KeyCode::Char(' '), Some(pager)) => pager.page(1),
            (KeyCode::PageUp | KeyCode::Char('b'), Some(pager)) => pager.page(-1),
            (KeyCode::End | KeyCode::Char('G'), Some(pager)) => pager.scroll(isize::MAX),
            (KeyCode::Home, Some(pager)) => pager.scroll(isize::MIN),
            (KeyCode::Esc | KeyCode::Char('n'), _) if is_granting => self.step_to(Step::Reading),
            (KeyCode::Char('n'), _) => self.step_to(Step::Denying(String::new())),
            (KeyCode::Char('g'), _) if !is_granting => self.offer(),
            (KeyCode::Tab | KeyCode::BackTab | KeyCode::Char('s'), _) if length < 2 => {
                self.notice = Some(Err("No other request is waiting.".into()));
            }
            (KeyCode::Tab | KeyCode::Char('s'), _) => self.take_up((place + 1) % length),
            (KeyCode::BackTab, _) => self.take_up((place + length - 1) % length),
            _ => self.arming.noise(at),
        }
    }

    fn offer(&mut self) {
        let Some(Case { request, sheet: Some(sheet), .. }) = &self.case else { return };
        let hindrance = match sheet {
            _ if request.may_have_run || request.contested => {
                "Only a person can decide this request."
            }
            Sheet { scopes: None, .. } => {
                "No narrow scope fits this request. See `stepin grant --help`."
            }
            Sheet { end_was_shown: false, .. } => {
                "A grant allows this request too, so read to its end first."
            }
            _ => return self.errands.read_authority(request.reference),
        };
        self.notice = Some(Err(hindrance.into()));
    }

    fn type_reason(&mut self, code: KeyCode) {
        let Some(Case { request, step: Step::Denying(reason), .. }) = &mut self.case else {
            return;
        };
        match code {
            KeyCode::Enter => {
                let reason = Some(reason.trim().to_owned()).filter(|reason| !reason.is_empty());
                let deny = PersonCall::Deny { reference: request.reference, reason };
                self.errands.decide(deny, format!("Denied {}.", named(request)));
                self.deciding = true;
            }
            KeyCode::Esc => self.step_to(Step::Reading),
            KeyCode::Backspace => drop(reason.pop()),
            KeyCode::Char(letter) => self.add_to_reason(letter),
            _ => {}
        }
    }

    fn add_to_reason(&mut self, letter: char) {
        if let Some(Case { step: Step::Denying(reason), .. }) = &mut self.case
            && reason.len() < MAX_REASON
        {
            reason.push(if letter.is_control() { ' ' } else { letter });
        }
    }

    /// The case in hand, if it is this one and has not been decided.
    fn reading(&mut self, reference: Ref) -> Option<&mut Case> {
        self.case.as_mut().filter(|case| case.request.reference == reference && !self.deciding)
    }

    fn step_to(&mut self, step: Step) {
        self.arming.reset();
        if let Some(case) = &mut self.case {
            case.step = step;
        }
    }

    /// Takes up the request at this place, or else the first.
    fn take_up(&mut self, place: usize) {
        let request = self.queue.get(place).or(self.queue.first()).cloned();
        self.arming.reset();
        self.case = request.map(|request| {
            self.errands.open(request.reference);
            Case { request, sheet: None, step: Step::Reading }
        });
    }
}

fn named(request: &RequestInfo) -> String {
    format!("{} of {}", request.id, request.actor)
}
