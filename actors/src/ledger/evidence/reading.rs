//! Reads a journal's files on several threads, and hands them over in order.

use std::io;
use std::num::NonZero;
use std::path::Path;
use std::sync::mpsc::sync_channel;
use std::thread;

use super::{Flaw, Item};
use crate::ledger::segment::{Break, Chain, MAX_SEGMENT, Segment};
use crate::ledger::storage::DISK;
use crate::model::Digest;
use crate::model::records::{Body, Head};

/// Each thread holds one file, so this bounds the memory.
const MAX_THREADS: usize = 3;

/// One file, checked within itself.
pub(super) struct Part {
    /// Its path within the home or export.
    pub path: String,
    pub length: u64,
    /// Present if files are being hashed for an inventory.
    pub item: Option<Item>,
    /// What its first record claims to follow.
    pub follows: Head,
    /// Its good records, each with its hash.
    pub records: Vec<(Digest, Body)>,
    /// What ended them early, and how many bytes that is if a crash can explain it.
    pub fault: Option<(Break, Option<u64>)>,
}

/// Gives each file of `directory/ledger` to `take`, until that finds a flaw.
pub(super) fn read_in_order(
    directory: &Path,
    segments: &[Segment],
    hash_files: bool,
    mut take: impl FnMut(Part) -> Result<(), Flaw>,
) -> Result<(), Flaw> {
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    thread::scope(|scope| {
        let lane = |first| {
            let (parts, lane) = sync_channel(0);
            let mut mine = segments.iter().skip(first).step_by(threads);
            scope.spawn(move || {
                mine.try_for_each(|segment| parts.send(read(directory, segment, hash_files)).ok())
            });
            lane
        };
        let lanes: Vec<_> = (0..threads).map(lane).collect();
        lanes
            .iter()
            .cycle()
            .take(segments.len())
            .try_for_each(|lane| take(lane.recv().map_err(Flaw::new)??))
    })
}

fn read(directory: &Path, segment: &Segment, hash_file: bool) -> Result<Part, Flaw> {
    let path = format!("ledger/{}", segment.name);
    let read = || DISK.read(&directory.join(&path), MAX_SEGMENT);
    let bytes = match read() {
        // A running daemon has just trimmed it.
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => read(),
        bytes => bytes,
    };
    let bytes =
        bytes.map_err(|error| Flaw::new(format!("it cannot be read: {error}")).within(&path))?;
    let mut chain = Chain::trusting(&bytes, segment.first);
    let (follows, mut records) = (chain.head, Vec::new());
    let fault = loop {
        match chain.next_line() {
            Ok(Some((_, line))) => match line.at().and_then(|_| line.body()) {
                Ok(body) => records.push((line.hash, body)),
                Err(fault) => break Some((fault.into(), None)),
            },
            Ok(None) => break None,
            Err(fault) => {
                let torn = chain.is_torn(&fault).then(|| chain.remainder().len() as u64);
                break Some((fault, torn));
            }
        }
    };
    let item = hash_file.then(|| Item::of(path.clone(), &bytes));
    Ok(Part { path, length: bytes.len() as u64, item, follows, records, fault })
}
