//! The part of the indexes that is in sled, which is trusted with nothing.
//!
//! sled may panic, or lose or alter a key without a word. So a list's length is kept outside it,
//! its pages are numbered without gaps, and each carries a checksum. Anything amiss is [`Stale`].

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use super::{Entry, List};

/// Entries in a page.
pub(super) const PAGE: u64 = 64;
const ENTRY_BYTES: usize = 16;
const CACHE_BYTES: u64 = 1 << 20;

/// The indexes cannot be believed, and must be made again from the journal.
#[derive(Debug, thiserror::Error)]
#[error("the index is stale: {0}")]
pub(in crate::ledger) struct Stale(pub String);

pub(in crate::ledger) struct Pages {
    /// Names this build of the indexes, so that a page of another one never passes.
    pub build: u32,
    directory: PathBuf,
    /// Opened on first need, which a small world never has.
    db: OnceLock<Result<sled::Db, String>>,
}

impl Pages {
    pub fn new(index: &Path, build: u32) -> Self {
        // Each build has a directory of its own, since sled's lock can outlast its handle.
        Self { build, directory: index.join(format!("sled-{build:08x}")), db: OnceLock::new() }
    }

    /// The first `count` entries of a page.
    pub fn read(&self, list: &List, page: u64, count: usize) -> Result<Vec<Entry>, Stale> {
        let key = key(list, page);
        let value =
            self.with(|db| db.get(&key))?.ok_or_else(|| Stale("a page is missing".into()))?;
        let entries =
            value.split_last_chunk().filter(|(entries, sum)| self.checksum(&key, entries) == **sum);
        let entries =
            entries.and_then(|(entries, _)| entries.as_chunks::<ENTRY_BYTES>().0.get(..count));
        Ok(entries
            .ok_or_else(|| Stale("a page is damaged or old".into()))?
            .iter()
            .map(decode)
            .collect())
    }

    /// Adds `entries` to a list that has `length` so far.
    pub fn extend(&self, list: &List, length: u64, entries: &[Entry]) -> Result<(), Stale> {
        let (first, begun) = (length / PAGE, (length % PAGE) as usize);
        let mut all = if begun > 0 { self.read(list, first, begun)? } else { Vec::new() };
        all.extend(entries);
        for (page, entries) in (first..).zip(all.chunks(PAGE as usize)) {
            let (key, mut value) =
                (key(list, page), Vec::with_capacity(entries.len() * ENTRY_BYTES + 4));
            entries.iter().for_each(|entry| value.extend(encode(entry)));
            value.extend(self.checksum(&key, &value));
            self.with(|db| db.insert(key, value))?;
        }
        Ok(())
    }

    pub fn flush(&self) -> Result<(), Stale> {
        self.db.get().map_or(Ok(()), |_| self.with(|db| db.flush().map(drop)))
    }

    fn with<T>(&self, use_db: impl FnOnce(&sled::Db) -> sled::Result<T>) -> Result<T, Stale> {
        let db = self
            .db
            .get_or_init(|| contained(|| self.open()))
            .as_ref()
            .map_err(|error| Stale(error.clone()))?;
        contained(|| use_db(db)).map_err(Stale)
    }

    fn open(&self) -> sled::Result<sled::Db> {
        let config = sled::Config::new()
            .path(&self.directory)
            .cache_capacity(CACHE_BYTES)
            .flush_every_ms(None);
        // A handle that this process has just dropped may hold the lock for a moment.
        for _ in 0..40 {
            match config.open() {
                Err(sled::Error::Io(error)) if error.to_string().contains("acquire lock") => {
                    std::thread::sleep(Duration::from_millis(5));
                }
                opened => return opened,
            }
        }
        config.open()
    }

    fn checksum(&self, key: &[u8], entries: &[u8]) -> [u8; 4] {
        let mut sum = crc32fast::Hasher::new_with_initial(self.build);
        sum.update(key);
        sum.update(entries);
        sum.finalize().to_be_bytes()
    }
}

fn contained<T>(call: impl FnOnce() -> sled::Result<T>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(call))
        .map_err(|_| "sled panicked")?
        .map_err(|error| error.to_string())
}

fn key(list: &List, page: u64) -> Vec<u8> {
    let mut key = serde_json::to_vec(list).expect("a list's name serialises");
    key.extend(page.to_be_bytes());
    key
}

fn encode(entry: &Entry) -> [u8; ENTRY_BYTES] {
    (u128::from(entry.seq) << 64 | u128::from(entry.offset) << 32 | u128::from(entry.tag))
        .to_be_bytes()
}

fn decode(bytes: &[u8; ENTRY_BYTES]) -> Entry {
    let bits = u128::from_be_bytes(*bytes);
    Entry { seq: (bits >> 64) as u64, offset: (bits >> 32) as u32, tag: bits as u32 }
}
