//! Keeps each live host reachable at its socket.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::join_all;
use stepin_host::sys::watcher::{Changed, Watcher};
use tokio::task::spawn_blocking;

use crate::participants::workers::{HostFiles, Hosts};
use crate::participants::{SharedLedger, WorkerList};

/// Has each host listen anew whose socket is removed, replaced or renamed. It ends once the home
/// has been deleted.
pub(super) async fn keep(ledger: SharedLedger, workers: WorkerList, hosts: Arc<Hosts>) {
    let (mut watcher, mut changed) = (Watcher::start(), Changed::Entries(Vec::new()));
    loop {
        let home = ledger.home();
        let made = spawn_blocking(move || HostFiles::make_directory(&home)).await;
        if matches!(made, Ok(Err(error)) if error.kind() == ErrorKind::NotFound) {
            return;
        }
        let (home, mut workers) = (ledger.home(), workers.all());
        let is_replaced = watcher.watch(&home.hosts());
        if !is_replaced && let Changed::Entries(names) = &changed {
            let is_named = |file: &PathBuf| names.iter().any(|name| file.ends_with(name));
            workers.retain(|worker| {
                let HostFiles { socket, tag, .. } = HostFiles::of(&worker.launch, &home);
                [socket, tag].iter().any(is_named)
            });
        }
        let mended = join_all(workers.iter().map(|worker| hosts.mend(worker))).await;
        changed = watcher.changed(!mended.contains(&false)).await;
    }
}
