//! Retention: deleting payloads, but none that something live still needs.

use std::collections::HashSet;

use crate::model::records::{Body, PayloadsForgotten};
use crate::model::state::Effect;
use crate::model::{Code, Command, Decision, Digest, Facts, PeerId, Refusal, State};

/// Keeps a record's line short.
const HASHES_PER_RECORD: usize = 256;

/// Records that payloads are about to be deleted.
#[derive(Debug)]
pub struct Forget {
    /// The connection of the person who asks.
    pub peer: PeerId,
    /// The hashes of the payloads to delete.
    pub hashes: Vec<Digest>,
    /// What to do about one that is still needed.
    pub if_needed: IfNeeded,
    /// The payloads of the unresolved effects, most of which the state does not hold.
    pub unresolved: HashSet<Digest>,
}

/// What becomes of a payload that something live needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfNeeded {
    /// Nothing is deleted.
    Refuse,
    /// It is kept, and the others go.
    Skip,
    /// It is gone already, so that is recorded all the same.
    Record,
}

impl Command for Forget {
    /// Those that may now be deleted.
    type Answer = Vec<Digest>;

    fn decide(
        mut self,
        state: &State,
        facts: &dyn Facts,
    ) -> Result<Decision<Vec<Digest>>, Refusal> {
        let initiator = facts.person(self.peer)?;
        let mut needed = self.unresolved;
        needed.extend(live_payloads(state, facts));
        match (self.if_needed, self.hashes.iter().find(|hash| needed.contains(hash))) {
            (IfNeeded::Refuse, Some(hash)) => {
                let message = format!(
                    "a listed worker, a live grant or an open effect needs the payload {hash}"
                );
                return Err(Refusal::new(Code::PayloadInUse, message));
            }
            (IfNeeded::Skip, _) => self.hashes.retain(|hash| !needed.contains(hash)),
            _ => {}
        }
        let record = |hashes: &[Digest]| {
            Body::PayloadsForgotten(PayloadsForgotten {
                payload_hashes: hashes.into(),
                initiator: initiator.clone(),
            })
        };
        Decision::new(self.hashes.chunks(HASHES_PER_RECORD).map(record), self.hashes.clone())
    }
}

fn live_payloads(state: &State, facts: &dyn Facts) -> Vec<Digest> {
    let commands = state.workers.all_listed().map(|worker| worker.launch.command_hash);
    let grants = state.authority.grants.values().filter(|grant| grant.is_live(facts.now()));
    let effects = state.effects.waiting().chain(state.effects.open()).flat_map(Effect::payloads);
    commands.chain(grants.map(|grant| grant.terms.scope_hash)).chain(effects).collect()
}
