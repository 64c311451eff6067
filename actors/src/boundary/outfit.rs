//! What an adapter gives an agent's program for one run. The adapters themselves lie above this
//! crate, and only describe: all that they ask for is checked and made here.

use std::path::{Path, PathBuf};

use stepin_host::protocol::{Bytes, Confinement, HostPattern, Program};

use super::agent_files::{AgentFiles, Entry};
use super::repository::project_of;
use super::sign_ins::SignIn;
use crate::model::activity::{Doing, Sign};
use crate::model::records::{AgentProgram, CallOutcome};
use crate::model::{Name, Refusal, Terms};

/// Knows agents' programs. Each method may block.
pub trait Outfitter: Send + Sync + 'static {
    /// The adapter for this command, if there is one.
    fn recognise(&self, argv: &[Bytes]) -> Option<Name>;

    /// What a run is to be given. It reads the disk, and changes nothing.
    fn outfit(&self, occasion: &Occasion<'_>) -> Result<Outfit, Refusal>;
}

/// A run that is about to start.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Occasion<'a> {
    /// Its adapter, and what is to be done about its tool calls.
    pub agent_program: &'a AgentProgram,
    /// How far it is confined.
    pub level: Confinement,
    /// Its command and directory, with the person's environment.
    pub program: &'a Program,
    /// The person's home directory.
    pub user_home: &'a Path,
    /// The agent's own directories, which a restart finds as it left them.
    pub files: &'a AgentFiles,
    /// The conversation to continue.
    pub conversation: Option<&'a Name>,
}

/// What a run is given.
#[derive(Clone, Debug, Default)]
pub struct Outfit {
    /// Its command.
    pub argv: Vec<Bytes>,
    /// The variables that it has in place of the person's: each with another value, or with none.
    pub variables: Vec<(Bytes, Option<Bytes>)>,
    /// What it is allowed if it is confined. A writable path that is missing is among `to_make`.
    pub terms: Terms,
    /// Those of its hosts that are held until its gate has checked in.
    pub model_hosts: Vec<HostPattern>,
    /// The hosts that nobody is asked about before its first prompt. They are turned away then.
    pub errand_hosts: Vec<HostPattern>,
    /// What is put into its [`AgentFiles`], or where its terms let it write, in this order.
    pub entries: Vec<(PathBuf, Entry)>,
    /// What is made among the person's files, if it is missing: an empty file, or else a directory.
    pub to_make: Vec<(PathBuf, bool)>,
    /// What is made there too, with these contents, unless it exists or cannot be.
    pub first_files: Vec<(PathBuf, Vec<u8>)>,
    /// The sign-ins that it shares with the person.
    pub sign_ins: Vec<SignIn>,
    /// The directories, from [`AgentFiles::shared`], that it may write.
    pub shared: Vec<PathBuf>,
    /// What it is doing at first.
    pub first: Option<Doing>,
    /// What its terminal tells.
    pub signs: Vec<Sign>,
    /// How the calls end that are still open when a sign ends a turn. With none, they stay open.
    pub left_open: Option<CallOutcome>,
    /// What a person would not expect of it, in sentences.
    pub remarks: Vec<String>,
}

impl Occasion<'_> {
    /// The top of its repository's main checkout, or else its directory. It blocks.
    pub fn project(&self) -> PathBuf {
        project_of(self.program.directory.as_path(), Some(self.user_home))
    }
}
