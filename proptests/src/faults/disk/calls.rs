//! The storage calls that the product makes, and how a mishap leaves each half done.

use std::io::{self, ErrorKind};
use std::path::Path;

use nix::errno::Errno;
use parking_lot::{MappedMutexGuard, MutexGuard};
use stepin::storage::{Access, FileInfo, Stamp, Storage, StoredFile};

use super::inode::Inode;
use super::{DirectoryChange, DiskState, Mishap, Node, SimulatedDisk, apply};

impl Storage for SimulatedDisk {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.rearrange(|state| {
            let is_new = state.find(path).is_err();
            Ok(is_new.then(|| (path.into(), Some(Node::Directory))).into_iter().collect())
        })
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        self.call(|state, fails| {
            state.find(path)?;
            let is_here = |change: &mut DirectoryChange| {
                !fails && change.iter().all(|(entry, _)| entry.parent() == Some(path))
            };
            for change in state.unsynced.extract_if(.., is_here) {
                apply(&mut state.durable_names, &change);
            }
            Ok(())
        })
    }

    fn list(&self, path: &Path) -> io::Result<Vec<FileInfo>> {
        self.call(|state, _| {
            state.find(path)?;
            let here = state.names.iter().filter(|(entry, _)| entry.parent() == Some(path));
            let info = here.map(|(entry, node)| FileInfo {
                name: entry.file_name().unwrap_or_default().to_string_lossy().into(),
                stamp: match node {
                    Node::File(inode) => state.inodes[*inode].stamp(),
                    Node::Directory => Stamp::default(),
                },
            });
            Ok(info.collect())
        })
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn StoredFile>> {
        self.rearrange(|state| {
            state.find(path.parent().unwrap_or(path))?;
            if access != Access::Create || state.find(path).is_ok() {
                return Ok(DirectoryChange::new());
            }
            state.inodes.push(Inode::default());
            Ok(vec![(path.into(), Some(Node::File(state.inodes.len() - 1)))])
        })?;
        let (inode, mut contents) = self.inode(path)?;
        if access == Access::Create {
            contents.resize(0);
        }
        Ok(Box::new(SimulatedFile { disk: self.clone(), inode }))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.rearrange(|state| Ok(vec![(from.into(), None), (to.into(), Some(state.find(from)?))]))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.rearrange(|state| state.find(path).map(|_| vec![(path.into(), None)]))
    }
}

struct SimulatedFile {
    disk: SimulatedDisk,
    inode: usize,
}

impl StoredFile for SimulatedFile {
    fn stamp(&self) -> io::Result<Stamp> {
        self.disk.call(|state, _| Ok(state.inodes[self.inode].stamp()))
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        self.disk.call(|state, _| {
            let bytes = state.inodes[self.inode].bytes().get(offset as usize..);
            io::Read::read_exact(&mut bytes.unwrap_or_default(), into)
        })
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.disk.call(|state, fails| {
            let length = if fails { state.rng.usize(..=bytes.len()) } else { bytes.len() };
            state.inodes[self.inode].write(offset as usize, &bytes[..length]);
            Ok(())
        })
    }

    fn truncate(&self, length: u64) -> io::Result<()> {
        self.disk.call(|state, fails| {
            if !fails || state.rng.bool() {
                state.inodes[self.inode].resize(length as usize);
            }
            Ok(())
        })
    }

    fn sync(&self) -> io::Result<()> {
        self.disk.call(|DiskState { inodes, rng, powered, .. }, fails| {
            if *powered {
                inodes[self.inode].sync(|| !fails || rng.bool());
            }
            Ok(())
        })
    }
}

impl SimulatedDisk {
    /// Counts a call. `work` is told whether to stop half way, at a place of its choosing.
    fn call<T>(&self, work: impl FnOnce(&mut DiskState, bool) -> io::Result<T>) -> io::Result<T> {
        let state = &mut *self.0.lock();
        if !state.powered {
            return Err(Errno::EIO.into());
        }
        let mishap = state.planned.remove(&state.calls);
        state.calls += 1;
        state.powered = mishap != Some(Mishap::PowerCut);
        let result = work(state, mishap.is_some());
        match mishap {
            None => result,
            Some(Mishap::PowerCut) => Err(Errno::EIO.into()),
            Some(Mishap::Error(errno)) => Err(errno.into()),
        }
    }

    /// A call that changes a directory. One that fails may have been made all the same.
    fn rearrange(
        &self,
        change: impl FnOnce(&mut DiskState) -> io::Result<DirectoryChange>,
    ) -> io::Result<()> {
        self.call(|state, fails| {
            if !fails || state.rng.bool() {
                let change = change(state)?;
                apply(&mut state.names, &change);
                state.unsynced.push(change);
            }
            Ok(())
        })
    }

    fn inode(&self, path: &Path) -> io::Result<(usize, MappedMutexGuard<'_, Inode>)> {
        let state = self.0.lock();
        let Node::File(inode) = state.find(path)? else { return Err(Errno::EISDIR.into()) };
        Ok((inode, MutexGuard::map(state, |state| &mut state.inodes[inode])))
    }
}

impl DiskState {
    fn find(&self, path: &Path) -> io::Result<Node> {
        let home = (path == self.home).then_some(Node::Directory);
        home.or(self.names.get(path).copied()).ok_or(ErrorKind::NotFound.into())
    }
}
