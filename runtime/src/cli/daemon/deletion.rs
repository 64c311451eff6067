//! Notices that the home has been deleted.

use stepin_actors::ledger::OpenHome;
use stepin_host::sys::watcher::{Changed, Watcher};
use tokio::task::spawn_blocking;

/// Ready once `home` has been deleted.
pub async fn of(home: OpenHome) {
    // The kernel tells of a directory's own deletion only once nothing in it is open. Its ledger
    // must be deleted first, though, and the kernel does tell of that.
    let (mut watcher, ledger) = (Watcher::start(), home.by_descriptor().ledger());
    watcher.watch(home.by_descriptor().path());
    loop {
        let (directory, path) = (home.clone(), ledger.clone());
        let look = spawn_blocking(move || (directory.is_deleted(), path.exists()));
        let (false, is_whole) = look.await.unwrap_or_default() else { return };
        while let Changed::Entries(names) = watcher.changed(is_whole).await
            && !names.iter().any(|name| ledger.ends_with(name))
        {}
    }
}
