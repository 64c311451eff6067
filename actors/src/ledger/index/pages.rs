//! The part of the indexes that is on disk. Every read of it is checked.
//!
//! A list's entries lie in extents of one file, each twice as long as the one before, and sled
//! says where each extent is. It is given no more than that, because opening it takes time for
//! every byte that it was ever written.
//!
//! sled may panic, or lose or alter a key without a word. So a list's length is kept outside it,
//! and each entry carries a check of its own place. Anything amiss is [`Stale`].

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::time::Duration;

use super::list::{IndexEntry, List, OFFSET_BITS, TAG_BITS};
use crate::ledger::tenancy::Location;
use crate::model::Digest;

const ENTRY_BYTES: u64 = 16;
const CACHE_BYTES: u64 = 1 << 20;
/// On disk, an entry's 128 bits are its `seq` in 40, its offset, its tag, and then this check.
const CHECK_BITS: u32 = 32;

/// The indexes cannot be believed, and must be made again from the journal.
#[derive(Debug, thiserror::Error)]
#[error("the index is stale: {0}")]
pub(in crate::ledger) struct Stale(pub String);

impl From<std::io::Error> for Stale {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

pub(in crate::ledger) struct Pages {
    /// Names this build of the indexes, so that an entry of another one never passes.
    pub build: u32,
    index: Location,
    /// Opened on first need, which a small world never has.
    files: OnceLock<Result<IndexFiles, String>>,
}

struct IndexFiles {
    extents: sled::Db,
    entries: File,
}

/// Some of a list's places that lie in one extent.
struct Stretch {
    key: Vec<u8>,
    /// The places that the whole extent holds.
    extent: Range<u64>,
    places: Range<u64>,
    salt: u64,
}

impl Pages {
    pub fn new(index: Location, build: u32) -> Self {
        Self { build, index, files: OnceLock::new() }
    }

    /// Opens the files now, which the first read would otherwise wait for.
    pub fn open_early(&self) {
        let _ = self.files();
    }

    /// The entries at these places in a list.
    pub fn read(&self, list: &List, places: Range<u64>) -> Result<Vec<IndexEntry>, Stale> {
        let mut entries = Vec::new();
        for stretch in self.stretches(list, places) {
            let files = self.files()?;
            let start =
                files.find(&stretch)?.ok_or_else(|| Stale("an extent is missing".into()))?;
            let mut bytes =
                vec![0; ((stretch.places.end - stretch.places.start) * ENTRY_BYTES) as usize];
            files.entries.read_exact_at(&mut bytes, stretch.offset_from(start))?;
            for (place, bytes) in stretch.places.clone().zip(bytes.as_chunks().0) {
                entries.push(
                    stretch
                        .decode(place, *bytes)
                        .ok_or_else(|| Stale("an entry is damaged".into()))?,
                );
            }
        }
        Ok(entries)
    }

    /// Adds `entries` to a list that has `length` so far. One flush at a time calls this.
    pub fn extend(&self, list: &List, length: u64, entries: &[IndexEntry]) -> Result<(), Stale> {
        let files = self.files()?;
        let mut rest = entries.iter();
        for stretch in self.stretches(list, length..length + entries.len() as u64) {
            let start = files.find(&stretch)?.map_or_else(|| files.allocate(&stretch), Ok)?;
            let bytes: Vec<u8> = stretch
                .places
                .clone()
                .zip(&mut rest)
                .flat_map(|(place, entry)| stretch.encode(place, entry))
                .collect();
            files.entries.write_all_at(&bytes, stretch.offset_from(start))?;
        }
        Ok(())
    }

    pub fn flush(&self) -> Result<(), Stale> {
        let Some(Ok(files)) = self.files.get() else { return Ok(()) };
        contained(|| files.extents.flush().map(drop))
    }

    fn stretches(&self, list: &List, places: Range<u64>) -> impl Iterator<Item = Stretch> {
        let name = serde_json::to_vec(list).expect("a list's name serialises");
        let salt = Digest::of(&[&self.build.to_be_bytes()[..], &name].concat()).prefix();
        // Most lists that many keys share never outgrow their first extent.
        let first = if matches!(list, List::Refs(_)) { 1024 } else { 256 };
        let extents =
            (0..).map(move |nth: u8| (nth, first * ((1 << nth) - 1)..first * ((2 << nth) - 1)));
        extents.take_while(move |(_, extent)| extent.start < places.end).filter_map(
            move |(nth, extent)| {
                let places = places.start.max(extent.start)..places.end.min(extent.end);
                (!places.is_empty()).then(|| Stretch {
                    key: [&name[..], &[nth]].concat(),
                    extent,
                    places,
                    salt,
                })
            },
        )
    }

    fn files(&self) -> Result<&IndexFiles, Stale> {
        let files = self.files.get_or_init(|| contained(|| self.open()).map_err(|stale| stale.0));
        files.as_ref().map_err(|error| Stale(error.clone()))
    }

    fn open(&self) -> sled::Result<IndexFiles> {
        // Each build has names of its own, since sled's lock can outlast its handle.
        let path = |name| self.index.path().join(format!("{name}-{:08x}", self.build));
        let config =
            sled::Config::new().path(path("sled")).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let mut tries = 0..40;
        let extents = loop {
            match config.open() {
                // A handle that this process has just dropped may hold the lock for a moment.
                Err(sled::Error::Io(error))
                    if error.to_string().contains("acquire lock") && tries.next().is_some() =>
                {
                    std::thread::sleep(Duration::from_millis(5));
                }
                opened => break opened?,
            }
        };
        let entries = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path("entries"))?;
        Ok(IndexFiles { extents, entries })
    }
}

impl IndexFiles {
    /// Where a stretch's extent begins in the file.
    fn find(&self, stretch: &Stretch) -> Result<Option<u64>, Stale> {
        let value = contained(|| self.extents.get(&stretch.key))?;
        let start = value.map(|value| value[..].try_into().map(u64::from_be_bytes));
        start.transpose().map_err(|_| Stale("an extent's place is damaged".into()))
    }

    fn allocate(&self, stretch: &Stretch) -> Result<u64, Stale> {
        let start = self.entries.metadata()?.len();
        self.entries.set_len(start + (stretch.extent.end - stretch.extent.start) * ENTRY_BYTES)?;
        contained(|| self.extents.insert(&stretch.key, &start.to_be_bytes()))?;
        Ok(start)
    }
}

impl Stretch {
    fn offset_from(&self, extent_start: u64) -> u64 {
        extent_start.saturating_add((self.places.start - self.extent.start) * ENTRY_BYTES)
    }

    fn encode(&self, place: u64, entry: &IndexEntry) -> [u8; ENTRY_BYTES as usize] {
        let fields = (u128::from(entry.seq) << OFFSET_BITS | u128::from(entry.offset)) << TAG_BITS
            | u128::from(entry.tag);
        (fields << CHECK_BITS | u128::from(self.check(place, fields))).to_be_bytes()
    }

    fn decode(&self, place: u64, bytes: [u8; ENTRY_BYTES as usize]) -> Option<IndexEntry> {
        let bits = u128::from_be_bytes(bytes);
        let fields = bits >> CHECK_BITS;
        let field = |shift: u32, width: u32| (fields >> shift) as u32 & ((1 << width) - 1);
        let entry = IndexEntry {
            seq: (fields >> (OFFSET_BITS + TAG_BITS)) as u64,
            offset: field(TAG_BITS, OFFSET_BITS),
            tag: field(0, TAG_BITS),
        };
        (bits as u32 == self.check(place, fields)).then_some(entry)
    }

    fn check(&self, place: u64, fields: u128) -> u32 {
        let hash = foldhash::quality::FixedState::with_seed(self.salt);
        std::hash::BuildHasher::hash_one(&hash, (place, fields)) as u32
    }
}

fn contained<T>(call: impl FnOnce() -> sled::Result<T>) -> Result<T, Stale> {
    let result = catch_unwind(AssertUnwindSafe(call)).map_err(|_| Stale("sled panicked".into()))?;
    result.map_err(|error| Stale(error.to_string()))
}
