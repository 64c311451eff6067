//! The way back to the one runtime that is attached.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use tokio::sync::{Semaphore, mpsc};

use super::pacer::Pacer;
use crate::protocol::{Event, Refused, Reply, UNRECORDED};

/// Chunks of a command's output that may be on their way before the runtime asks for more.
const WINDOW: usize = 4;

pub(super) struct RuntimeLink {
    /// The number of its connection.
    pub connection: u64,
    pub resizes: LedgerOrder,
    /// Of freezes and thaws together.
    pub freezes: LedgerOrder,
    pub pacer: Pacer,
    /// One queue for replies and news, so that the runtime hears them in the order that they
    /// happened. Each request gets a bounded number of replies, so the runtime bounds it.
    events: mpsc::UnboundedSender<Event>,
    /// By request, how much more output each command may send.
    windows: HashMap<u64, Weak<Semaphore>>,
}

impl RuntimeLink {
    pub fn new(connection: u64, events: mpsc::UnboundedSender<Event>) -> Self {
        let (resizes, freezes, pacer, windows) = Default::default();
        Self { connection, resizes, freezes, pacer, events, windows }
    }

    pub fn tell(&self, event: Event) {
        let _ = self.events.send(event);
    }

    pub fn replier(&self, request: u64) -> Replier {
        Replier { request, events: self.events.downgrade() }
    }

    /// The permits for the output of this request's command. They are closed with the link.
    pub fn open_window(&mut self, request: u64) -> Arc<Semaphore> {
        let window = Arc::new(Semaphore::new(WINDOW));
        self.windows.retain(|_, window| window.strong_count() > 0);
        self.windows.insert(request, Arc::downgrade(&window));
        window
    }

    pub fn allow_more(&self, request: u64) {
        if let Some(window) = self.windows.get(&request).and_then(Weak::upgrade) {
            window.add_permits(1);
        }
    }
}

impl Drop for RuntimeLink {
    fn drop(&mut self) {
        self.windows.values().filter_map(Weak::upgrade).for_each(|window| window.close());
    }
}

/// Answers one request, now or later, without keeping its link alive.
pub(super) struct Replier {
    request: u64,
    events: mpsc::WeakUnboundedSender<Event>,
}

impl Replier {
    pub fn send(&self, reply: Reply) {
        if let Some(events) = self.events.upgrade() {
            let _ = events.send(Event::Reply(self.request, reply));
        }
    }
}

/// Keeps acts of one sort from being performed against their order in the ledger.
#[derive(Default)]
pub(super) struct LedgerOrder {
    latest: u64,
}

impl LedgerOrder {
    /// Refuses the act at `seq` if a later one has been performed.
    pub fn check(&self, seq: u64) -> Result<(), Refused> {
        if seq < self.latest && seq != UNRECORDED { Err(Refused::Superseded) } else { Ok(()) }
    }

    /// [`Self::check`], for an act that is then performed.
    pub fn admit(&mut self, seq: u64) -> Result<(), Refused> {
        self.check(seq)?;
        self.latest = seq.max(self.latest);
        Ok(())
    }
}
