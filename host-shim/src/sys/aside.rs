//! Work that may block, done where it holds up nobody else.

use std::io;

use tokio::sync::oneshot;

/// Does `work` on a thread of its own. An embedder's pool of blocking threads may be full, and a
/// freeze must not queue there.
pub(crate) async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let (tell, told) = oneshot::channel();
    std::thread::Builder::new().spawn(move || drop(tell.send(work())))?;
    told.await.map_err(io::Error::other)
}
