//! The queue and the request in hand, and what time and the daemon's replies do to them.

mod current;
mod keys;

use std::time::{Duration, Instant};

use jiff::Timestamp;
use stepin::requests::{ApproveRequest, KeepHost};
use stepin::{Authority, Class, Code, EffectRef, Refusal, RequestInfo, escape};

use self::current::Details;
pub use self::current::{Current, ReviewStep};
use super::arming::Arming;
use super::calls::{DaemonCalls, DaemonReply, Opened};
use crate::cli::print::output::explain;
use crate::cli::screens::pager::Pager;

/// The times that are shown count in seconds.
const TICK: Duration = Duration::from_secs(1);
/// With the next tick, a person hears of a slow daemon within two seconds.
const SLOW: Duration = Duration::from_millis(700);

pub struct Review {
    pub queue: Vec<RequestInfo>,
    pub current: Option<Current>,
    pub arming: Arming,
    /// What came of the last thing done, or else what went wrong with it.
    pub notice: Option<Result<String, String>>,
    /// Why the queue may be out of date.
    pub away: Option<String>,
    calls: DaemonCalls,
    /// A decision is on its way to the daemon.
    deciding: bool,
    /// The last one decided, which a list that was read just before may still hold.
    decided: Option<EffectRef>,
    /// The last one whose decision was refused. When it leaves the queue, the refusal stays shown.
    refused: Option<EffectRef>,
    quitting: bool,
    /// The person has asked twice to leave, and so does not wait for a decision's answer.
    is_impatient: bool,
    /// The refusal of a decision that the person, who was leaving, has not seen.
    unseen: Option<Refusal>,
}

impl Review {
    pub fn new(calls: DaemonCalls, queue: Vec<RequestInfo>) -> Self {
        Self {
            queue,
            current: None,
            arming: Arming::default(),
            notice: None,
            away: None,
            calls,
            deciding: false,
            decided: None,
            refused: None,
            quitting: false,
            is_impatient: false,
            unseen: None,
        }
    }

    pub fn is_done(&self) -> bool {
        self.quitting && (!self.deciding || self.is_impatient)
    }

    /// Whether a decision is being made or sent, so that no key may do anything else.
    pub fn is_engaged(&self) -> bool {
        self.deciding
            || self.current.as_ref().is_some_and(|it| !matches!(it.step, ReviewStep::Reading))
    }

    /// Puts the request in hand down with nothing said, as when it goes out of sight.
    pub fn put_down(&mut self) {
        self.arming.reset();
        self.current.take_if(|_| !self.deciding);
    }

    /// What the person must still be told, once the screen is gone.
    pub fn last_word(&mut self) -> Option<Refusal> {
        let unanswered = || Refusal::new(Code::DaemonUnavailable, "the daemon has not answered");
        self.deciding.then(|| unanswered().after("the decision was sent")).or(self.unseen.take())
    }

    /// Whether the daemon has kept a call waiting for long enough to say so.
    pub fn is_kept_waiting(&self, now: Instant) -> bool {
        self.calls.unanswered_since().is_some_and(|since| now >= since + SLOW)
    }

    /// Where the request in hand stands in the queue, if it still waits.
    pub fn place(&self) -> Option<usize> {
        let reference = self.current.as_ref()?.request.reference;
        self.queue.iter().position(|request| request.reference == reference)
    }

    /// Drops what no longer waits, and takes up the next request if none is in hand.
    pub fn tidy(&mut self) {
        // Expiry writes no record, so nothing else would tell of it.
        let now = Timestamp::now();
        self.queue
            .retain(|request| request.expires_at > now && Some(request.reference) != self.decided);
        match (self.place(), &mut self.current) {
            (Some(place), Some(current)) => current.request = self.queue[place].clone(),
            // The rest of a reason must not turn into commands.
            (_, Some(Current { step: ReviewStep::Denying(_), .. })) => {}
            _ if self.deciding => {}
            (_, gone) => {
                if let Some(Current { request, .. }) = gone
                    && Some(request.reference) != self.refused
                {
                    let how = if request.expires_at > now { "no longer waits" } else { "expired" };
                    self.notice = Some(Err(format!("The request {} {how}.", named(request))));
                }
                self.take_up(0);
            }
        }
    }

    pub fn was_drawn(&mut self, at: Instant) {
        let Some(current) = &mut self.current else { return };
        if let Some(details) = &mut current.details {
            details.end_was_shown |= details.pager.shows_its_end();
        }
        let was_read = current.details.as_ref().is_some_and(|details| details.end_was_shown);
        let is_reading = matches!(current.step, ReviewStep::Reading | ReviewStep::Keeping(_));
        match current.pager() {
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
        let Some(Current { request, details: Some(details), step }) = &self.current else { return };
        match step {
            ReviewStep::Reading => self.calls.decide(
                ApproveRequest { reference: request.reference, hash: details.hash.to_string() },
                format!("Approved {}.", named(request)),
            ),
            ReviewStep::Keeping(holds) => self.calls.decide(
                KeepHost {
                    reference: request.reference,
                    hash: details.hash.to_string(),
                    holds: *holds,
                },
                format!("Kept {}. `stepin project` shows what is kept.", request.summary),
            ),
            ReviewStep::Granting(offer, _) => self.calls.grant((**offer).clone()),
            ReviewStep::Denying(_) => return,
        }
        self.deciding = true;
    }

    pub fn receive(&mut self, reply: DaemonReply) {
        match reply {
            DaemonReply::Pending(Ok(update)) => {
                update.apply(&mut self.queue);
                self.away = None;
            }
            DaemonReply::Pending(Err(refusal)) => self.away = Some(escape(&refusal.message)),
            DaemonReply::Opened(reference, Ok(opened)) => self.show(reference, *opened),
            DaemonReply::Authority(reference, Ok(authority)) => {
                self.show_offer(reference, *authority);
            }
            DaemonReply::Opened(_, Err(refusal)) | DaemonReply::Authority(_, Err(refusal)) => {
                self.notice = Some(Err(explain(&refusal)));
            }
            DaemonReply::Decided(answer) => self.end_decision(answer),
        }
    }

    fn show(&mut self, reference: EffectRef, Opened { text, hash, claim, grant }: Opened) {
        let Some(current) = self.reading(reference) else { return };
        let pager = Pager::new(text, current.request.class == Class::FileChange);
        current.details.get_or_insert(Details { pager, claim, grant, hash, end_was_shown: false });
    }

    fn show_offer(&mut self, reference: EffectRef, authority: Authority) {
        if let Some(Current { details: Some(details), step: ReviewStep::Reading, .. }) =
            self.reading(reference)
            && let Some(grant) = details.grant.clone()
        {
            let offer = grant.offer(authority);
            let pager = Pager::new(offer.text(), false);
            self.step_to(ReviewStep::Granting(Box::new(offer), pager));
        }
    }

    fn end_decision(&mut self, answer: Result<String, Refusal>) {
        self.deciding = false;
        self.step_to(ReviewStep::Reading);
        let reference = self.current.as_ref().map(|current| current.request.reference);
        self.refused = reference.filter(|_| answer.is_err());
        if answer.is_ok() {
            self.decided = reference;
            let place = self.place();
            if let Some(place) = place {
                self.queue.remove(place);
            }
            self.take_up(place.unwrap_or(0));
        }
        self.unseen = answer.clone().err().filter(|_| self.quitting);
        self.notice = Some(answer.map_err(|refusal| explain(&refusal)));
    }

    /// The request in hand, if it is this one and has not been decided.
    fn reading(&mut self, reference: EffectRef) -> Option<&mut Current> {
        self.current
            .as_mut()
            .filter(|current| current.request.reference == reference && !self.deciding)
    }

    fn step_to(&mut self, step: ReviewStep) {
        self.arming.reset();
        if let Some(current) = &mut self.current {
            current.step = step;
        }
    }

    /// Takes up the request at this place, or else the first.
    fn take_up(&mut self, place: usize) {
        let request = self.queue.get(place).or(self.queue.first()).cloned();
        self.arming.reset();
        self.current = request.map(|request| {
            self.calls.open(&request);
            Current { request, details: None, step: ReviewStep::Reading }
        });
    }
}

fn named(request: &RequestInfo) -> String {
    // An id that stepin or an agent's program has made up means nothing to a person.
    let is_made_up = request.class == Class::Network || request.id.as_str().len() > 20;
    let what = if is_made_up { &request.summary } else { request.id.as_str() };
    format!("{what} of {}", request.actor)
}
