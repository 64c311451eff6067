//! One grant: bounded authority that a person has handed over.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::Name;
use crate::model::class::Class;
use crate::model::records::Granted;

/// A grant, and what has been made of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    /// What was granted, without the actors that have been frozen, removed or replaced since.
    #[serde(flatten)]
    pub terms: Granted,
    /// How many effects it has allowed, or as a shadow would have.
    pub used: u64,
    /// For a shadow, how many of those a person approved.
    pub approved: u64,
    /// For a shadow, how many of those a person denied.
    pub denied: u64,
    /// Whether its expiry is on record.
    pub expired: bool,
}

impl Grant {
    pub(crate) fn new(terms: Granted) -> Self {
        Self { terms, used: 0, approved: 0, denied: 0, expired: false }
    }

    /// Whether it has time and budget left.
    pub fn is_live(&self, now: Timestamp) -> bool {
        !self.expired && now < self.terms.expires_at && self.used < self.terms.budget
    }

    /// When it expires, unless it has, or never will.
    pub(in crate::model) fn deadline(&self) -> Option<Timestamp> {
        (!self.expired && !self.terms.is_for_life()).then_some(self.terms.expires_at)
    }

    /// Whether it is live, and for this actor and class. Its scopes are checked apart.
    pub fn is_for(&self, actor: &Name, class: Class, now: Timestamp) -> bool {
        self.is_live(now) && self.terms.class == class && self.terms.actors.contains(actor)
    }
}
