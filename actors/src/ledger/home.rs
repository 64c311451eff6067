//! A world's directory: what lies where in it.

use std::io;
use std::path::{Path, PathBuf};

use crate::model::{Code, Refusal};

/// The file that lists an export's other files. A home has none.
pub(super) const INVENTORY: &str = "inventory.json";

/// The paths of one world.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home(PathBuf);

macro_rules! entries {
    ($($method:ident $name:literal $meaning:literal)*) => {
        impl Home {
            pub(super) const NAMES: &[&str] = &[$($name),*];
            $(#[doc = $meaning] pub fn $method(&self) -> PathBuf { self.0.join($name) })*
        }
    };
}

entries! {
    ledger "ledger" "The journal's files."
    index "index" "The indexes, which can always be made again."
    payloads "payloads" "The payloads, each named by its hash."
    aside "aside" "Torn tails, and the files that a repair set aside."
    hosts "hosts" "The hosts' sockets."
    agents "agents" "What each agent has stored, for its quota."
    programs "programs" "What is kept for agents' programs: their state, hooks and sign-ins."
    root "root" "The latest checkpoint, unless it is kept elsewhere."
    key "key" "The private key."
    reserve "reserve" "Disk space that is held back for people."
    repair "repair" "The plan of a repair that has not finished."
    sealed "sealed" "What has sealed the world, until it is repaired."
    socket "daemon.sock" "Where the server listens."
    config "config.toml" "The daemon's settings."
    projects "projects.json" "What confined workers are allowed, by project."
    log "daemon.log" "The daemon's tracing log."
    service "daemon.service" "Says that a service manager keeps the daemon."
    lock_file "lock" "What a runtime locks."
}

impl Home {
    /// The home at `path`, which need not exist yet.
    pub fn new(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        Self(std::path::absolute(path).unwrap_or_else(|_| path.to_owned()))
    }

    /// Its directory.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Whether `path` is, or lies in, one of the entries that a home keeps for something else than
    /// its root.
    pub(super) fn is_taken(&self, path: &Path) -> bool {
        let mut entries = Self::NAMES.iter().map(|name| self.0.join(name));
        path != self.root() && entries.any(|entry| path.starts_with(entry))
    }

    /// The refusal for an error that keeps the home from being used.
    pub fn unusable(&self, error: &io::Error) -> Refusal {
        Refusal::new(Code::HomeUnusable, format!("the home cannot be used: {error}"))
            .with_detail(self.0.display())
    }
}
