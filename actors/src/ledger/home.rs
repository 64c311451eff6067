//! A world's directory: what lies where in it, and the lock that gives it to one runtime.

use std::fs::{self, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::storage::{Disk, Storage};
use crate::model::{Code, Refusal};

/// How long a runtime that is on its way out gets to let go of the home.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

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
    root "root" "The latest checkpoint, unless it is kept elsewhere."
    key "key" "The private key."
    reserve "reserve" "Disk space that is held back for people."
    repair "repair" "The plan of a repair that has not finished."
    socket "daemon.sock" "Where the server listens."
    config "config.toml" "The daemon's settings."
    log "daemon.log" "The daemon's tracing log."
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

    /// Makes the directory if need be, and checks that it is this user's alone.
    pub fn prepare(&self) -> Result<(), Refusal> {
        let prepare = || {
            Disk.create_dir(&self.0)?;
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

    pub(crate) fn lock(&self) -> Result<HomeLock, Refusal> {
        self.prepare()?;
        let mut options = File::options();
        let file =
            options.write(true).create(true).truncate(false).mode(0o600).open(self.lock_file());
        let file = file.map_err(|error| self.unusable(&error))?;
        let began = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(HomeLock(file)),
                Err(TryLockError::Error(error)) => return Err(self.unusable(&error)),
                Err(TryLockError::WouldBlock) if began.elapsed() > LOCK_PATIENCE => {
                    return Err(Refusal::from(Code::HomeLocked).with_detail(self.0.display()));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
            }
        }
    }

    /// The refusal for an error that keeps the home from being used.
    pub fn unusable(&self, error: &io::Error) -> Refusal {
        Refusal::new(Code::HomeUnusable, format!("the home cannot be used: {error}"))
            .with_detail(self.0.display())
    }
}

pub(crate) struct HomeLock(File);

impl Drop for HomeLock {
    fn drop(&mut self) {
        // Closing is not enough: a child between `fork` and `exec` holds the file too.
        let _ = self.0.unlock();
    }
}
