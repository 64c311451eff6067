//! Grants: bounded authority that a person hands over, and takes back.

use std::time::Duration;

use jiff::Timestamp;

use crate::model::class::Class;
use crate::model::records::{Body, Granted, Revoked};
use crate::model::state::{Effect, unknown_worker};
use crate::model::{
    Code, Command, Decision, Digest, EffectRef, Facts, GrantRef, Key, Name, PeerId, Refusal, State,
};

/// The most grants at once, and the most actors in one.
pub const MAX_GRANTS: usize = 256;

/// What a person grants, besides classes and scopes.
#[derive(Clone, Debug)]
pub struct Terms {
    /// The agents that the grants are for.
    pub actors: Vec<Name>,
    /// How many effects each grant allows.
    pub budget: u64,
    /// How long each grant lasts. With none, it lasts as long as its agents.
    pub duration: Option<Duration>,
    /// Whether it only notes what it would have allowed.
    pub shadow: bool,
}

/// Makes a grant for each class.
#[derive(Debug)]
pub struct MakeGrants {
    /// The connection of the person who asks.
    pub peer: PeerId,
    /// What they all share.
    pub terms: Terms,
    /// Each class, with the payload that holds its scopes, and the one actor that those are for if
    /// they are not for all.
    pub scopes: Vec<(Class, Digest, Option<Name>)>,
    /// Those of the actors that are an embedder's own agents, and need no worker.
    pub embedded: Vec<Name>,
    /// A request whose agent the person means, and no later one of its name.
    pub asker_of: Option<EffectRef>,
}

impl Command for MakeGrants {
    type Answer = Vec<Granted>;

    fn recall(&self) -> Vec<Key> {
        self.asker_of.map(|request| Key::Ref(request.into())).into_iter().collect()
    }

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<Vec<Granted>>, Refusal> {
        let initiator = facts.person(self.peer)?;
        let now = facts.now();
        let Terms { actors, budget, duration, shadow } = self.terms;
        let invalid = |what: String| Err(Refusal::new(Code::GrantInvalid, what));
        // A shadow stays until it is revoked, since its summary is what it is for.
        let spent = state
            .authority
            .grants
            .values()
            .filter(|grant| !grant.is_live(now) && !grant.terms.shadow);
        let mut records: Vec<_> = spent
            .map(|grant| {
                Body::Revoked(Revoked { grant_ref: grant.terms.grant_ref.clone(), initiator: None })
            })
            .collect();
        let Ok(expires_at) = duration.map_or(Ok(Timestamp::MAX), |it| now.checked_add(it)) else {
            return invalid("that is longer than any clock runs".into());
        };
        // The others are bounded by the number of workers.
        let timed = state.authority.grants.values().filter(|it| !it.terms.is_for_life()).count();
        if let Some(frozen) = actors.iter().find(|actor| state.authority.is_frozen(actor)) {
            return Err(Refusal::new(Code::WorkerFrozen, format!("{frozen} is frozen")));
        } else if budget == 0
            || duration == Some(Duration::ZERO)
            || self.scopes.is_empty()
            || !(1..=MAX_GRANTS).contains(&actors.len())
        {
            return invalid(format!(
                "a grant needs a scope, a budget, a duration, and 1 to {MAX_GRANTS} actors"
            ));
        } else if duration.is_some()
            && timed.saturating_sub(records.len()) + self.scopes.len() > MAX_GRANTS
        {
            return invalid(format!("there can be at most {MAX_GRANTS} grants at once"));
        }
        if let Some(reference) = self.asker_of {
            let asked = Effect::of(facts.recalled(&Key::Ref(reference.into())))
                .ok_or(Code::ReferenceUnknown)?;
            if !state.workers.agent(&asked.request.of.actor).is(asked.request.target.as_ref()) {
                return Err(Code::RequestWithdrawn.into());
            }
        }
        let mut workers = actors.iter().filter(|actor| !self.embedded.contains(actor));
        if let Some(nobody) = workers.find(|name| state.workers.holder(name).is_none()) {
            return Err(unknown_worker(nobody));
        }
        let grant = |(class, scope_hash, only): (_, _, Option<Name>)| {
            let grant_ref = GrantRef::mint(facts.entropy());
            let actors = only.map_or_else(|| actors.clone(), |actor| vec![actor]);
            let initiator = initiator.clone();
            let boot = Some(facts.clock().boot.clone());
            Granted {
                grant_ref,
                actors,
                class,
                scope_hash,
                budget,
                expires_at,
                boot,
                shadow,
                initiator,
            }
        };
        let made: Vec<_> = self.scopes.into_iter().map(grant).collect();
        records.extend(made.iter().cloned().map(Body::Granted));
        Decision::new(records, made)
    }
}

/// Takes grants back.
#[derive(Debug)]
pub struct Revoke {
    /// The connection of the person who asks.
    pub peer: PeerId,
    /// Each a grant's reference, or an actor for all grants that name it. Without any, all.
    pub which: Vec<Name>,
}

impl Command for Revoke {
    type Answer = Vec<GrantRef>;

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<Vec<GrantRef>>, Refusal> {
        let initiator = facts.person(self.peer)?;
        let grants = state.authority.grants.values().map(|grant| &grant.terms);
        let means = |word: &Name, grant: &Granted| {
            *word == grant.grant_ref.as_str() || grant.actors.contains(word)
        };
        if let Some(word) =
            self.which.iter().find(|word| !grants.clone().any(|grant| means(word, grant)))
        {
            return Err(Refusal::new(
                Code::ReferenceUnknown,
                format!("{word} is no grant, and no actor that has one"),
            ));
        }
        let chosen = grants.filter(|grant| {
            self.which.is_empty() || self.which.iter().any(|word| means(word, grant))
        });
        let chosen: Vec<_> = chosen.map(|grant| grant.grant_ref.clone()).collect();
        let record = |grant_ref: &GrantRef| {
            Body::Revoked(Revoked {
                grant_ref: grant_ref.clone(),
                initiator: Some(initiator.clone()),
            })
        };
        Decision::new(chosen.iter().map(record), chosen.clone())
    }
}
