//! Making and listing grants.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ledger::Ledger;
use crate::model::approval::Class;
use crate::model::commands::{MakeGrants, Terms};
use crate::model::scope::{Owner, Protected, Scope};
use crate::model::state::Grant;
use crate::model::{Code, EffectRef, Name, Refusal, Unknown};
use crate::orchestration::effects::MAX_WORDS;
use crate::orchestration::{Connection, Context};

/// What a person hands over.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Granting {
    actors: Vec<String>,
    scopes: Vec<(Class, String)>,
    exact: Vec<(Class, Scope)>,
    budget: u64,
    duration: Duration,
    shadow: bool,
    asker_of: Option<EffectRef>,
}

impl Granting {
    /// Up to `budget` effects of each class that gets a scope, among `actors`, for `duration`.
    pub fn new(
        actors: impl IntoIterator<Item = impl ToString>,
        budget: u64,
        duration: Duration,
    ) -> Self {
        Self {
            actors: actors.into_iter().map(|actor| actor.to_string()).collect(),
            scopes: Vec::new(),
            exact: Vec::new(),
            budget,
            duration,
            shadow: false,
            asker_of: None,
        }
    }

    /// Adds a scope: a command's leading words, a directory, a URL prefix, or else a tool's name.
    pub fn scope(mut self, class: Class, scope: impl Into<String>) -> Self {
        let scope = scope.into();
        // A relative directory means this process's, wherever the runtime is.
        let absolute = (class == Class::FileChange)
            .then(|| std::path::absolute(&scope).ok()?.into_os_string().into_string().ok());
        self.scopes.push((class, absolute.flatten().unwrap_or(scope)));
        self
    }

    pub(crate) fn exact(mut self, class: Class, scope: Scope) -> Self {
        self.exact.push((class, scope));
        self
    }

    /// Its scopes, in words. Escape them for a terminal.
    pub fn scopes(&self) -> impl Iterator<Item = String> {
        let written = self.scopes.iter().map(|(_, text)| text.clone());
        written.chain(self.exact.iter().map(|(_, scope)| scope.to_string()))
    }

    /// Has it refused if the agent that made this request has been replaced by then.
    pub fn for_asker_of(self, request: EffectRef) -> Self {
        Self { asker_of: Some(request), ..self }
    }

    /// Makes it allow nothing, and only note what it would have allowed.
    pub fn shadow(self) -> Self {
        Self { shadow: true, ..self }
    }
}

/// A grant, with its scopes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrantInfo {
    /// Its terms, and what has been made of it.
    #[serde(flatten)]
    pub grant: Grant,
    /// Its scopes, as they were written. Escape them for a terminal.
    pub scopes: Vec<String>,
}

impl Context {
    /// Makes a grant for each class in `granting`.
    pub async fn grant(
        &self,
        person: &Connection,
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
        let _gate = self.payload_gate.read().await;
        let scopes = self.read(move |ledger| store_scopes(scopes, exact, ledger)).await?;
        let embedded = terms
            .actors
            .iter()
            .filter(|name| self.embedded.lock().contains(name))
            .cloned()
            .collect();
        self.commit_then(MakeGrants { peer, terms, scopes, embedded, asker_of }, async |made| {
            let described = self.read(move |ledger| {
                Ok(made.into_iter().map(|terms| describe(Grant::new(terms), ledger)).collect())
            });
            described.await.map_err(|refusal| Unknown::after("the grant is made", refusal))
        })
        .await
    }

    /// Every grant, also those that are spent and not yet cleared away.
    pub async fn grants(&self) -> Result<Vec<GrantInfo>, Refusal> {
        self.catch_up().await;
        let grants = self.authority().grants.into_values();
        self.read(move |ledger| Ok(grants.map(|grant| describe(grant, ledger)).collect())).await
    }
}

fn store_scopes(
    written: Vec<(Class, String)>,
    exact: Vec<(Class, Scope)>,
    ledger: &Ledger,
) -> Result<Vec<(Class, crate::model::Digest)>, Refusal> {
    let invalid = |what: String| Refusal::new(Code::GrantInvalid, what);
    let mut protected = Protected::default();
    let own = ledger.private_paths().into_iter().flat_map(std::fs::canonicalize);
    own.for_each(|path| protected.add(Owner::Stepin, path));
    let mut scopes = BTreeMap::<Class, Vec<Scope>>::new();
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
            .entry(class)
            .or_default()
            .push(Scope::parse(class, &text).map_err(|error| invalid(error.to_string()))?);
    }
    exact.into_iter().for_each(|(class, scope)| scopes.entry(class).or_default().push(scope));
    scopes
        .into_iter()
        .map(|(class, scopes)| {
            Ok((class, ledger.put(&serde_json::to_vec(&scopes).expect("scopes serialise"))?))
        })
        .collect()
}

fn describe(grant: Grant, ledger: &Ledger) -> GrantInfo {
    let stored = ledger.payloads().get(grant.terms.scope_hash).unwrap_or_default();
    let scopes: Vec<Scope> = serde_json::from_slice(&stored).unwrap_or_default();
    GrantInfo { grant, scopes: scopes.iter().map(Scope::to_string).collect() }
}
