//! What a person hands over.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::coverage::locate;
use crate::boundary::protected::protected;
use crate::ledger::Home;
use crate::model::approval::{Class, Payload};
use crate::model::scope::{Preset, Scope};
use crate::model::{EffectRef, Name};

/// What a person hands over.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Granting {
    pub(super) actors: Vec<String>,
    pub(super) scopes: Vec<(Class, String)>,
    pub(super) exact: Vec<(Class, Scope)>,
    pub(super) budget: u64,
    pub(super) presets: Vec<Preset>,
    pub(super) duration: Option<Duration>,
    pub(super) shadow: bool,
    pub(super) asker_of: Option<EffectRef>,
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
            presets: Vec::new(),
            duration: Some(duration),
            shadow: false,
            asker_of: None,
        }
    }

    /// For one worker, for as long as it is listed.
    pub(in crate::acts) fn for_life(worker: &Name) -> Self {
        // The largest number that any reader of JSON holds exactly.
        Self { duration: None, ..Self::new([worker], (1 << 53) - 1, Duration::ZERO) }
    }

    /// Adds a preset's scopes. A directory among them is each worker's own.
    pub fn preset(mut self, preset: Preset) -> Self {
        self.presets.push(preset);
        self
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

    /// Adds the narrowest scope that allows `payload`: that very command, request or call, or any
    /// change to that one file. `None` if only a person can allow it in the world at `home`.
    pub fn only(mut self, payload: &Payload, home: &Home) -> Option<Self> {
        let (subject, protected) = (payload.subject(), protected([home.path()]));
        self.exact.push((payload.class(), Scope::only(&subject, |path| locate(path, &protected))?));
        (!subject.touches(&protected)).then_some(self)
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
