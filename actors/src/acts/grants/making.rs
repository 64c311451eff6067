//! Making and listing grants.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::granting::Granting;
use crate::ledger::Ledger;
use crate::model::approval::Class;
use crate::model::commands::{MakeGrants, SetMode, Terms};
use crate::model::records::Mode;
use crate::model::scope::{Owner, Preset, Protected, Scope};
use crate::model::state::Grant;
use crate::model::{Code, Name, Refusal, Unknown};
use crate::participants::peers::Peer;
use crate::participants::{Coordinator, PersonConnection, SharedLedger, WorkerList};
use crate::views::MAX_WORDS;

/// A scope with its class, and the one actor that it is for if it is not for all.
type Aimed<T> = (Option<Name>, Class, T);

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
        self.make_as(&person.peer().await?, granting).await
    }

    /// Makes a new worker's grants. If the person asked for them, and not only the settings, the
    /// mode is raised so that they count.
    pub(in crate::acts) async fn make_at_launch(
        &self,
        peer: &Peer,
        granting: Granting,
        is_asked: bool,
    ) -> Result<(), Refusal> {
        self.make_as(peer, granting).await?;
        let (mode, epoch) = self.ledger.state(|it| (it.authority.mode, it.authority.epoch));
        if is_asked && mode == Mode::HumanGated {
            let raise = SetMode { peer: peer.id, mode: Mode::Policy, epoch };
            let raised = self.coordinator.commit_as(peer, raise).await;
            // Another launch may have raised it meanwhile.
            if self.ledger.state(|state| state.authority.mode) == Mode::HumanGated {
                return raised;
            }
        }
        Ok(())
    }

    async fn make_as(&self, peer: &Peer, granting: Granting) -> Result<Vec<GrantInfo>, Refusal> {
        if granting.scopes().map(|text| text.len()).sum::<usize>() > MAX_WORDS {
            return Err(Refusal::new(
                Code::InputTooLarge,
                format!("a grant's scopes are at most {} KiB", MAX_WORDS >> 10),
            ));
        }
        let Granting { actors, scopes, exact, presets, budget, duration, shadow, asker_of } =
            granting;
        let terms = Terms {
            actors: actors.iter().map(|actor| Name::new(actor)).collect::<Result<_, _>>()?,
            budget,
            duration,
            shadow,
        };
        let mut written = Vec::from_iter(scopes.into_iter().map(|(class, it)| (None, class, it)));
        for preset in presets {
            written.extend(self.scopes_of(preset, &terms.actors).await?);
        }
        let parsed = self.ledger.read(move |ledger| parse_scopes(written, ledger)).await?;
        let exact = exact.into_iter().map(|(class, scope)| (None, class, scope));
        let mut by_grant = BTreeMap::<_, Vec<Scope>>::new();
        for (only, class, scope) in parsed.into_iter().chain(exact) {
            // A grant for one actor alone is one for all, if there is only one.
            by_grant
                .entry((class, only.filter(|_| terms.actors.len() > 1)))
                .or_default()
                .push(scope);
        }
        let (payloads, mut scopes) = (self.ledger.hold_payloads().await, Vec::new());
        for ((class, only), of_grant) in by_grant {
            let stored = serde_json::to_vec(&of_grant).expect("scopes serialise");
            scopes.push((class, payloads.put(stored).await?, only));
        }
        let embedded = terms.actors.iter().filter(|name| self.workers.is_embedded(name));
        let embedded = embedded.cloned().collect();
        let make = MakeGrants { peer: peer.id, terms, scopes, embedded, asker_of };
        let describe = async |made: Vec<_>| {
            let described = self.describe(made.into_iter().map(Grant::new).collect()).await;
            described.map_err(|refusal| Unknown::after("the grant is made", refusal))
        };
        self.coordinator.commit_then(peer, make, describe).await
    }

    async fn scopes_of(
        &self,
        preset: Preset,
        actors: &[Name],
    ) -> Result<Vec<Aimed<String>>, Refusal> {
        let aimed = |only: Option<&Name>, directory| {
            let scopes = preset.scopes(directory).into_iter();
            Vec::from_iter(scopes.map(|scope| (only.cloned(), preset.class(), scope.into())))
        };
        if preset.class() != Class::FileChange {
            return Ok(aimed(None, ""));
        }
        let mut directories = Vec::new();
        for actor in actors {
            let recipe = self.ledger.recipe(&self.workers.named(actor.as_str())?.launch).await?;
            let not_text = |_| Refusal::new(Code::GrantInvalid, "a scope must be UTF-8");
            directories.push(String::from_utf8(recipe.directory.0).map_err(not_text)?);
        }
        Ok(actors.iter().zip(&directories).flat_map(|(actor, it)| aimed(Some(actor), it)).collect())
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
    written: Vec<Aimed<String>>,
    ledger: &Ledger,
) -> Result<Vec<Aimed<Scope>>, Refusal> {
    let invalid = |what: String| Refusal::new(Code::GrantInvalid, what);
    let mut protected = Protected::default();
    let own = ledger.private_paths().into_iter().flat_map(std::fs::canonicalize);
    own.for_each(|path| protected.add(Owner::Stepin, path));
    let mut scopes = Vec::new();
    for (only, class, mut text) in written {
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
        let scope = Scope::parse(class, &text).map_err(|error| invalid(error.to_string()))?;
        scopes.push((only, class, scope));
    }
    Ok(scopes)
}

fn describe(grant: Grant, ledger: &Ledger) -> GrantInfo {
    let stored = ledger.payloads().get(grant.terms.scope_hash).unwrap_or_default();
    let scopes: Vec<Scope> = serde_json::from_slice(&stored).unwrap_or_default();
    GrantInfo { grant, scopes: scopes.iter().map(Scope::to_string).collect() }
}
