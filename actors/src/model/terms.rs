//! A launch's terms: what a confined worker may do beyond what every one may.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Bytes, Destination, HostPattern};

use super::Worktree;
use super::scope::Preset;

/// What a person allows, at one launch or in the settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Terms {
    /// The hosts that it may reach.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub hosts: BTreeSet<HostPattern>,
    /// The same, for those that an agent named and a person kept. None may have a local address.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub kept_hosts: BTreeSet<HostPattern>,
    /// Where it may write.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub writable: BTreeSet<Bytes>,
    /// What it may read of all that is otherwise hidden.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub readable: BTreeSet<Bytes>,
    /// Further paths that it must not change.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub protected: BTreeSet<Bytes>,
    /// The variables that it inherits though they look like credentials.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub passed: BTreeSet<Bytes>,
    /// Its ports that the person can reach.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub published: BTreeSet<u16>,
    /// The presets that it is granted for as long as it is listed, confined or not.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub presets: BTreeSet<Preset>,
}

macro_rules! for_each_list {
    ($these:ident, $those:ident, $change:expr) => {
        for_each_list!($these, $those, $change, hosts kept_hosts writable readable protected passed published presets)
    };
    ($these:ident, $those:ident, $change:expr, $($list:ident)*) => {
        $($change(&mut $these.$list, &$those.$list);)*
    };
}

impl Terms {
    /// Whether they allow a connection to `destination`.
    pub fn allow(&self, destination: &Destination) -> bool {
        let kept = self.kept_hosts.iter().filter(|_| destination.address.is_none());
        self.hosts.iter().chain(kept).any(|host| host.allows(destination))
    }

    /// Whether a person gave that very name, so that it may have a local address.
    pub fn name(&self, destination: &Destination) -> bool {
        self.hosts.iter().any(|host| host.names(destination))
    }

    /// Whether `path` lies in what they make writable.
    pub(crate) fn make_writable(&self, path: &Path) -> bool {
        self.writable.iter().any(|top| path.starts_with(top.as_path()))
    }

    /// Whether it lies in what they make writable or readable, so that nothing there is hidden.
    pub(crate) fn open(&self, path: &Path) -> bool {
        self.make_writable(path) || self.readable.iter().any(|top| path.starts_with(top.as_path()))
    }

    /// Adds all that `more` has.
    pub fn add(&mut self, more: &Self) {
        fn add<T: Ord + Clone>(list: &mut BTreeSet<T>, more: &BTreeSet<T>) {
            list.extend(more.iter().cloned());
        }
        for_each_list!(self, more, add);
    }

    /// Takes out all that `gone` has. A host goes from both lists of hosts.
    pub fn remove(&mut self, gone: &Self) {
        fn remove<T: Ord>(list: &mut BTreeSet<T>, gone: &BTreeSet<T>) {
            list.retain(|item| !gone.contains(item));
        }
        for_each_list!(self, gone, remove);
        remove(&mut self.kept_hosts, &gone.hosts);
    }
}

/// What the payload store keeps of a run, so that it can be run again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub argv: Vec<Bytes>,
    pub directory: Bytes,
    /// If it is confined: all that it was allowed, by the person, the settings, its place and its
    /// adapter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terms: Option<Terms>,
    /// The same without its adapter's, which a restart works out anew.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given: Option<Terms>,
    /// The hosts that are held until its gate has checked in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub model_hosts: Vec<HostPattern>,
    /// The hosts that nobody is asked about before its first prompt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errand_hosts: Vec<HostPattern>,
    /// What its adapter had to say to the person.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// The project whose settings hold for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<Bytes>,
    /// The worktree of stepin's that it is in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<Worktree>,
    /// What format 1 has in place of those, for a confined run: its further writable paths.
    #[serde(default, skip_serializing)]
    pub writable: Option<BTreeSet<Bytes>>,
}
