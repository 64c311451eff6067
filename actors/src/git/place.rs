//! Where stepin's worktrees lie: `~/.local/share/stepin/worktrees/PROJECT/BRANCH`.
//!
//! Within the checkout they would be searched, built and cleaned with it, and in its git data every
//! worker of the repository could write to them. Beside each is a note, where no worker writes, by
//! which it is known also once its worker has been removed.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use stepin_host::protocol::Program;
use stepin_host::sys::path::resolve;

use crate::boundary::{Checkout, bytes_of};
use crate::model::Worktree;

const MAX_NAME: usize = 100;

/// The directory that holds the worktrees of each project, for a person with this environment.
pub(super) fn root(person: &Program) -> io::Result<PathBuf> {
    let variable = |name| person.variable(name).map(Path::new).filter(|it| it.is_absolute());
    let usual = || Some(variable("HOME")?.join(".local/share"));
    let data = variable("XDG_DATA_HOME").map(Path::to_owned).or_else(usual);
    resolve(&data.ok_or_else(|| io::Error::other("HOME is not set"))?.join("stepin/worktrees"))
}

/// `text` as a name that suits both a directory and a branch.
pub(super) fn plain_name(text: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || letter == '_';
    let name = Vec::from_iter(text.split(|it| !is_plain(it)).filter(|it| !it.is_empty())).join("-");
    match &name[..name.floor_char_boundary(MAX_NAME)] {
        "" | "HEAD" => "work".into(),
        name => name.into(),
    }
}

/// `name`, `name-2`, `name-3` and so on.
pub(crate) fn numbered(name: String) -> impl Iterator<Item = String> {
    [name.clone()].into_iter().chain((2..).map(move |nth| format!("{name}-{nth}")))
}

/// Makes an empty directory in `parent`, named after `branch`, at a path that is not `taken`.
pub(super) fn make_directory(
    parent: &Path,
    branch: &str,
    taken: impl Fn(&Path) -> bool,
) -> io::Result<PathBuf> {
    fs::create_dir_all(parent)?;
    let mut paths = numbered(plain_name(branch)).map(|it| parent.join(it)).filter(|it| !taken(it));
    let made = paths.find_map(|path| match fs::create_dir(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => None,
        made => Some(made.map(|()| path)),
    });
    made.expect("there are more numbers than directories")
}

impl Worktree {
    /// The one that holds `directory`, for a person with this environment.
    pub(crate) fn around(directory: &Path, person: &Program) -> Option<Self> {
        let root = root(person).ok()?;
        let top = directory.ancestors().find(|it| it.ancestors().nth(2) == Some(&root))?;
        Self::noted_at(top).filter(|it| it.top() == top && it.is_sound())
    }

    pub(crate) fn top(&self) -> &Path {
        self.directory.as_path()
    }

    /// Whether it is still there, and no other has taken its place.
    pub(crate) fn exists(&self) -> bool {
        self.top().is_dir() && Self::noted_at(self.top()).is_none_or(|noted| noted == *self)
    }

    pub(super) fn checkout(&self) -> Checkout {
        let [top, git, common] =
            [&self.directory, &self.git, &self.common].map(|it| it.as_path().into());
        Checkout { top, git, common }
    }

    /// Whether git's files still lead from it to its repository, and back.
    pub(super) fn is_sound(&self) -> bool {
        Checkout::trusted(self.top(), None) == Some(self.checkout())
    }

    pub(super) fn write_note(&self) -> io::Result<()> {
        fs::write(beside(self.top(), "json"), serde_json::to_vec(self)?)
    }

    /// Deletes its note, and its project's directory if that is then empty.
    pub(super) fn forget(&self) {
        if Self::noted_at(self.top()).as_ref() == Some(self) {
            let _ = fs::remove_file(beside(self.top(), "json"));
        }
        let _ = self.top().parent().map(fs::remove_dir);
    }

    fn noted_at(top: &Path) -> Option<Self> {
        serde_json::from_slice(&bytes_of(&beside(top, "json"))?).ok()
    }
}

/// A hidden path beside a worktree. No worktree's own name has a dot.
pub(super) fn beside(top: &Path, extension: &str) -> PathBuf {
    top.with_file_name(format!(".{}.{extension}", top.file_name().unwrap_or_default().display()))
}
