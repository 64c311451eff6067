//! A disk in memory that keeps what was written apart from what was synced.
//!
//! A power cut keeps any subset of the unsynced sectors, of the unsynced lengths and of the
//! unsynced directory operations. A failed sync drops some sectors for good, as Linux does: they
//! read back, but no later sync writes them unless they are written again.

mod calls;
mod inode;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use nix::errno::Errno;
use parking_lot::Mutex;

use self::inode::Inode;
use crate::accounts::Files;

/// Clones are the same disk.
#[derive(Clone)]
pub struct SimulatedDisk(Arc<Mutex<DiskState>>);

/// What can happen at a storage call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    /// The call is left half done, and it and all later ones fail until the power is back.
    PowerCut,
    /// The call is left half done, and fails with this error.
    Error(Errno),
}

#[derive(Clone, Copy, PartialEq)]
enum Node {
    Directory,
    File(usize),
}

type Names = BTreeMap<PathBuf, Node>;
/// Entries of one directory that change together, as the two of a rename do.
type DirectoryChange = Vec<(PathBuf, Option<Node>)>;

struct DiskState {
    home: PathBuf,
    inodes: Vec<Inode>,
    names: Names,
    durable_names: Names,
    unsynced: Vec<DirectoryChange>,
    calls: u64,
    planned: BTreeMap<u64, Mishap>,
    powered: bool,
    rng: Rng,
}

impl SimulatedDisk {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(DiskState {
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
            Some((path.strip_prefix(&state.home).ok()?.into(), state.inodes[*inode].bytes().into()))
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
            inode.lose_power(rng, share);
        }
        state.planned.clear();
        state.powered = true;
    }
}

fn apply(names: &mut Names, change: &DirectoryChange) {
    for (path, node) in change {
        match node {
            Some(node) => names.insert(path.clone(), *node),
            None => names.remove(path),
        };
    }
}
