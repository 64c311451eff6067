//! A disk in memory that keeps what was written apart from what was synced.
//!
//! A power cut keeps any subset of the unsynced sectors, of the unsynced lengths and of the
//! unsynced directory operations. A failed sync drops some sectors for good, as Linux does: they
//! read back, but no later sync writes them unless they are written again.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use nix::errno::Errno;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use stepin::storage::{Access, FileInfo, Stamp, Storage, StoredFile};

use crate::accounts::Files;

const SECTOR: usize = 512;

/// What can happen at a storage call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    /// The call is left half done, and it and all later ones fail until the power is back.
    PowerCut,
    /// The call is left half done, and fails with this error.
    Error(Errno),
}

#[derive(Default)]
struct Inode {
    /// What reads back.
    cached: Vec<u8>,
    durable: Vec<u8>,
    dirty: BTreeSet<usize>,
    /// Each length that it has had since its last sync.
    lengths: Vec<usize>,
    changed: i64,
}

#[derive(Clone, Copy, PartialEq)]
enum Node {
    Directory,
    File(usize),
}

type Names = BTreeMap<PathBuf, Node>;
/// Entries of one directory that change together, as the two of a rename do.
type Change = Vec<(PathBuf, Option<Node>)>;

struct State {
    home: PathBuf,
    inodes: Vec<Inode>,
    names: Names,
    durable_names: Names,
    unsynced: Vec<Change>,
    calls: u64,
    planned: BTreeMap<u64, Mishap>,
    powered: bool,
    rng: Rng,
}

/// Clones are the same disk.
#[derive(Clone)]
pub struct SimulatedDisk(Arc<Mutex<State>>);

impl SimulatedDisk {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            home: PathBuf::new(),
            inodes: Vec::new(),
            names: Names::new(),
            durable_names: Names::new(),
            unsynced: Vec::new(),
            calls: 0,
            planned: BTreeMap::new(),
            powered: true,
            rng: Rng::with_seed(seed),
        })))
    }

    /// The disk as the storage of `home`, a directory that is taken to be durable.
    pub fn mount(&self, home: &Path) -> Self {
        self.0.lock().home = home.into();
        self.clone()
    }

    /// Has `mishap` strike once `after` more calls have passed.
    pub fn plan(&self, after: u64, mishap: Mishap) {
        let state = &mut *self.0.lock();
        state.planned.insert(state.calls + after, mishap);
    }

    /// Whether all that was planned has struck.
    pub fn has_fired(&self) -> bool {
        self.0.lock().planned.is_empty()
    }

    pub fn calls(&self) -> u64 {
        self.0.lock().calls
    }

    pub fn is_powered(&self) -> bool {
        self.0.lock().powered
    }

    /// The files as they read back.
    pub fn files(&self) -> Files {
        let state = self.0.lock();
        let files = state.names.iter().filter_map(|(path, node)| {
            let Node::File(inode) = node else { return None };
            Some((path.strip_prefix(&state.home).ok()?.into(), state.inodes[*inode].cached.clone()))
        });
        files.collect()
    }

    /// Cuts the power, if it is still on, and brings it back with no mishap planned.
    pub fn power_cycle(&self) {
        let state = &mut *self.0.lock();
        let (rng, home) = (&mut state.rng, &state.home);
        // Keeping none or all is as likely as a mixture, which alone would hardly ever give them.
        let share = [0.0, 0.5, 0.9, 1.0][rng.usize(..4)];
        for change in state.unsynced.drain(..).filter(|_| rng.f32() < share) {
            apply(&mut state.durable_names, &change);
        }
        let kept = state.durable_names.clone();
        let is_reachable =
            |path: &Path| path.parent().is_some_and(|p| p == home || kept.contains_key(p));
        state.durable_names.retain(|path, _| is_reachable(path));
        state.names = state.durable_names.clone();
        for inode in &mut state.inodes {
            let lengths = std::mem::take(&mut inode.lengths);
            let length = rng.choice(lengths).filter(|_| rng.f32() < share);
            let length = length.unwrap_or(inode.durable.len());
            inode.write_back(length, || rng.f32() < share);
            inode.cached = inode.durable.clone();
        }
        state.planned.clear();
        state.powered = true;
    }

    /// Counts a call. `work` is told whether to stop half way, at a place of its choosing.
    fn call<T>(&self, work: impl FnOnce(&mut State, bool) -> io::Result<T>) -> io::Result<T> {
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
    fn rearrange(&self, change: impl FnOnce(&mut State) -> io::Result<Change>) -> io::Result<()> {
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

fn apply(names: &mut Names, change: &Change) {
    for (path, node) in change {
        match node {
            Some(node) => names.insert(path.clone(), *node),
            None => names.remove(path),
        };
    }
}

impl State {
    fn find(&self, path: &Path) -> io::Result<Node> {
        let home = (path == self.home).then_some(Node::Directory);
        home.or(self.names.get(path).copied()).ok_or(ErrorKind::NotFound.into())
    }
}

impl Inode {
    fn stamp(&self) -> Stamp {
        Stamp { length: self.cached.len() as u64, changed: self.changed }
    }

    fn resize(&mut self, length: usize) {
        let (short, long) = (length.min(self.cached.len()), length.max(self.cached.len()));
        if short < long {
            self.dirty.extend(short / SECTOR..long.div_ceil(SECTOR));
            self.cached.resize(length, 0);
            self.lengths.push(length);
        }
        self.changed += 1;
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) {
        let end = offset + bytes.len();
        if !bytes.is_empty() {
            self.resize(end.max(self.cached.len()));
            self.cached[offset..end].copy_from_slice(bytes);
            self.dirty.extend(offset / SECTOR..end.div_ceil(SECTOR));
        }
    }

    /// Makes `length` durable, with those dirty sectors that `lands` picks. All are then clean.
    fn write_back(&mut self, length: usize, mut lands: impl FnMut() -> bool) {
        self.durable.resize(length, 0);
        for sector in std::mem::take(&mut self.dirty).into_iter().filter(|_| lands()) {
            for at in sector * SECTOR..length.min((sector + 1) * SECTOR) {
                self.durable[at] = self.cached.get(at).copied().unwrap_or(0);
            }
        }
    }
}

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
            let is_here = |change: &mut Change| {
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
                return Ok(Change::new());
            }
            state.inodes.push(Inode::default());
            Ok(vec![(path.into(), Some(Node::File(state.inodes.len() - 1)))])
        })?;
        let (inode, mut contents) = self.inode(path)?;
        if access == Access::Create {
            contents.resize(0);
        }
        Ok(Box::new(File { disk: self.clone(), inode }))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.rearrange(|state| Ok(vec![(from.into(), None), (to.into(), Some(state.find(from)?))]))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.rearrange(|state| state.find(path).map(|_| vec![(path.into(), None)]))
    }
}

struct File {
    disk: SimulatedDisk,
    inode: usize,
}

impl StoredFile for File {
    fn stamp(&self) -> io::Result<Stamp> {
        self.disk.call(|state, _| Ok(state.inodes[self.inode].stamp()))
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        self.disk.call(|state, _| {
            let bytes = state.inodes[self.inode].cached.get(offset as usize..);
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
        self.disk.call(|State { inodes, rng, powered, .. }, fails| {
            let inode = &mut inodes[self.inode];
            if *powered {
                inode.write_back(inode.cached.len(), || !fails || rng.bool());
                inode.lengths.clear();
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What 200 power cuts leave of a file, after `work` on two synced sectors of `a`.
    fn survivors(work: impl Fn(&SimulatedDisk, &dyn StoredFile)) -> BTreeSet<Option<(u8, u8)>> {
        let (home, path) = (Path::new("/home"), Path::new("/home/file"));
        let cut = |seed| {
            let disk = SimulatedDisk::new(seed).mount(home);
            let file = disk.open(path, Access::Create).unwrap();
            file.write_at(0, &[b'a'; 2 * SECTOR]).and_then(|()| file.sync()).unwrap();
            work(&disk, &*file);
            disk.power_cycle();
            disk.files().get(Path::new("file")).map(|bytes| (bytes[0], bytes[SECTOR]))
        };
        (0..200).map(cut).collect()
    }

    fn overwrite(disk: &SimulatedDisk, file: &dyn StoredFile) {
        disk.sync_dir(Path::new("/home")).unwrap();
        file.write_at(0, &[b'b'; 2 * SECTOR]).unwrap();
    }

    #[test]
    fn a_cut_keeps_any_subset_of_what_is_unsynced_and_all_that_is_synced() {
        assert_eq!(survivors(|_, _| {}), [None, Some((b'a', b'a'))].into());
        assert_eq!(survivors(overwrite).len(), 4);
        let synced = survivors(|disk, file| {
            overwrite(disk, file);
            file.sync().unwrap();
        });
        assert_eq!(synced, [Some((b'b', b'b'))].into());
    }

    #[test]
    fn pages_of_a_failed_sync_read_back_and_a_later_sync_does_not_save_them() {
        let left = survivors(|disk, file| {
            overwrite(disk, file);
            disk.plan(0, Mishap::Error(Errno::EIO));
            assert!(file.sync().is_err() && file.sync().is_ok());
            assert_eq!(disk.files()[Path::new("file")], [b'b'; 2 * SECTOR]);
        });
        assert!(left.contains(&Some((b'a', b'a'))));
    }
}
