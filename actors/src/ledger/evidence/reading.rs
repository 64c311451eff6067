//! Reads one file of a journal, and checks it within itself.

use std::io;
use std::path::Path;

use super::{Flaw, ListedFile};
use crate::ledger::segment::{Break, Chain, MAX_SEGMENT, Segment};
use crate::ledger::storage::DISK;
use crate::model::Digest;
use crate::model::records::{Body, Head};

/// One file, checked within itself.
pub(super) struct CheckedFile {
    /// Its path within the home or export.
    pub path: String,
    pub length: u64,
    /// Present if files are being hashed for an inventory.
    pub item: Option<ListedFile>,
    /// What its first record claims to follow.
    pub follows: Head,
    /// Its good records, each with its hash.
    pub records: Vec<(Digest, Body)>,
    /// What ended them early, and how many bytes that is if a crash can explain it.
    pub fault: Option<(Break, Option<u64>)>,
}

/// With `hash_file`, it is also hashed for an inventory.
pub(super) fn read(
    directory: &Path,
    segment: &Segment,
    hash_file: bool,
) -> Result<CheckedFile, Flaw> {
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
    let item = hash_file.then(|| ListedFile::of(path.clone(), &bytes));
    Ok(CheckedFile { path, length: bytes.len() as u64, item, follows, records, fault })
}
