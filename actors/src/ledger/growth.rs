//! Tells those who wait that the ledger has grown.
//!
//! Most wait for news of one actor, and there can be thousands. So that an append does not wake
//! them all, each actor is hashed to one of many channels.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use tokio::sync::watch;

use crate::model::Name;
use crate::model::records::Body;

const CHANNELS: usize = 512;

pub(super) struct Growth {
    head: watch::Sender<u64>,
    pub authority: watch::Sender<u64>,
    by_actor: Vec<watch::Sender<u64>>,
    hasher: RandomState,
}

impl Growth {
    pub fn new() -> Self {
        let by_actor = (0..CHANNELS).map(|_| watch::Sender::new(0)).collect();
        let [head, authority] = [0; 2].map(watch::Sender::new);
        Self { head, authority, by_actor, hasher: RandomState::default() }
    }

    pub fn head(&self) -> u64 {
        *self.head.borrow()
    }

    pub fn watch(&self, actor: Option<&Name>) -> watch::Receiver<u64> {
        actor.map_or(&self.head, |actor| self.channel(actor)).subscribe()
    }

    /// Announces `records`, the last of which is `head`.
    pub fn announce(&self, head: u64, records: &[Arc<Body>]) {
        if records.iter().any(|record| record.changes_authority()) {
            return self.announce_to_all(head);
        }
        advance(&self.head, head);
        for actor in records.iter().filter_map(|record| record.subject().worker) {
            advance(self.channel(actor), head);
        }
    }

    pub fn announce_to_all(&self, head: u64) {
        for channel in [&self.head, &self.authority].into_iter().chain(&self.by_actor) {
            advance(channel, head);
        }
    }

    fn channel(&self, actor: &Name) -> &watch::Sender<u64> {
        &self.by_actor[self.hasher.hash_one(actor) as usize % CHANNELS]
    }
}

/// Most channels have nobody to wake, and then this costs only the store.
fn advance(channel: &watch::Sender<u64>, head: u64) {
    channel.send_if_modified(|latest| {
        *latest = head;
        !channel.is_closed()
    });
}
