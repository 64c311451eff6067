//! Hears of a file, or of a directory's entries, being removed, replaced or renamed.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::time::sleep;

use super::port::watch;

/// Where changes cannot be heard of, one is assumed this often.
const POLL: Duration = Duration::from_secs(1);
/// Whoever makes a change gets this long to finish, such as to delete the rest of a directory.
const SETTLE: Duration = Duration::from_millis(100);

/// Watches one path at a time, and wakes nobody while that stays as it is.
pub struct Watcher {
    /// `None` if the user has used up their inotify instances. The path is then polled.
    events: Option<(Inotify, AsyncFd<OwnedFd>)>,
    watched: Option<WatchDescriptor>,
}

/// What has changed.
pub enum Changed {
    /// These entries of the directory.
    Entries(Vec<OsString>),
    /// The file or the directory itself, or nobody can say what.
    Anything,
}

impl Watcher {
    /// A watcher that has no path yet.
    pub fn start() -> Self {
        let open = || {
            let events = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?;
            let ready = watch(events.as_fd().try_clone_to_owned()?, Interest::READABLE)?;
            io::Result::Ok((events, ready))
        };
        Self { events: open().ok(), watched: None }
    }

    /// Watches what `path` leads to now. Look at that afterwards, so that no change is missed.
    /// Says whether another file was watched until now.
    pub fn watch(&mut self, path: &Path) -> bool {
        let Some((events, _)) = &self.events else { return false };
        // A socket that is open is not deleted with its last name, and only its count of links
        // changes.
        let changes = AddWatchFlags::IN_ATTRIB
            | AddWatchFlags::IN_DELETE
            | AddWatchFlags::IN_DELETE_SELF
            | AddWatchFlags::IN_MOVE
            | AddWatchFlags::IN_MOVE_SELF;
        let before = std::mem::replace(&mut self.watched, events.add_watch(path, changes).ok());
        let other = before.filter(|before| Some(*before) != self.watched);
        other.map(|other| events.rm_watch(other)).is_some()
    }

    /// Waits for a change, and for a moment more. Unless `is_settled`, it waits at most a second.
    pub async fn changed(&mut self, is_settled: bool) -> Changed {
        if let (Some((events, ready)), Some(watched), true) =
            (&self.events, self.watched, is_settled)
        {
            while let Ok(mut ready) = ready.readable().await {
                sleep(SETTLE).await;
                ready.clear_ready();
                let all = std::iter::from_fn(|| events.read_events().ok()).flatten();
                let has_overflowed = AddWatchFlags::IN_Q_OVERFLOW;
                let ours = all.filter(|one| one.wd == watched || one.mask.contains(has_overflowed));
                let names: Vec<_> = ours.map(|event| event.name).collect();
                match names.into_iter().collect::<Option<Vec<_>>>() {
                    Some(names) if names.is_empty() => {}
                    names => return names.map_or(Changed::Anything, Changed::Entries),
                }
            }
        }
        sleep(POLL).await;
        Changed::Anything
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if let Some((events, ready)) = self.events.take() {
            drop(ready);
            // The kernel takes milliseconds over closing it.
            let _ = std::thread::Builder::new().spawn(move || drop(events));
        }
    }
}
