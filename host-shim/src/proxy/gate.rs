//! Which places have been opened, and the connections that wait for one that has not.

use std::collections::{BTreeMap, HashMap};

use http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use super::refusal::ProxyRefusal;
use crate::protocol::{Destination, Pass};

/// Fewer than an agent may have pending, so that connections leave room for its other requests.
const MAX_WANTED: usize = 64;
const MAX_OPEN: usize = 4096;

#[derive(Default)]
pub(crate) struct Gate {
    places: Mutex<Places>,
    wanted_more: Notify,
}

#[derive(Default)]
struct Places {
    open: HashMap<Destination, Opening>,
    wanted: BTreeMap<Destination, watch::Sender<Option<Verdict>>>,
}

#[derive(Clone)]
pub(super) struct Opening {
    pub pass: Pass,
    /// Fires when the pass is taken back.
    pub closed: CancellationToken,
}

type Verdict = Result<Opening, ProxyRefusal>;

impl Gate {
    /// The places that connections wait to reach.
    pub fn wanted(&self) -> Vec<Destination> {
        self.places.lock().wanted.keys().cloned().collect()
    }

    /// Ready once there are more of those.
    pub async fn wants_more(&self) {
        self.wanted_more.notified().await;
    }

    pub fn is_open(&self, destination: &Destination) -> bool {
        self.places.lock().open.contains_key(destination)
    }

    pub fn open(&self, destination: Destination, pass: Pass) {
        let Places { open, wanted } = &mut *self.places.lock();
        let waiting = wanted.remove(&destination);
        let opening =
            open.entry(destination).or_insert(Opening { pass, closed: CancellationToken::new() });
        if let Some(waiting) = waiting {
            waiting.send_replace(Some(Ok(opening.clone())));
        }
    }

    pub fn turn_away(&self, destination: &Destination, why: String) {
        if let Some(waiting) = self.places.lock().wanted.remove(destination) {
            waiting.send_replace(Some(Err(ProxyRefusal(StatusCode::FORBIDDEN, why))));
        }
    }

    /// Takes back what was opened since the launch, and closes its connections.
    pub fn on_freeze(&self) {
        let mut places = self.places.lock();
        let taken = places.open.extract_if(|_, opening| !opening.pass.outlasts_a_freeze);
        taken.for_each(|(_, opening)| opening.closed.cancel());
    }

    /// Waits until `destination` is opened, or its connections are turned away.
    pub(super) async fn pass(&self, destination: &Destination) -> Verdict {
        let mut verdict = {
            let Places { open, wanted } = &mut *self.places.lock();
            if let Some(opening) = open.get(destination) {
                return Ok(opening.clone());
            } else if !wanted.contains_key(destination) {
                if wanted.len() >= MAX_WANTED {
                    let why = format!(
                        "too-many-pending: {MAX_WANTED} new hosts await a decision already"
                    );
                    return Err(ProxyRefusal(StatusCode::TOO_MANY_REQUESTS, why));
                } else if open.len() >= MAX_OPEN {
                    let why =
                        format!("this run has reached {MAX_OPEN} hosts, and can reach no more");
                    return Err(ProxyRefusal::overloaded(why));
                }
                self.wanted_more.notify_one();
            }
            wanted.entry(destination.clone()).or_default().subscribe()
        };
        let verdict = verdict.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        verdict.expect("a place is wanted until it has a verdict")
    }
}
