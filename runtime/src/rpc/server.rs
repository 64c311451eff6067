//! Listening at the home's socket.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use stepin_actors::world::Services;
use stepin_host::sys::listener::Listener;
use stepin_host::sys::watcher::Watcher;

use super::admission::ConnectionLimits;
use super::connection;
use crate::{Refusal, World};

/// Serves `world` at the socket in its home until the world ends, or this future is dropped.
///
/// The socket is there when this returns, and is put back if it is removed, replaced or renamed.
/// Connections that are open live on with the world.
pub fn serve(world: &World) -> Result<impl Future<Output = ()> + Send + use<>, Refusal> {
    let (services, home) = (world.services().clone(), world.home());
    let listener = Listener::bind(&home.socket()).map_err(|error| home.unusable(&error))?;
    let mut server = Server { world: services.clone(), listener };
    Ok(async move {
        services.work.halted().run_until_cancelled(server.run()).await;
    })
}

struct Server {
    world: Arc<Services>,
    listener: Listener,
}

impl Server {
    async fn run(&mut self) {
        let (admission, mut watcher) = (Arc::new(ConnectionLimits::new()), Watcher::start());
        loop {
            let socket = self.world.ledger.home().socket();
            let mended = self.listener.mend(&socket).await;
            watcher.watch(&socket);
            let is_settled = mended.is_ok() && self.listener.is_at(&socket);
            tokio::select! {
                _ = watcher.changed(is_settled) => {}
                () = self.accept(&admission) => {}
            }
        }
    }

    async fn accept(&self, admission: &Arc<ConnectionLimits>) {
        loop {
            match poll_fn(|cx| self.listener.poll_accept(cx)).await {
                Ok(stream) => {
                    tokio::spawn(connection::serve(stream, self.world.clone(), admission.clone()));
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
            }
        }
    }
}

/// A socket that is gone tells clients of a stop, and one that refuses them, of a crash.
impl Drop for Server {
    fn drop(&mut self) {
        // Once the world has ended, the next may be binding the name at any moment.
        if !self.world.work.halted().is_cancelled() {
            let socket = self.world.ledger.home().socket();
            let _ = self.listener.is_at(&socket).then(|| std::fs::remove_file(&socket));
        }
    }
}
