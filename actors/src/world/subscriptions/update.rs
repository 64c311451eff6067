//! What a subscriber to a list is told.

use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::{EffectRef, Name};
use crate::views::{RequestInfo, WorkerInfo};

/// One step in the life of a list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Update<T: Listed> {
    /// The whole list. This comes first, and again in place of changes that were not read in time.
    Snapshot(Vec<T>),
    /// This one is new, or takes the place of the one with its key.
    Changed(T),
    /// The one with this key has left the list.
    Removed(T::Key),
}

/// An item of a list that can be subscribed to.
pub trait Listed {
    /// What tells it from the others.
    type Key: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send;

    /// Its key.
    fn key(&self) -> &Self::Key;
}

impl<T: Listed> Update<T> {
    /// Brings a copy of the list up to date. A new item goes last.
    pub fn apply(self, list: &mut Vec<T>) {
        match self {
            Self::Snapshot(items) => *list = items,
            Self::Changed(item) => match list.iter_mut().find(|old| old.key() == item.key()) {
                Some(old) => *old = item,
                None => list.push(item),
            },
            Self::Removed(key) => list.retain(|item| *item.key() != key),
        }
    }
}

impl Listed for WorkerInfo {
    type Key = Name;

    fn key(&self) -> &Name {
        &self.name
    }
}

impl Listed for RequestInfo {
    type Key = EffectRef;

    fn key(&self) -> &EffectRef {
        &self.reference
    }
}
