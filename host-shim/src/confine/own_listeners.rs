//! Which listening sockets are the worker's own: those on which it has called `listen`.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use parking_lot::Mutex;

use crate::sys::listening::{ReachedBy, listeners};
use crate::sys::network::bound_file;
use crate::sys::notification::Call;

/// Each of these files is held open. Past either limit the oldest is forgotten.
const MAX_FILES: usize = 256;
const MAX_SOCKETS: usize = 65_536;

pub(super) enum OwnListeners {
    /// At `full`, where only a path can lead outside: their files. While one is open, no other gets
    /// its number.
    Files(Mutex<VecDeque<File>>),
    /// At `basic`: the sockets' inode numbers, and the places where the worker can make a file.
    Sockets(Mutex<VecDeque<u32>>, Vec<PathBuf>),
}

impl OwnListeners {
    /// Notes the socket of a call to `listen`. Whichever it is by now, the worker holds it.
    pub fn note(&self, call: &Call) -> io::Result<()> {
        match self {
            Self::Files(files) => {
                let (file, mut files) = (bound_file(call.descriptor(0)?)?, files.lock());
                files.retain(|file| file.metadata().is_ok_and(|it| it.nlink() > 0));
                push_within(&mut files, file.into(), MAX_FILES);
            }
            Self::Sockets(sockets, _) => {
                push_within(&mut sockets.lock(), call.socket_inode(0)?, MAX_SOCKETS);
            }
        }
        Ok(())
    }

    /// Whether the socket that is bound to `file` is the worker's.
    pub fn has_file(&self, file: &OwnedFd) -> io::Result<bool> {
        let wanted = rustix::fs::fstat(file)?;
        match self {
            Self::Files(files) => {
                let is_it =
                    |it: fs::Metadata| (it.dev(), it.ino()) == (wanted.st_dev, wanted.st_ino);
                Ok(files.lock().iter().any(|own| own.metadata().is_ok_and(is_it)))
            }
            Self::Sockets(_, writable) => {
                // The kernel's list has too little of a file to tell it from every other.
                let path = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
                Ok(writable.iter().any(|it| path.starts_with(it))
                    && self.has(&ReachedBy::File(wanted.st_ino as u32))?)
            }
        }
    }

    /// Whether the worker listens at `place`, and nobody else. Only `basic` has a use for this.
    pub fn has(&self, place: &ReachedBy) -> io::Result<bool> {
        let Self::Sockets(own, _) = self else { return Ok(false) };
        let (found, own) = (listeners(place)?, own.lock());
        Ok(!found.is_empty() && found.iter().all(|socket| own.iter().rev().any(|it| it == socket)))
    }
}

fn push_within<T>(queue: &mut VecDeque<T>, item: T, limit: usize) {
    if queue.len() == limit {
        queue.pop_front();
    }
    queue.push_back(item);
}
