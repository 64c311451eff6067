//! All talk with the daemon. It is in other tasks, so that a slow answer holds up no key.

use std::cell::RefCell;
use std::sync::{Arc, Weak};
use std::time::Instant;

use stepin::offer::{Offer, RepeatGrant};
use stepin::requests::{FollowPending, GetAuthority, ShowEffect};
use stepin::{
    Authority, Calls, Claim, Code, Digest, EffectRef, Home, Person, Refusal, Request, RequestInfo,
    Shown, Update,
};
use tokio::sync::mpsc::Sender;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::cli::client::async_session::AsyncSession;
use crate::cli::client::connecting::{RECONNECT_PAUSE, is_away};

pub enum DaemonReply {
    Pending(Result<Update<RequestInfo>, Refusal>),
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
    session: AsyncSession,
    tell: Sender<DaemonReply>,
    /// When each call was made. Its task holds that until it has an answer.
    made: RefCell<Vec<Weak<Instant>>>,
}

impl DaemonCalls {
    pub fn new(session: AsyncSession, tell: Sender<DaemonReply>) -> Self {
        Self { session, tell, made: RefCell::default() }
    }

    /// Tells each change to the pending requests from now on.
    pub fn follow_requests(&self) {
        let tell = self.tell.clone();
        tokio::spawn(self.session.clone().follow(FollowPending {}, move |update| {
            let tell = tell.clone();
            async move { drop(tell.send(DaemonReply::Pending(update)).await) }
        }));
    }

    pub fn open(&self, request: &RequestInfo) {
        let (reference, session) = (request.reference, self.session.clone());
        self.spawn(async move { DaemonReply::Opened(reference, open(session, reference).await) });
    }

    pub fn read_authority(&self, reference: EffectRef) {
        let session = self.session.clone();
        self.spawn(async move {
            DaemonReply::Authority(reference, session.call(GetAuthority {}).await.map(Box::new))
        });
    }

    /// Makes a request once. `done` is what to say if it succeeds.
    pub fn decide(&self, request: impl Request<Caller = Person, Reply = ()>, done: String) {
        let session = self.session.clone();
        self.spawn(async move { DaemonReply::Decided(session.call(request).await.map(|()| done)) });
    }

    pub fn grant(&self, offer: Offer) {
        let session = self.session.clone();
        let mode = if offer.raises_the_mode() { ", and the mode is policy" } else { "" };
        let done = format!("Granted{mode}. `stepin revoke` takes it back.");
        self.spawn(async move { DaemonReply::Decided(offer.accept(&session).await.map(|_| done)) });
    }

    /// When the oldest call that has no answer yet was made.
    pub fn unanswered_since(&self) -> Option<Instant> {
        let mut made = self.made.borrow_mut();
        made.retain(|at| at.strong_count() > 0);
        made.iter().find_map(Weak::upgrade).map(|at| *at)
    }

    fn spawn(&self, call: impl Future<Output = DaemonReply> + Send + 'static) {
        let (tell, made) = (self.tell.clone(), Arc::new(Instant::now()));
        self.made.borrow_mut().push(Arc::downgrade(&made));
        tokio::spawn(async move {
            let reply = call.await;
            drop(made);
            drop(tell.send(reply).await);
        });
    }
}

async fn open(session: AsyncSession, reference: EffectRef) -> Result<Box<Opened>, Refusal> {
    let shown = loop {
        match session.call(ShowEffect { reference }).await {
            Err(refusal) if is_away(&refusal) => sleep(RECONNECT_PAUSE).await,
            shown => break shown?,
        }
    };
    let rendered = spawn_blocking(move || render(shown, &session.home)).await;
    rendered.map_err(|_| Refusal::new(Code::PayloadInvalid, "its text could not be made"))?
}

/// It blocks, for a long text and for the paths that a grant would cover.
fn render(shown: Shown, home: &Home) -> Result<Box<Opened>, Refusal> {
    let (text, grant) = (shown.text()?, RepeatGrant::of(&shown, home)?);
    Ok(Box::new(Opened { hash: Digest::of(text.as_bytes()), text, claim: shown.claim, grant }))
}
