//! A world's directory: what lies where in it, and which directories may be one.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::evidence::Inventory;
use super::storage::{DISK, Disk, Storage};
use super::{SecretKey, root};
use crate::model::{Code, Refusal};

/// The paths of one world.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home(PathBuf);

macro_rules! places {
    ($($method:ident $name:literal $meaning:literal)*) => {
        impl Home {
            const NAMES: &[&str] = &[$($name),*];
            $(#[doc = $meaning] pub fn $method(&self) -> PathBuf { self.0.join($name) })*
        }
    };
}

places! {
    ledger "ledger" "The journal's files."
    index "index" "The indexes, which can always be made again."
    payloads "payloads" "The payloads, each named by its hash."
    aside "aside" "Torn tails, and the files that a repair set aside."
    hosts "hosts" "The hosts' sockets."
    agents "agents" "What each agent has stored, for its quota."
    root "root" "The latest checkpoint, unless it is kept elsewhere."
    key "key" "The private key."
    reserve "reserve" "Disk space that is held back for people."
    repair "repair" "The plan of a repair that has not finished."
    sealed "sealed" "What has sealed the world, until it is repaired."
    socket "daemon.sock" "Where the server listens."
    config "config.toml" "The daemon's settings."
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

    /// Makes the directory if need be, and checks that it is this user's alone, and not in use as
    /// something else.
    pub fn prepare(&self) -> Result<(), Refusal> {
        let prepare = || {
            check_free(&self.0)?;
            Disk.create_dir(&self.0)?;
            self.check_use()?;
            let metadata = fs::metadata(&self.0)?;
            if metadata.uid() != stepin_host::sys::identity::own_uid() {
                return Err(io::Error::other("it belongs to another user"));
            } else if metadata.mode() & 0o700 != 0o700 {
                return Err(io::Error::other("it is read-only"));
            } else if metadata.mode() & 0o077 == 0 {
                return Ok(());
            }
            // Closing a directory such as /tmp to everyone else would do harm.
            let ours =
                |entry: fs::DirEntry| Self::NAMES.iter().any(|name| entry.file_name() == *name);
            if !self.ledger().exists() && !fs::read_dir(&self.0)?.flatten().all(ours) {
                return Err(io::Error::other("it holds other files, and is open to other users"));
            }
            fs::set_permissions(&self.0, Permissions::from_mode(0o700))
        };
        prepare().map_err(|error| self.unusable(&error))
    }

    /// A runtime writes over the entries of its home, so they must be a home's.
    fn check_use(&self) -> io::Result<()> {
        if self.is_export() {
            return Err(io::Error::other("it is an export, which `stepin verify` reads"));
        }
        let read = |path: PathBuf| DISK.read(&path, root::MAX_ROOT).unwrap_or_default();
        let was_home = || {
            self.lock_file().exists()
                || self.ledger().is_dir()
                || SecretKey::parse(&read(self.key())).is_some()
                || root::parse(&read(self.root())).is_ok()
        };
        let beside_a_world =
            [self.config(), self.log(), self.service(), self.socket(), self.lock_file()];
        let mut entries = Self::NAMES.iter().map(|name| self.0.join(name));
        // In this order, since a runtime that is making a world here makes its lock first.
        match entries.find(|entry| !beside_a_world.contains(entry) && entry.exists()) {
            Some(entry) if !was_home() => {
                let name = entry.file_name().unwrap_or_default().display();
                Err(io::Error::other(format!("it is no home, and its {name} would be overwritten")))
            }
            _ => Ok(()),
        }
    }

    fn is_export(&self) -> bool {
        self.0.join(Inventory::FILE).exists() && !self.key().exists()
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

/// Fails if files that are made at `path` would spoil an export or a home that lies around it.
pub(super) fn check_free(path: &Path) -> io::Result<()> {
    let resolve =
        |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    let path = path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned());
    let is_spoilt = |around: &Home| {
        around.ledger().is_dir()
            && (around.is_export() && around.root().is_file()
                || around.key().is_file() && around.is_taken(&path))
    };
    match path.ancestors().skip(1).map(Home::new).find(is_spoilt) {
        Some(around) => {
            Err(io::Error::other(format!("it lies among the evidence in {}", around.0.display())))
        }
        None => Ok(()),
    }
}
