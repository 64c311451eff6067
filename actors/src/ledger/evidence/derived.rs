//! What records claim about a payload, and that can be worked out from it again.

use std::collections::HashMap;
use std::path::Path;

use super::Flaw;
use crate::ledger::Payloads;
use crate::model::approval::{Class, Payload, TEXT_VERSION};
use crate::model::records::{Body, Decider, EffectAttempt, EffectRecord};
use crate::model::scope::{Rules, Scope, covers};
use crate::model::{Digest, Recipe, State};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Derived {
    /// It has this class, and this version of the renderer gives it a text with this hash.
    Text(Class, u32, Digest),
    /// The scopes in this other payload reach it, by these rules.
    Within(Digest, Rules),
    /// The terms in this other payload allow it.
    InTerms(Digest),
}

impl Derived {
    /// The payload that `body` makes a claim about, and the claim.
    pub fn claimed_by(body: &Body, state: &State) -> Option<(Digest, Self)> {
        use EffectRecord as E;
        match body.of_effect()? {
            E::Request(request) => Some((
                request.payload_hash,
                Self::Text(request.class, request.text_version, request.display_hash),
            )),
            E::Attempt(EffectAttempt {
                payload_hash,
                decided_by: Decider::Grant { grant_ref },
                ..
            }) => {
                // Where a path led depended on the links of that disk at that time.
                let grant = state
                    .authority
                    .grants
                    .get(grant_ref)
                    .filter(|grant| grant.terms.class != Class::FileChange)?;
                let rules = if state.format() == 1 { Rules::Format1 } else { Rules::Current };
                Some((*payload_hash, Self::Within(grant.terms.scope_hash, rules)))
            }
            E::Attempt(EffectAttempt { payload_hash, decided_by: Decider::Terms, of, .. }) => {
                // With no worker there are no terms, and its own payload has none.
                let launch = state.workers.holder(&of.actor).map(|it| it.launch.command_hash);
                Some((*payload_hash, Self::InTerms(launch.unwrap_or(*payload_hash))))
            }
            E::Attempt(_) | E::Vote(_) | E::Decision(_) | E::Lapse(_) => None,
            E::Receipt(_) | E::Overdue(_) | E::Observation(_) | E::Reconciliation(_) => None,
        }
    }

    /// Checks each claim, given with its first record, against the payload's `bytes`.
    pub fn check(claims: &HashMap<Self, u64>, bytes: &[u8], store: &Payloads) -> Result<(), Flaw> {
        let payload = Payload::parse(bytes).ok().filter(|payload| payload.canonical() == bytes);
        let flaws = claims.iter().filter_map(|(claim, seq)| {
            let what = match (*claim, &payload) {
                (_, None) => "its payload is not canonical JSON".to_owned(),
                (Self::Text(_, version, _), _) if !(1..=TEXT_VERSION).contains(&version) => {
                    format!("this version does not know approval text {version}")
                }
                (Self::Text(class, version, hash), Some(payload)) => {
                    let payload = payload.clone().at_version(version);
                    ((payload.class(), payload.display_hash()) != (class, hash)).then(|| {
                        "its class and display hash do not derive from its payload".to_owned()
                    })?
                }
                (Self::InTerms(launch), Some(_)) => {
                    let recipe = serde_json::from_slice::<Recipe>(&store.get(launch).ok()?).ok();
                    let both =
                        recipe.and_then(|it| it.terms).zip(serde_json::from_slice(bytes).ok());
                    (!both.is_some_and(|(terms, destination)| terms.allow(&destination)))
                        .then(|| "its launch's terms do not allow its host".to_owned())?
                }
                (Self::Within(scopes, rules), Some(payload)) => {
                    let scopes: Vec<Scope> =
                        serde_json::from_slice(&store.get(scopes).ok()?).unwrap_or_default();
                    // The later version differs only on payloads that no scope reached before.
                    let subject = payload.clone().at_version(TEXT_VERSION).subject();
                    // Of a `cd`, only what is written can be checked again.
                    (!covers(&scopes, &subject, rules, |path: &Path| Some(path.to_owned())))
                        .then(|| "its grant's scopes do not reach its payload".to_owned())?
                }
            };
            Some(Flaw::new(what).at(*seq))
        });
        flaws.min_by_key(|flaw| flaw.record).map_or(Ok(()), Err)
    }
}
