//! The files that belong to one run's host.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use crate::boundary::{SCRATCH, remove_tree};
use crate::ledger::Home;
use crate::model::records::Launch;

/// Their paths, in a home as it is named at one moment. Each method but `of` blocks.
pub(crate) struct HostFiles {
    /// Where the host listens.
    pub socket: PathBuf,
    /// Says whose host listens there, for when the ledger cannot.
    pub tag: PathBuf,
    /// A confined run's own temporary directory.
    pub scratch: Option<PathBuf>,
    /// What a confined run's protected paths held, for as long as it could change them.
    pub seen: PathBuf,
    /// What its agent's program has said, for as long as it runs.
    pub said: PathBuf,
}

impl HostFiles {
    pub fn of(launch: &Launch, home: &Home) -> Self {
        let run = format!("{}-{}", launch.worker_ref, launch.worker_generation);
        let socket = home.hosts().join(format!("{run}.sock"));
        let scratch = launch.confined.then(|| format!("{SCRATCH}{run}").into());
        Self {
            tag: socket.with_extension("json"),
            seen: socket.with_extension("seen"),
            said: socket.with_extension("said"),
            socket,
            scratch,
        }
    }

    /// Makes `hosts/` if it is gone, and never the home.
    pub fn make_directory(home: &Home) -> io::Result<()> {
        match DirBuilder::new().mode(0o700).create(home.hosts()) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            made => made,
        }
    }

    /// The runs that have a tag in this home.
    pub fn tagged(home: &Home) -> io::Result<Vec<Launch>> {
        let files = fs::read_dir(home.hosts())?.flatten().flat_map(|entry| fs::read(entry.path()));
        Ok(files.flat_map(|tag| serde_json::from_slice(&tag)).collect())
    }

    /// Writes the tag if it can. On a full disk the worker matters more, since only a sealed world
    /// needs the tag.
    pub fn write_tag(&self, launch: &Launch) {
        let _ = fs::write(&self.tag, serde_json::to_vec(launch).expect("a launch serialises"));
    }

    pub fn delete(&self) {
        let _ = [&self.socket, &self.tag, &self.seen, &self.said].map(fs::remove_file);
        let _ = self.scratch.as_deref().map(remove_tree);
    }
}
