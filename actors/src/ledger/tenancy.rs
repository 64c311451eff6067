//! One runtime's hold on its home: the lock, and the way to the home wherever it has moved.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;

use super::Home;
use crate::model::{Code, Refusal};

/// How long a runtime that is on its way out gets to let go of the home.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

/// A home that is held open. Its first path may by now lead to nothing, or to another directory.
#[derive(Clone)]
pub struct OpenHome(Arc<File>);

/// A path that follows the home, if it lies in one.
#[derive(Clone)]
pub(super) struct Location {
    home: Option<OpenHome>,
    path: PathBuf,
}

/// Keeps every other runtime out of a home.
pub(super) struct HomeLock {
    file: File,
    home: OpenHome,
}

impl OpenHome {
    /// Holds the directory that `home` leads to now.
    pub fn open(home: &Home) -> io::Result<Self> {
        Ok(Self(Arc::new(File::open(home.path())?)))
    }

    /// The home, by paths that lead into it for as long as this is kept, in this process only.
    pub fn by_descriptor(&self) -> Home {
        Home::new(self.link())
    }

    /// The home, at the path that it has now. Nothing can be made in one that has been deleted.
    pub fn now(&self) -> Home {
        let path = fs::read_link(self.link()).ok();
        let path = path.filter(|path| !(is_marked_deleted(path) && self.is_deleted()));
        path.map_or_else(|| self.by_descriptor(), Home::new)
    }

    /// Whether the directory has been deleted.
    pub fn is_deleted(&self) -> bool {
        // Some file systems give every directory one link, deleted or not.
        self.0.metadata().is_ok_and(|directory| directory.nlink() == 0)
            || fs::read_link(self.link())
                .is_ok_and(|path| is_marked_deleted(&path) && !path.exists())
    }

    fn link(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }

    /// One of its entries.
    pub(super) fn entry(&self, entry: fn(&Home) -> PathBuf) -> Location {
        let name = entry(&Home::new("/")).file_name().unwrap_or_default().into();
        Location { home: Some(self.clone()), path: name }
    }

    /// `path`, which follows the home from here on if it lies within that.
    pub(super) fn locate(&self, path: &Path) -> Location {
        match path.strip_prefix(self.now().path()) {
            Ok(within) => Location { home: Some(self.clone()), path: within.into() },
            Err(_) => Location::fixed(path),
        }
    }
}

impl Location {
    pub fn fixed(path: impl Into<PathBuf>) -> Self {
        Self { home: None, path: path.into() }
    }

    /// Where it is now.
    pub fn path(&self) -> PathBuf {
        self.home
            .as_ref()
            .map_or_else(|| self.path.clone(), |home| home.now().path().join(&self.path))
    }
}

impl HomeLock {
    /// Takes a home that has been prepared.
    pub fn take(home: &Home) -> Result<Self, Refusal> {
        let take = || {
            let mut options = File::options();
            options.write(true).create(true).truncate(false).mode(0o600);
            let directory = OpenHome::open(home)?;
            let lock = Self { file: options.open(home.lock_file())?, home: directory };
            let began = Instant::now();
            while !lock.try_take()? {
                if began.elapsed() > LOCK_PATIENCE {
                    return Ok(None);
                }
                std::thread::sleep(Duration::from_millis(5));
            }
            Ok(Some(lock))
        };
        let locked = || Refusal::from(Code::HomeLocked).with_detail(home.path().display());
        take().map_err(|error| home.unusable(&error))?.ok_or_else(locked)
    }

    pub fn home(&self) -> OpenHome {
        self.home.clone()
    }

    /// The file can be deleted under its holder, so the directory is locked too. That can only have
    /// a shared lock, so its holder looks whether it is alone.
    fn try_take(&self) -> io::Result<bool> {
        match self.file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(false),
            locked => locked?,
        }
        fcntl(&self.home.0, FcntlArg::F_OFD_SETLK(&whole(libc::F_RDLCK)))?;
        let mut other = whole(libc::F_WRLCK);
        fcntl(&self.home.0, FcntlArg::F_OFD_GETLK(&mut other))?;
        Ok(i32::from(other.l_type) == libc::F_UNLCK)
    }
}

impl Drop for HomeLock {
    fn drop(&mut self) {
        // Closing is not enough: a child between `fork` and `exec` holds both files too.
        let _ = fcntl(&self.home.0, FcntlArg::F_OFD_SETLK(&whole(libc::F_UNLCK)));
        let _ = self.file.unlock();
    }
}

/// Whether `path` ends as the kernel marks a deleted file. A live one may be named so too.
fn is_marked_deleted(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b" (deleted)")
}

fn whole(kind: i32) -> libc::flock {
    libc::flock { l_type: kind as _, l_whence: libc::SEEK_SET as _, l_start: 0, l_len: 0, l_pid: 0 }
}
