//! The home as an open directory, which stays the same one whatever becomes of its name.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use stepin::Home;
use tokio::sync::oneshot;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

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

    /// Hears once it has been deleted.
    pub fn deletion(self) -> io::Result<oneshot::Receiver<()>> {
        // The kernel tells of a directory's own deletion only once nothing in it is open. But it
        // must be emptied first, and that is told.
        let watch = Inotify::init(InitFlags::IN_CLOEXEC).and_then(|watch| {
            let departures = AddWatchFlags::IN_DELETE | AddWatchFlags::IN_MOVED_FROM;
            watch.add_watch(self.home().path(), departures).map(|_| watch)
        });
        let (tell, deleted) = oneshot::channel();
        thread::Builder::new().name("stepin-home".into()).spawn(move || {
            let mut pause = FIRST_PAUSE;
            while !self.is_deleted() {
                let is_whole = self.home().ledger().exists();
                if is_whole && watch.as_ref().is_ok_and(|watch| watch.read_events().is_ok()) {
                    pause = FIRST_PAUSE;
                }
                thread::sleep(pause);
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
            let _ = tell.send(());
        })?;
        Ok(deleted)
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
