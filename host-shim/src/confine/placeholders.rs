//! Empty things that hold the places of missing protected paths, for as long as a worker runs.
//!
//! Several workers may need the same one. Each holds a shared lock on it, and the last removes it.
//! The sticky bit, which means nothing else there, tells it from one of the person's own.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::libc::{O_NOFOLLOW, O_NONBLOCK};

use crate::protocol::{Placeholder, Policy};
use crate::sys::mounts::locate;

const STICKY: u32 = 0o1000;

pub(super) struct HeldPlace {
    path: PathBuf,
    placeholder: Placeholder,
    lock: File,
}

/// It blocks. Where none can be made, the worker can make nothing either.
pub(super) fn hold_places(policy: &Policy) -> Vec<HeldPlace> {
    let wanted = policy
        .protected
        .iter()
        .filter_map(|it| Some((it.path.as_path(), it.placeholder.as_ref()?)));
    // The last holder may be removing it just now.
    wanted.filter_map(|(path, it)| (0..3).find_map(|_| hold(path, it).ok()).flatten()).collect()
}

/// `None` if the person's own is there.
fn hold(path: &Path, placeholder: &Placeholder) -> io::Result<Option<HeldPlace>> {
    locate(path.parent().unwrap_or(path))?;
    let _ = match placeholder {
        Placeholder::Directory => DirBuilder::new().mode(STICKY | 0o755).create(path),
        Placeholder::File(text) => {
            let new = File::options().write(true).create_new(true).mode(STICKY | 0o644).open(path);
            new.and_then(|mut file| file.write_all(text.as_bytes()))
        }
    };
    if path.symlink_metadata()?.mode() & STICKY == 0 {
        return Ok(None);
    }
    // NFS gives the last holder its lock only on a file that is open for writing.
    let is_file = matches!(placeholder, Placeholder::File(_));
    let lock = File::options()
        .read(true)
        .write(is_file)
        .custom_flags(O_NOFOLLOW | O_NONBLOCK)
        .open(path)?;
    lock.try_lock_shared().inspect_err(|_| std::thread::yield_now())?;
    let held = HeldPlace { path: path.into(), placeholder: placeholder.clone(), lock };
    if held.is_in_place() { Ok(Some(held)) } else { Err(io::ErrorKind::NotFound.into()) }
}

impl HeldPlace {
    fn is_in_place(&self) -> bool {
        let both = self.lock.metadata().ok().zip(self.path.symlink_metadata().ok());
        both.is_some_and(|(held, there)| (held.dev(), held.ino()) == (there.dev(), there.ino()))
    }

    /// Removes it, unless another worker holds it, or the person has put something in it.
    pub fn give_up(&self) {
        if self.lock.try_lock().is_ok() && self.is_in_place() {
            let _ = match &self.placeholder {
                Placeholder::Directory => fs::remove_dir(&self.path),
                Placeholder::File(text)
                    if io::read_to_string(&self.lock).is_ok_and(|it| it == *text) =>
                {
                    fs::remove_file(&self.path)
                }
                Placeholder::File(_) => Ok(()),
            };
        }
        let _ = self.lock.unlock();
    }
}

impl Drop for HeldPlace {
    fn drop(&mut self) {
        self.give_up();
    }
}
