//! A world behind a Unix socket, so that the `stepin` command can reach it.
//!
//! The kernel says who each client is. A person may make a person's calls, a worker's process may
//! make that agent's, and nothing that a client says changes which it is.

mod admission;
mod client;
mod connection;
mod dispatch;
mod wire;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use stepin_host::sys::socket;
use tokio::net::UnixListener;

use self::admission::Admission;
pub use self::client::Client;
pub use self::wire::{
    AgentCall, Call, CouncilCall, Deed, Job, Located, PROTOCOL, PersonCall, Reading, Side,
};
use crate::{Refusal, World};

/// Serves `world` at the socket in its home until the world ends, or this future is dropped.
///
/// The socket is there when this returns. Connections that are open live on with the world.
pub fn serve(world: &World) -> Result<impl Future<Output = ()> + Send + use<>, Refusal> {
    let (context, path) = (world.context().clone(), world.home().socket());
    let listen = || {
        let listener = socket::bind(&path)?;
        listener.set_nonblocking(true)?;
        UnixListener::from_std(listener)
    };
    let listener = listen().map_err(|error: io::Error| world.home().unusable(&error))?;
    let mut unlink = Unlink(Some(path));
    let admission = Arc::new(Admission::new());
    Ok(async move {
        while let Some(accepted) = context.halted().run_until_cancelled(listener.accept()).await {
            match accepted {
                Ok((stream, _)) => {
                    tokio::spawn(connection::serve(stream, context.clone(), admission.clone()));
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
            }
        }
        // By now the socket's name may be the next world's.
        unlink.cancel();
    })
}

/// A socket that is gone tells clients of a stop, and one that refuses them, of a crash.
struct Unlink(Option<PathBuf>);

impl Unlink {
    fn cancel(&mut self) {
        self.0 = None;
    }
}

impl Drop for Unlink {
    fn drop(&mut self) {
        let _ = self.0.take().map(std::fs::remove_file);
    }
}
