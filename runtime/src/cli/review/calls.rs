//! All talk with the daemon. It is on other threads, so that a slow answer holds up no key.

use std::thread;
use std::time::Duration;

use serde::de::IgnoredAny;
use stepin::records::Mode;
use stepin::server::{PersonCall, Reading};
use stepin::{
    Authority, Claim, Digest, GrantInfo, Home, Page, Query, Ref, Refusal, RequestInfo, Shown,
};
use tokio::sync::mpsc::Sender;

use super::Message;
use super::offer::{self, Offer};
use crate::cli::session::{Session, Start};

/// A busy ledger has the list read no more often than this.
const PACE: Duration = Duration::from_millis(40);
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);

pub enum Reply {
    Pending(Result<Vec<RequestInfo>, Refusal>),
    Opened(Ref, Result<Opened, Refusal>),
    Authority(Ref, Result<Box<Authority>, Refusal>),
    /// A decision's answer, in words.
    Decided(Result<String, Refusal>),
}

pub struct Opened {
    pub text: String,
    /// Of that text, as this program has it.
    pub hash: Digest,
    pub claim: Claim,
    pub scopes: Option<Vec<String>>,
}

pub struct Calls {
    home: Home,
    tell: Sender<Message>,
}

impl Calls {
    /// Begins to watch for requests.
    pub fn start(mut session: Session, tell: Sender<Message>) -> Self {
        let calls = Self { home: session.home.clone(), tell: tell.clone() };
        thread::spawn(move || {
            let tell = |list| drop(tell.blocking_send(Message::Daemon(Reply::Pending(list))));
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

    pub fn open(&self, reference: Ref) {
        self.send(move |session| Reply::Opened(reference, open(session, reference)));
    }

    pub fn read_authority(&self, reference: Ref) {
        self.send(move |session| Reply::Authority(reference, session.call(Reading::Authority)));
    }

    /// Makes a call once. `done` is what to say if it succeeds.
    pub fn decide(&self, call: PersonCall, done: String) {
        self.send(move |session| Reply::Decided(session.call(call).map(|()| done)));
    }

    pub fn grant(&self, offer: Offer) {
        self.send(move |session| Reply::Decided(grant(session, &offer)));
    }

    /// Each has a connection of its own, which no earlier restart can have broken.
    fn send(&self, call: impl FnOnce(&mut Session) -> Reply + Send + 'static) {
        let mut session = Session::new(self.home.clone(), Start::IfCrashed);
        let tell = self.tell.clone();
        thread::spawn(move || drop(tell.blocking_send(Message::Daemon(call(&mut session)))));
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

fn open(session: &mut Session, reference: Ref) -> Result<Opened, Refusal> {
    let shown: Shown = session.persist(|| Reading::Show(reference))?;
    let text = shown.text()?;
    let guarded =
        Vec::from_iter(std::env::home_dir().into_iter().chain([session.home.path().into()]));
    let scopes = offer::scopes(&shown.payload()?, &guarded);
    Ok(Opened { hash: Digest::of(text.as_bytes()), text, claim: shown.claim, scopes })
}

fn grant(session: &mut Session, offer: &Offer) -> Result<String, Refusal> {
    let made: Vec<GrantInfo> = session.call(PersonCall::Grant(offer.granting()))?;
    let names: Vec<_> = made.into_iter().map(|info| info.grant.terms.grant_ref).collect();
    if !offer.raises_the_mode() {
        return Ok("Granted. `stepin revoke` takes it back.".into());
    }
    let raise = PersonCall::SetMode { mode: Mode::Policy, epoch: offer.authority.epoch };
    if let Err(refusal) = session.call::<()>(raise) {
        // Left alone, it would come into force with some later change of the mode.
        let _ = session.call::<IgnoredAny>(PersonCall::Revoke(names));
        return Err(refusal);
    }
    Ok("Granted, and the mode is policy. `stepin revoke` takes it back.".into())
}
