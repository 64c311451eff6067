//! Making and listing grants.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::granting::Granting;
use crate::ledger::Ledger;
use crate::model::approval::Class;
use crate::model::commands::{MakeGrants, Terms};
use crate::model::scope::{Owner, Protected, Scope};
use crate::model::state::Grant;
use crate::model::{Code, Name, Refusal, Unknown};
use crate::participants::{Coordinator, PersonConnection, SharedLedger, WorkerList};
use crate::views::MAX_WORDS;

/// A grant, with its scopes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrantInfo {
    /// Its terms, and what has been made of it.
    #[serde(flatten)]
    pub grant: Grant,
    /// Its scopes, as they were written. Escape them for a terminal.
    pub scopes: Vec<String>,
}

/// Makes and lists grants.
pub struct Grants {
    pub(crate) coordinator: Arc<Coordinator>,
    pub(crate) workers: WorkerList,
    pub(crate) ledger: SharedLedger,
}

impl Grants {
    /// Makes a grant for each class in `granting`.
    pub async fn make(
        &self,
        person: &PersonConnection,
        granting: Granting,
    ) -> Result<Vec<GrantInfo>, Refusal> {
        if granting.scopes().map(|text| text.len()).sum::<usize>() > MAX_WORDS {
            return Err(Refusal::new(
                Code::InputTooLarge,
                format!("a grant's scopes are at most {} KiB", MAX_WORDS >> 10),
            ));
        }
        let Granting { actors, scopes, exact, budget, duration, shadow, asker_of } = granting;
        let terms = Terms {
            actors: actors.iter().map(|actor| Name::new(actor)).collect::<Result<_, _>>()?,
            budget,
            duration,
            shadow,
        };
        let peer = person.peer().await?;
        let written = self.ledger.read(move |ledger| parse_scopes(scopes, ledger)).await?;
        let mut by_class = BTreeMap::<Class, Vec<Scope>>::new();
        for (class, scope) in written.into_iter().chain(exact) {
            by_class.entry(class).or_default().push(scope);
        }
        let (payloads, mut scopes) = (self.ledger.hold_payloads().await, Vec::new());
        for (class, of_class) in by_class {
            let stored = serde_json::to_vec(&of_class).expect("scopes serialise");
            scopes.push((class, payloads.put(stored).await?));
        }
        let embedded = terms.actors.iter().filter(|name| self.workers.is_embedded(name));
        let embedded = embedded.cloned().collect();
        let make = MakeGrants { peer: peer.id, terms, scopes, embedded, asker_of };
        let describe = async |made: Vec<_>| {
            let described = self.describe(made.into_iter().map(Grant::new).collect()).await;
            described.map_err(|refusal| Unknown::after("the grant is made", refusal))
        };
        self.coordinator.commit_then(&peer, make, describe).await
    }

    /// Every grant, also those that are spent and not yet cleared away.
    pub async fn all(&self) -> Result<Vec<GrantInfo>, Refusal> {
        self.coordinator.catch_up().await;
        self.describe(self.ledger.state(|it| it.authority.grants.values().cloned().collect())).await
    }

    async fn describe(&self, grants: Vec<Grant>) -> Result<Vec<GrantInfo>, Refusal> {
        self.ledger
            .read(|ledger| Ok(grants.into_iter().map(|it| describe(it, ledger)).collect()))
            .await
    }
}

/// Checks scopes as a person wrote them. It blocks.
fn parse_scopes(
    written: Vec<(Class, String)>,
    ledger: &Ledger,
) -> Result<Vec<(Class, Scope)>, Refusal> {
    let invalid = |what: String| Refusal::new(Code::GrantInvalid, what);
    let mut protected = Protected::default();
    let own = ledger.private_paths().into_iter().flat_map(std::fs::canonicalize);
    own.for_each(|path| protected.add(Owner::Stepin, path));
    let mut scopes = Vec::new();
    for (class, mut text) in written {
        if class == Class::FileChange {
            // Resolved now, so that swapping the directory for a link cannot move the grant.
            let real = std::fs::canonicalize(&text)
                .map_err(|error| invalid(format!("the directory {text}: {error}")))?;
            if !real.is_dir() {
                return Err(invalid(format!("{text} is not a directory")));
            }
            if let Some(owner) = protected.owner_of(&real) {
                return Err(invalid(format!(
                    "{text} is protected, since {owner} acts on what it holds; \
                     a person decides each change there"
                )));
            }
            text = real
                .into_os_string()
                .into_string()
                .map_err(|_| invalid("a scope must be UTF-8".into()))?;
        }
        scopes
            .push((class, Scope::parse(class, &text).map_err(|error| invalid(error.to_string()))?));
    }
    Ok(scopes)
}

fn describe(grant: Grant, ledger: &Ledger) -> GrantInfo {
    let stored = ledger.payloads().get(grant.terms.scope_hash).unwrap_or_default();
    let scopes: Vec<Scope> = serde_json::from_slice(&stored).unwrap_or_default();
    GrantInfo { grant, scopes: scopes.iter().map(Scope::to_string).collect() }
}
