//! Hears of a file, or of a directory's entries, being removed, replaced or renamed.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, InotifyEvent, WatchDescriptor};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::time::sleep;

use super::port::watch;

/// Where changes cannot be heard of, one is assumed this often.
const POLL: Duration = Duration::from_secs(1);
/// Whoever makes a change gets this long to finish, such as to delete the rest of a directory.
const SETTLE: Duration = Duration::from_millis(100);
const MAX_EVENTS: usize = 32_768;

/// Watches one path at a time, and wakes nobody while that stays as it is.
pub struct Watcher {
    events: Events,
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
        Self { events: Events::open(), watched: None }
    }

    /// Watches what `path` leads to now. Look at that afterwards, so that no change is missed.
    /// Says whether another file was watched until now.
    pub fn watch(&mut self, path: &Path) -> bool {
        let Some((events, _)) = &self.events.0 else { return false };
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
        if let Some(watched) = self.watched.filter(|_| is_settled) {
            while let Some(all) = self.events.next(SETTLE).await {
                let has_overflowed = AddWatchFlags::IN_Q_OVERFLOW;
                let ours = all
                    .into_iter()
                    .filter(|one| one.wd == watched || one.mask.contains(has_overflowed));
                match ours.map(|event| event.name).collect::<Option<Vec<_>>>() {
                    Some(names) if names.is_empty() => {}
                    names => return names.map_or(Changed::Anything, Changed::Entries),
                }
            }
        }
        sleep(POLL).await;
        Changed::Anything
    }
}

/// Hears of each change to the entries of any number of directories.
pub struct DirectoryWatcher {
    events: Events,
    watched: HashMap<WatchDescriptor, PathBuf>,
}

impl DirectoryWatcher {
    /// A watcher that has no directory yet.
    pub fn start() -> Self {
        Self { events: Events::open(), watched: HashMap::new() }
    }

    /// Watches `directory`, as far as the user's limits allow. Says whether that is new.
    pub fn watch(&mut self, directory: &Path) -> bool {
        let changes = AddWatchFlags::IN_ATTRIB
            | AddWatchFlags::IN_CLOSE_WRITE
            | AddWatchFlags::IN_CREATE
            | AddWatchFlags::IN_DELETE
            | AddWatchFlags::IN_MODIFY
            | AddWatchFlags::IN_MOVE;
        let watch =
            self.events.0.as_ref().and_then(|(it, _)| it.add_watch(directory, changes).ok());
        watch.is_some_and(|watch| self.watched.insert(watch, directory.into()).is_none())
    }

    /// Stops watching all but those that are `wanted`.
    pub fn retain(&mut self, wanted: impl Fn(&Path) -> bool) {
        for (watch, _) in self.watched.extract_if(|_, directory| !wanted(directory)) {
            let _ = self.events.0.as_ref().map(|(events, _)| events.rm_watch(watch));
        }
    }

    /// Waits for changes, and gives their paths. It may miss some, so look now and then anyway.
    pub async fn changed(&mut self) -> HashSet<PathBuf> {
        let Some(events) = self.events.next(SETTLE / 4).await else {
            return std::future::pending().await;
        };
        let path = |event: InotifyEvent| {
            if event.mask.contains(AddWatchFlags::IN_IGNORED) {
                return self.watched.remove(&event.wd);
            }
            Some(self.watched.get(&event.wd)?.join(event.name.unwrap_or_default()))
        };
        events.into_iter().filter_map(path).collect()
    }
}

/// `None` if the user has used up their inotify instances.
struct Events(Option<(Inotify, AsyncFd<OwnedFd>)>);

impl Events {
    fn open() -> Self {
        let open = || {
            let events = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?;
            let ready = watch(events.as_fd().try_clone_to_owned()?, Interest::READABLE)?;
            io::Result::Ok((events, ready))
        };
        Self(open().ok())
    }

    /// Waits for an event, and then for `settle` more.
    async fn next(&self, settle: Duration) -> Option<Vec<InotifyEvent>> {
        let (events, ready) = self.0.as_ref()?;
        let mut ready = ready.readable().await.ok()?;
        sleep(settle).await;
        ready.clear_ready();
        // A writer could keep the queue from ever being empty, and will then wake this again.
        let all =
            std::iter::from_fn(|| events.read_events().ok()).flatten().take(MAX_EVENTS).collect();
        Some(all)
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        if let Some((events, ready)) = self.0.take() {
            drop(ready);
            // The kernel takes milliseconds over closing it.
            let _ = std::thread::Builder::new().spawn(move || drop(events));
        }
    }
}
