//! The home as an open directory, which stays the same one whatever becomes of its name.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use stepin::Home;
use stepin_host::sys::watcher::{Changed, Watcher};
use tokio::task::spawn_blocking;

#[derive(Clone)]
pub struct Directory(Arc<File>);

impl Directory {
    pub fn open(home: &Home) -> io::Result<Self> {
        Ok(Self(Arc::new(File::open(home.path())?)))
    }

    /// Paths that lead into it for as long as this is kept.
    pub fn home(&self) -> Home {
        Home::new(format!("/proc/self/fd/{}", self.0.as_raw_fd()))
    }

    /// Ready once it has been deleted.
    pub async fn deleted(self) {
        // The kernel tells of a directory's own deletion only once nothing in it is open. But its
        // ledger must go first, and that is told.
        let (mut watcher, ledger) = (Watcher::start(), self.home().ledger());
        watcher.watch(self.home().path());
        loop {
            let (directory, path) = (self.clone(), ledger.clone());
            let look = spawn_blocking(move || (directory.is_deleted(), path.exists()));
            let (false, is_whole) = look.await.unwrap_or_default() else { return };
            while let Changed::Entries(names) = watcher.changed(is_whole).await
                && !names.iter().any(|name| ledger.ends_with(name))
            {}
        }
    }

    fn is_deleted(&self) -> bool {
        // Some file systems give every directory one link.
        let is_unnamed = |path: std::path::PathBuf| {
            !path.exists() && path.to_string_lossy().ends_with(" (deleted)")
        };
        self.0.metadata().is_ok_and(|metadata| metadata.nlink() == 0)
            || fs::read_link(self.home().path()).is_ok_and(is_unnamed)
    }
}
