//! One file's bytes: those that read back, and those that a power cut would leave.

use std::collections::BTreeSet;

use fastrand::Rng;
use stepin::storage::Stamp;

pub const SECTOR: usize = 512;

#[derive(Default)]
pub struct Inode {
    /// What reads back.
    cached: Vec<u8>,
    durable: Vec<u8>,
    dirty: BTreeSet<usize>,
    /// Each length that it has had since its last sync.
    lengths: Vec<usize>,
    changed: i64,
}

impl Inode {
    pub fn bytes(&self) -> &[u8] {
        &self.cached
    }

    pub fn stamp(&self) -> Stamp {
        Stamp { length: self.cached.len() as u64, changed: self.changed }
    }

    pub fn resize(&mut self, length: usize) {
        let short = length.min(self.cached.len());
        let long = length.max(self.cached.len());
        if short < long {
            self.dirty.extend(short / SECTOR..long.div_ceil(SECTOR));
            self.cached.resize(length, 0);
            self.lengths.push(length);
        }
        self.changed += 1;
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        let end = offset + bytes.len();
        if !bytes.is_empty() {
            self.resize(end.max(self.cached.len()));
            self.cached[offset..end].copy_from_slice(bytes);
            self.dirty.extend(offset / SECTOR..end.div_ceil(SECTOR));
        }
    }

    /// A sync that saves those dirty sectors that `lands` picks, and drops the rest for good.
    pub fn sync(&mut self, lands: impl FnMut() -> bool) {
        self.write_back(self.cached.len(), lands);
        self.lengths.clear();
    }

    /// Keeps each unsynced sector, and one unsynced length, with the chance `share`.
    pub fn lose_power(&mut self, rng: &mut Rng, share: f32) {
        let length = rng.choice(std::mem::take(&mut self.lengths)).filter(|_| rng.f32() < share);
        self.write_back(length.unwrap_or(self.durable.len()), || rng.f32() < share);
        self.cached = self.durable.clone();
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
