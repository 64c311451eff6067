//! The directories that stepin keeps for an agent's program, for as long as its worker is listed.
//!
//! The agent can write some of them, and so could have left a link there to any file of the
//! person's. Nothing here follows one.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use nix::fcntl::{AT_FDCWD, OFlag, OpenHow, ResolveFlag, openat2};

use crate::ledger::Home;
use crate::ledger::storage::found;
use crate::model::{Digest, WorkerRef};

/// No settings or sign-in are longer.
const MAX_FILE: u64 = 64 << 20;

/// One agent's paths. None has a link in it.
#[derive(Clone, Debug)]
pub struct AgentFiles {
    pub(crate) top: PathBuf,
    /// It can write here, and a restart finds what it wrote.
    pub own: PathBuf,
    /// It can only read here. This is made anew for each run.
    pub given: PathBuf,
    /// Where its hooks leave what the runtime does not take.
    pub(crate) spool: PathBuf,
}

/// What is put at a path among [`AgentFiles`], with any directories above it.
#[derive(Clone, Debug)]
pub enum Entry {
    /// A directory. One that is there keeps what it holds.
    Directory,
    /// A link, in place of any file or link that is there.
    Link(PathBuf),
    /// A file, likewise.
    File(Vec<u8>),
}

impl AgentFiles {
    /// It blocks, for a moment.
    pub(crate) fn of(agent: &WorkerRef, home: &Home) -> Self {
        let top = Self::of_all(home).join(agent.to_string());
        Self { own: top.join("own"), given: top.join("given"), spool: top.join("spool"), top }
    }

    pub(crate) fn of_all(home: &Home) -> PathBuf {
        home.path().canonicalize().map_or(home.clone(), Home::new).programs()
    }

    /// A directory that stands for the person's directory `real`, for all workers alike.
    pub fn shared(&self, real: &Path) -> PathBuf {
        let hash = Digest::of(real.as_os_str().as_encoded_bytes());
        self.top.with_file_name(format!("shared-{:.12}", hash.to_string()))
    }

    /// What a plain file among these holds, if there is one at `path`.
    pub fn read(&self, path: &Path) -> Option<Vec<u8>> {
        Some(read(path).ok()??.0)
    }

    /// Makes them ready for a run. An entry may also lie in one of the directories `further`.
    pub(crate) fn lay_out(
        &self,
        entries: &[(PathBuf, Entry)],
        further: &[&Path],
    ) -> io::Result<()> {
        let all = self.top.parent().unwrap_or(&self.top);
        found(fs::remove_dir_all(&self.given))?;
        let mut private = DirBuilder::new();
        private.recursive(true).mode(0o700);
        [&self.own, &self.given].into_iter().try_for_each(|path| private.create(path))?;
        put(&self.spool, &Entry::File(Vec::new()))?;
        for (path, entry) in entries {
            let is_within = further.iter().chain([&all]).any(|top| path.starts_with(top))
                && !path.iter().any(|part| part == "..");
            let made =
                if is_within { put(path, entry) } else { Err(io::ErrorKind::InvalidInput.into()) };
            made.map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
        }
        Ok(())
    }
}

/// A path whose directory has been opened, by way of no link.
pub(super) struct Pinned {
    _directory: OwnedFd,
    pub path: PathBuf,
}

impl Pinned {
    pub fn new(path: &Path) -> io::Result<Self> {
        let (above, name) =
            path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
        let _directory = open(above, OFlag::O_PATH | OFlag::O_DIRECTORY)?;
        let path = Path::new(&format!("/proc/self/fd/{}", _directory.as_raw_fd())).join(name);
        Ok(Self { _directory, path })
    }

    /// Puts a file of this user's alone there, whole or not at all.
    pub fn write(&self, bytes: &[u8], is_durable: bool) -> io::Result<()> {
        let draft = self.path.with_added_extension("stepin-draft");
        found(fs::remove_file(&draft))?;
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
        file.write_all(bytes)?;
        if is_durable {
            file.sync_all()?;
        }
        fs::rename(draft, &self.path)
    }
}

/// What the plain file at `path` holds, and when it was written. It is `None` if nothing is there.
pub(super) fn read(path: &Path) -> io::Result<Option<(Vec<u8>, SystemTime)>> {
    let Some(file) = found(open(path, OFlag::O_RDONLY | OFlag::O_NONBLOCK))? else {
        return Ok(None);
    };
    let (file, mut bytes) = (File::from(file), Vec::new());
    let about = file.metadata()?;
    if !about.is_file() || about.len() > MAX_FILE {
        return Err(io::ErrorKind::InvalidData.into());
    }
    file.take(MAX_FILE).read_to_end(&mut bytes)?;
    Ok(Some((bytes, about.modified()?)))
}

fn open(path: &Path, flags: OFlag) -> io::Result<OwnedFd> {
    let how = OpenHow::new().flags(flags | OFlag::O_CLOEXEC);
    Ok(openat2(AT_FDCWD, path, how.resolve(ResolveFlag::RESOLVE_NO_SYMLINKS))?)
}

fn put(path: &Path, entry: &Entry) -> io::Result<()> {
    let place = Pinned::new(path).or_else(|error| {
        put(path.parent().ok_or(error)?, &Entry::Directory)?;
        Pinned::new(path)
    })?;
    let is_directory = place.path.symlink_metadata().is_ok_and(|it| it.is_dir());
    match entry {
        // The program has made one of its own there, which may hold its work.
        Entry::Directory | Entry::Link(_) if is_directory => Ok(()),
        Entry::File(bytes) => place.write(bytes, false),
        Entry::Directory => {
            found(fs::remove_file(&place.path))?;
            DirBuilder::new().mode(0o700).create(&place.path)
        }
        Entry::Link(target) => {
            found(fs::remove_file(&place.path))?;
            symlink(target, &place.path)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_link_that_an_agent_has_left_is_followed() {
        let place = tempfile::tempdir().unwrap();
        let (persons, home) = (place.path().join("persons"), Home::new(place.path()));
        fs::create_dir(&persons).unwrap();
        fs::write(persons.join("key"), "secret").unwrap();
        let files = AgentFiles::of(&WorkerRef::mint(1), &home);
        files.lay_out(&[], &[]).unwrap();
        symlink(&persons, files.own.join("state")).unwrap();
        symlink(persons.join("key"), files.own.join("settings")).unwrap();

        let paths = ["state/key", "settings"].map(|name| files.own.join(name));
        assert_eq!(paths.each_ref().map(|path| files.read(path)), [None, None]);
        files.lay_out(&paths.clone().map(|path| (path, Entry::File(b"new".into()))), &[]).unwrap();
        assert!(paths.iter().all(|path| files.read(path).unwrap() == b"new"));
        assert_eq!(fs::read(persons.join("key")).unwrap(), b"secret");
    }
}
