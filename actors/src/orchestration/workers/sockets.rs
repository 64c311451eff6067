//! Keeps each live host reachable at its socket.
//!
//! A link outlasts its socket's file. But a viewer, or the next runtime, would find nobody there,
//! and take the host for gone.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use stepin_host::protocol::{Ask, Reply};
use stepin_host::sys::watcher::{Changed, Watcher};
use tokio::task::spawn_blocking;

use crate::ledger::Home;
use crate::orchestration::Context;
use crate::participants::desk::Desk;

/// How long a host's answer is awaited. One that is slower still does as it was asked.
const PATIENCE: Duration = Duration::from_millis(250);

impl Context {
    /// Has each host listen anew whose socket is removed, replaced or renamed. It ends once the
    /// home has been deleted.
    pub(crate) async fn keep_sockets(&self) {
        let (mut watcher, mut changed) = (Watcher::start(), Changed::Entries(Vec::new()));
        loop {
            let home = self.home();
            let made = blocking(move || make_directory(&home)).await;
            if made.is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
                return;
            }
            let (home, mut desks) = (self.home(), self.desks.all());
            let is_replaced = watcher.watch(&home.hosts());
            if !is_replaced && let Changed::Entries(names) = &changed {
                let is_named = |file: &PathBuf| names.iter().any(|name| file.ends_with(name));
                desks.retain(|desk| [desk.socket(&home), desk.tag(&home)].iter().any(is_named));
            }
            changed = watcher.changed(self.mend_sockets(&desks).await).await;
        }
    }

    /// Puts back what is missing of these hosts' files. Says whether nothing is left to do.
    pub(crate) async fn mend_sockets(&self, desks: &[Arc<Desk>]) -> bool {
        let mended = join_all(desks.iter().map(|desk| self.mend_socket(desk))).await;
        mended.into_iter().all(|mended| mended.is_some())
    }

    async fn mend_socket(&self, desk: &Arc<Desk>) -> Option<()> {
        let version = {
            let sight = desk.sight.borrow();
            if sight.gone {
                return Some(());
            }
            sight.host.as_ref()?.version
        };
        let (home, tagged) = (self.home(), desk.clone());
        blocking(move || {
            make_directory(&home)?;
            // On a full disk the socket matters more than the tag.
            if !tagged.tag(&home).exists() {
                let _ = fs::write(tagged.tag(&home), serde_json::to_vec(&tagged.launch)?);
            }
            Ok(())
        })
        .await
        .ok()?;
        // A host of version 1 would end its link over a request that it does not know.
        if version == 1 {
            return Some(());
        }
        let reply = desk.read(PATIENCE, Ask::Listen(self.socket_of(desk).into())).await;
        matches!(reply, Ok(Reply::Listening)).then_some(())
    }
}

/// Makes `hosts/` if it is gone, and never the home.
fn make_directory(home: &Home) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(home.hosts()) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        made => made,
    }
}

async fn blocking(work: impl FnOnce() -> io::Result<()> + Send + 'static) -> io::Result<()> {
    spawn_blocking(work).await?
}
