//! The hidden directory in which an export is written, and which then takes its name in one step.
//!
//! A note in the home says where it is, and is locked while its writer lives. So the draft of a
//! runtime that died can be found, and told from one that is under way.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::ledger::Home;
use crate::ledger::evidence::Inventory;
use crate::ledger::home_checks::check_free;
use crate::ledger::storage::{Disk, Storage, found};
use crate::model::{Code, Refusal};

/// How the names of a draft and of its note begin.
const PREFIX: &str = ".stepin-export-";
/// What a note's name has more, since its draft may lie in the home too.
const NOTE: &str = "note";
/// What an export holds, in the order in which it is moved.
const PARTS: [&str; 4] = ["ledger", "payloads", "root", Inventory::FILE];

/// An export that is not yet in its place. Dropping it blocks, to delete what was written.
pub struct ExportDraft {
    path: PathBuf,
    destination: PathBuf,
    note: Option<(PathBuf, File)>,
}

impl ExportDraft {
    pub(super) fn begin(home: &Path, destination: &Path) -> io::Result<Self> {
        let destination = std::path::absolute(destination)?;

        check_free(&destination)?;
        if found(fs::read_dir(&destination))?.is_some_and(|mut entries| entries.next().is_some()) {
            return Err(io::Error::other("the directory is not empty"));
        }
        let name = format!("{PREFIX}{:016x}", crate::entropy());
        // A rename does not leave its file system.
        let nearest = destination.ancestors().find(|path| path.is_dir()).unwrap_or(&destination);
        let path = nearest.join(&name);
        // The evidence must get out even if the home takes no more.
        let note = write_note(home.join(name).with_added_extension(NOTE), &destination).ok();
        let draft = Self { path, destination, note };
        DirBuilder::new().mode(0o700).create(&draft.path)?;
        Ok(draft)
    }

    /// Where to write the export.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Puts the finished export in its place, durably.
    pub fn publish(self) -> Result<(), Refusal> {
        let failed = |error| failed(&error).with_detail(self.destination.display());
        let nearest = self.path.parent().unwrap_or(&self.path);
        let is_inside = nearest == self.destination;
        let first_step = if is_inside {
            // A directory that exists may be a mount, or someone's working directory, so it stays.
            self.move_out(PARTS[0])
        } else {
            let parent = self.destination.parent().unwrap_or(nearest);
            Disk.create_dir(parent).and_then(|()| fs::rename(&self.path, &self.destination))
        };
        first_step.map_err(failed)?;
        let finish = || {
            self.finish_moving()?;
            let mut changed = self.destination.ancestors().filter(|path| path.starts_with(nearest));
            changed.try_for_each(|directory| Disk.sync_dir(directory))
        };
        finish().map_err(|error| {
            let message = format!("it may not be whole on the disk: {error}");
            Refusal { message, ..failed(error) }.after("the export was put in its place")
        })
    }

    fn move_out(&self, part: &str) -> io::Result<()> {
        fs::rename(self.path.join(part), self.destination.join(part))
    }

    /// Moves the other parts, if the first has been moved.
    fn finish_moving(&self) -> io::Result<()> {
        let holds = |part: &&str| self.path.join(part).exists();
        if holds(&PARTS[0]) || !holds(&Inventory::FILE) {
            return Ok(());
        }
        PARTS.into_iter().filter(holds).try_for_each(|part| self.move_out(part))
    }
}

impl Drop for ExportDraft {
    fn drop(&mut self) {
        // Whoever still writes to it fails at their next file, and one may get in before that.
        let dropped = self.path.with_added_extension("dropped");
        let remove = || found(fs::remove_dir_all(&dropped));
        let removed =
            found(fs::rename(&self.path, &dropped)).and_then(|_| remove().or_else(|_| remove()));
        if let (Ok(_), Some((note, _))) = (removed, &self.note) {
            let _ = fs::remove_file(note);
        }
    }
}

fn write_note(path: PathBuf, destination: &Path) -> io::Result<(PathBuf, File)> {
    let mut file = File::create_new(&path)?;
    let mut write = || {
        file.lock()?;
        file.write_all(destination.as_os_str().as_bytes())?;
        file.sync_all()
    };
    write().inspect_err(|_| drop(fs::remove_file(&path)))?;
    Ok((path, file))
}

impl Home {
    /// Deletes what is left of exports whose runtime died. Says whether any is still under way.
    pub fn clear_unfinished_exports(&self) -> bool {
        let entries = fs::read_dir(self.path()).into_iter().flatten().flatten();
        let notes = entries.filter(|entry| {
            entry.file_name().as_bytes().starts_with(PREFIX.as_bytes())
                && entry.path().extension() == Some(NOTE.as_ref())
        });
        notes.filter(|note| matches!(clear(note), Err(TryLockError::WouldBlock))).count() > 0
    }
}

fn clear(note: &fs::DirEntry) -> Result<(), TryLockError> {
    let mut file = File::open(note.path()).map_err(TryLockError::Error)?;
    file.try_lock()?;
    let mut destination = Vec::new();
    // One that is empty has yet to be locked by its writer.
    if file.read_to_end(&mut destination).map_err(TryLockError::Error)? == 0 {
        return Ok(());
    }
    let destination = PathBuf::from(OsString::from_vec(destination));
    let is_there = |path: &PathBuf| path.exists() || path.with_added_extension("dropped").exists();
    let name = Path::new(&note.file_name()).with_extension("");
    let mut places = destination.ancestors().map(|directory| directory.join(&name));
    let path = places.find(is_there).unwrap_or_else(|| destination.join(&name));
    let draft = ExportDraft { path, destination, note: Some((note.path(), file)) };
    draft.finish_moving().map_err(TryLockError::Error)
}

pub(super) fn failed(error: &io::Error) -> Refusal {
    Refusal::new(Code::ExportFailed, format!("no export was made: {error}"))
}
