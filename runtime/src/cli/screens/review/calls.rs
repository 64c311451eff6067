//! All talk with the daemon. It is on other threads, so that a slow answer holds up no key.

use std::cell::RefCell;
use std::io;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use ratatui::crossterm::event::Event;
use serde::de::IgnoredAny;
use stepin::offer::{Offer, RepeatGrant};
use stepin::server::{PersonCall, Reading};
use stepin::{Authority, Claim, Digest, EffectRef, Home, Page, Query, Refusal, RequestInfo, Shown};
use tokio::sync::mpsc::Sender;

use super::grantor;
use crate::cli::client::session::{AutoStart, Session};

/// A busy ledger has the list read no more often than this.
const PACE: Duration = Duration::from_millis(40);
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);

/// What the event loop is told.
pub enum ReviewEvent {
    /// With the time at which it was read, since it may be handled much later.
    Terminal(Instant, io::Result<Event>),
    Daemon(DaemonReply),
}

pub enum DaemonReply {
    Pending(Result<Vec<RequestInfo>, Refusal>),
    Opened(EffectRef, Result<Box<Opened>, Refusal>),
    Authority(EffectRef, Result<Box<Authority>, Refusal>),
    /// A decision's answer, in words.
    Decided(Result<String, Refusal>),
}

pub struct Opened {
    pub text: String,
    /// The hash of `text`, taken here, so that an approval names what was really shown.
    pub hash: Digest,
    pub claim: Claim,
    pub grant: Option<RepeatGrant>,
}

pub struct DaemonCalls {
    home: Home,
    tell: Sender<ReviewEvent>,
    /// When each call was made. Its thread holds that until it has an answer.
    made: RefCell<Vec<Weak<Instant>>>,
}

impl DaemonCalls {
    /// Begins to watch for requests.
    pub fn start(mut session: Session, tell: Sender<ReviewEvent>) -> Self {
        let calls =
            Self { home: session.home.clone(), tell: tell.clone(), made: RefCell::default() };
        thread::spawn(move || {
            let tell =
                |list| drop(tell.blocking_send(ReviewEvent::Daemon(DaemonReply::Pending(list))));
            loop {
                match await_change(&mut session, |list| tell(Ok(list))) {
                    Ok(()) => thread::sleep(PACE),
                    Err(refusal) => {
                        thread::sleep(RECONNECT_PAUSE);
                        tell(Err(refusal));
                    }
                }
            }
        });
        calls
    }

    pub fn open(&self, request: &RequestInfo) {
        let reference = request.reference;
        self.send(move |session| DaemonReply::Opened(reference, open(session, reference)));
    }

    pub fn read_authority(&self, reference: EffectRef) {
        self.send(move |session| {
            DaemonReply::Authority(reference, session.call(Reading::Authority))
        });
    }

    /// Makes a call once. `done` is what to say if it succeeds.
    pub fn decide(&self, call: PersonCall, done: String) {
        self.send(move |session| DaemonReply::Decided(session.call(call).map(|()| done)));
    }

    pub fn grant(&self, offer: Offer) {
        self.send(move |session| DaemonReply::Decided(grantor::accept(&offer, session)));
    }

    /// When the oldest call that has no answer yet was made.
    pub fn unanswered_since(&self) -> Option<Instant> {
        let mut made = self.made.borrow_mut();
        made.retain(|at| at.strong_count() > 0);
        made.iter().find_map(Weak::upgrade).map(|at| *at)
    }

    /// Each has a connection of its own, which no earlier restart can have broken.
    fn send(&self, call: impl FnOnce(&mut Session) -> DaemonReply + Send + 'static) {
        let mut session = Session::new(self.home.clone(), AutoStart::IfCrashed);
        let tell = self.tell.clone();
        let made = Arc::new(Instant::now());
        self.made.borrow_mut().push(Arc::downgrade(&made));
        thread::spawn(move || {
            let reply = call(&mut session);
            drop(made);
            drop(tell.blocking_send(ReviewEvent::Daemon(reply)));
        });
    }
}

/// Gives the pending requests, and waits for a record that is newer than that list.
fn await_change(session: &mut Session, tell: impl Fn(Vec<RequestInfo>)) -> Result<(), Refusal> {
    let one = Query::newest().limit(1);
    let head: Page<IgnoredAny> =
        session.call(Reading::Records { query: one.clone(), wait: false })?;
    tell(session.call(Reading::Pending)?);
    session
        .call::<IgnoredAny>(Reading::Records { query: one.after(head.as_of), wait: true })
        .map(drop)
}

fn open(session: &mut Session, reference: EffectRef) -> Result<Box<Opened>, Refusal> {
    let shown: Shown = session.persist(|| Reading::Show(reference))?;
    let text = shown.text()?;
    let grant = RepeatGrant::of(&shown, &session.home)?;
    Ok(Box::new(Opened { hash: Digest::of(text.as_bytes()), text, claim: shown.claim, grant }))
}
