//! What the ledger asks of a disk.
//!
//! It assumes that nothing is durable until it is synced: not a file's bytes or length, and not a
//! directory's entries. It assumes that a power cut leaves each 512-byte sector old or new, and
//! that a rename is atomic.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use serde::{Deserialize, Serialize};

/// The files that must survive a crash: the journal, the root, the key and the payloads.
pub trait Storage: Send + Sync + 'static {
    /// Makes a private directory, unless it exists.
    fn create_dir(&self, path: &Path) -> io::Result<()>;
    /// Makes a directory's entries durable.
    fn sync_dir(&self, path: &Path) -> io::Result<()>;
    /// The files in a directory, in any order.
    fn list(&self, path: &Path) -> io::Result<Vec<FileInfo>>;
    /// Opens a file.
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn StoredFile>>;
    /// Gives a file a new name, in place of any file that has it.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Deletes a file.
    fn remove(&self, path: &Path) -> io::Result<()>;
}

/// How a file is opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// An existing file, to read.
    Read,
    /// An existing file, to read and write.
    Write,
    /// An empty file of mode 0600, in place of any that exists.
    Create,
}

/// An open file.
pub trait StoredFile: Send + Sync {
    /// Its length and its time of change.
    fn stamp(&self) -> io::Result<Stamp>;
    /// Fills `into` from `offset`, or fails.
    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()>;
    /// Writes all of `bytes` at `offset`. If it fails, any part may have been written.
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    /// Cuts it to `length`.
    fn truncate(&self, length: u64) -> io::Result<()>;
    /// Makes its bytes and length durable. If it fails, they may read back and yet not be.
    fn sync(&self) -> io::Result<()>;

    /// Writes `length` spaces at `offset`.
    fn write_spaces(&self, offset: u64, length: usize) -> io::Result<()> {
        self.write_at(offset, &vec![b' '; length])
    }
}

/// A directory's entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileInfo {
    /// The file's name.
    pub name: String,
    /// Its length and its time of change.
    pub stamp: Stamp,
}

/// What shows that a file has been touched, without reading it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// Its length.
    pub length: u64,
    /// Any number that moves when it is written.
    pub changed: i64,
}

impl dyn Storage {
    /// A whole file, unless it is longer than `limit`.
    pub(crate) fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let file = self.open(path, Access::Read)?;
        let length = file.stamp()?.length;
        if length > limit {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                format!("it is longer than {limit} bytes"),
            ));
        }
        let mut bytes = vec![0; length as usize];
        file.read_at(0, &mut bytes)?;
        Ok(bytes)
    }

    /// Writes a whole file durably, so that a crash leaves the old one or the new.
    pub(crate) fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let draft = path.with_added_extension("draft");
        let written = self.open(&draft, Access::Create).and_then(|file| {
            file.write_at(0, bytes)?;
            file.sync()
        });
        if let Err(error) = written {
            let _ = self.remove(&draft);
            return Err(error);
        }
        self.rename(&draft, path)?;
        self.sync_parent(path)
    }

    /// Makes a directory, durably.
    pub(crate) fn ensure_dir(&self, path: &Path) -> io::Result<()> {
        self.create_dir(path)?;
        self.sync_parent(path)
    }

    pub(crate) fn sync_parent(&self, path: &Path) -> io::Result<()> {
        self.sync_dir(path.parent().unwrap_or(path))
    }
}

/// Turns "not found" into `None`.
pub(crate) fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub(crate) fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// The real file system.
#[derive(Clone, Copy, Debug, Default)]
pub struct Disk;

/// [`Disk`], with the methods that every storage has.
pub(crate) const DISK: &dyn Storage = &Disk;

impl Storage for Disk {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        File::open(path)?.sync_all()
    }

    fn list(&self, path: &Path) -> io::Result<Vec<FileInfo>> {
        let mut files = Vec::new();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            if let Some(metadata) = found(entry.metadata())? {
                let name = entry.file_name().to_string_lossy().into_owned();
                files.push(FileInfo { name, stamp: stamp(&metadata) });
            }
        }
        Ok(files)
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn StoredFile>> {
        let (write, create) = (access != Access::Read, access == Access::Create);
        let mut options = File::options();
        options.read(true).write(write).create(create).truncate(create).mode(0o600);
        Ok(Box::new(options.open(path)?))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }
}

impl StoredFile for File {
    fn stamp(&self) -> io::Result<Stamp> {
        Ok(stamp(&self.metadata()?))
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        self.read_exact_at(into, offset)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn truncate(&self, length: u64) -> io::Result<()> {
        self.set_len(length)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }

    /// One large write would be cached as one large folio, which each later sync then writes whole.
    fn write_spaces(&self, offset: u64, length: usize) -> io::Result<()> {
        const PIECE: usize = 16 * 1024;
        (0..length).step_by(PIECE).try_for_each(|at| {
            self.write_all_at(&[b' '; PIECE][..PIECE.min(length - at)], offset + at as u64)
        })
    }
}

fn stamp(metadata: &fs::Metadata) -> Stamp {
    let changed = metadata.ctime().wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec());
    Stamp { length: metadata.len(), changed }
}
