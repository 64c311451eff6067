//! Running git on files that an agent has written.
//!
//! Settings, attributes and submodules can make git run any program. So it runs confined, with no
//! network, and is told where the git data are instead of being left to look. Where nothing can be
//! confined, each way to run a program is turned off instead.

use std::ffi::OsStr;
use std::fmt::Display;
use std::fs::DirBuilder;
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use stepin_host::confine::{Bounds, Finished, Sandbox, Support};
use stepin_host::protocol::{Bytes, Confinement, Program};
use stepin_host::sys::identity::Mark;

use crate::boundary::{Checkout, SCRATCH, Surroundings, remove_tree};
use crate::model::{Code, Refusal};

/// What a person is told wherever git has run unconfined.
pub const GIT_UNCONFINED: &str = "This machine cannot confine git, so its filters were off.";

/// As base64, this still fits a reply on the socket.
const MAX_OUTPUT_MIB: u64 = 32;

/// All that git gets of the person's environment, besides the `PATH`.
const INHERITED: [&str; 5] =
    ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"];

const VARIABLES: [(&str, &str); 6] = [
    ("LC_ALL", "C"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_ALLOW_PROTOCOL", "none"),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("NOTHING", ""),
];

/// Otherwise git could run a program, overlook a change, or spell a name in octal.
const SETTINGS: [&str; 10] = [
    "core.quotePath=false",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=",
    "log.showSignature=false",
    "submodule.recurse=false",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.checkStat=default",
    "core.trustctime=true",
];

/// What git is run with.
#[derive(Clone)]
pub(crate) struct GitMeans {
    /// A program with the person's environment.
    pub person: Program,
    /// stepin's own files.
    pub private: Vec<PathBuf>,
    pub mark: Mark,
    /// For all the commands in one sandbox.
    pub limit: Duration,
}

/// Git in one checkout.
pub(super) struct Git {
    pub checkout: Checkout,
    /// With the arguments that come before each command.
    program: Program,
    shared: Rc<Shared>,
}

/// What git in a checkout shares with git in its submodules.
struct Shared {
    sandbox: Sandbox,
    level: Confinement,
    person: Program,
    began: Instant,
    limit: Duration,
    scratch: Scratch,
}

/// A temporary directory.
struct Scratch(PathBuf);

impl GitMeans {
    pub(super) fn user_home(&self) -> Option<PathBuf> {
        Path::new(self.person.variable("HOME")?).canonicalize().ok()
    }

    /// Git that can write nothing in the repository.
    pub(super) fn reading(&self, checkout: &Checkout) -> Result<Git, Refusal> {
        let mut git = self.writing(checkout, &[])?;
        // Git LFS stores each file that it is asked about.
        let mut storage = Bytes::from("lfs.storage=");
        storage.0.extend(Bytes::from(git.scratch().join("lfs")).0);
        git.program.argv.extend(["-c".into(), storage]);
        Ok(git)
    }

    /// Git that can write below these paths.
    pub(super) fn writing(&self, checkout: &Checkout, paths: &[&Path]) -> Result<Git, Refusal> {
        let unconfined = |error| failed(format_args!("git could not be confined: {error}"));
        let (level, scratch) = (Support::at_best().level, Scratch::new().map_err(unconfined)?);
        let around = Surroundings::of(&self.person, self.private.clone(), None);
        let policy = around.policy_in(level, checkout, paths, &scratch.0);
        let sandbox = Sandbox::build(policy, self.mark).map_err(unconfined)?;
        let (person, began, limit) = (self.person.clone(), Instant::now(), self.limit);
        Git::new(checkout, Rc::new(Shared { sandbox, level, person, began, limit, scratch }))
    }
}

impl Git {
    fn new(checkout: &Checkout, shared: Rc<Shared>) -> Result<Self, Refusal> {
        let settings = SETTINGS.into_iter().flat_map(|setting| ["-c", setting]);
        let program = Program {
            argv: ["git"].into_iter().chain(settings).map(Bytes::from).collect(),
            directory: Bytes::from(&checkout.top),
            environment: environment(&shared.person, checkout, &shared.scratch.0),
            ..shared.person.clone()
        };
        let mut git = Self { checkout: checkout.clone(), program, shared };
        if !git.is_confined() {
            git.turn_filters_off()?;
        }
        Ok(git)
    }

    /// Git in a checkout that lies within this one, with the same rights and the same time.
    pub fn within(&self, checkout: &Checkout) -> Result<Self, Refusal> {
        Self::new(checkout, self.shared.clone())
    }

    pub fn is_confined(&self) -> bool {
        self.shared.level != Confinement::None
    }

    /// A directory that it can always write to.
    pub fn scratch(&self) -> &Path {
        &self.shared.scratch.0
    }

    pub fn use_index(&mut self, file: &Path) {
        self.program.set_variable("GIT_INDEX_FILE", file);
    }

    /// The output of a command that must succeed.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>, Refusal> {
        self.feed(arguments, &[])
    }

    /// The same, as text without its last newline.
    pub fn text(&self, arguments: &[&str]) -> Result<String, Refusal> {
        self.run(arguments).map(|output| as_text(&output))
    }

    /// The same, or `None` if the command says no.
    pub fn ask(&self, arguments: &[&str]) -> Result<Option<String>, Refusal> {
        let Finished { succeeded, output, .. } = self.finish(arguments, &[])?;
        Ok(succeeded.then(|| as_text(&output)))
    }

    /// [`Self::run`], with this as its standard input.
    pub fn feed(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Vec<u8>, Refusal> {
        let Finished { succeeded, output, errors } = self.finish(arguments, input)?;
        if succeeded {
            return Ok(output);
        }
        let errors = as_text(&errors);
        let fatal = errors.lines().rev().find_map(|line| line.strip_prefix("fatal: "));
        let why = fatal.or(errors.lines().last()).unwrap_or("it gave no reason");
        let command = arguments[0].as_ref().display();
        Err(failed(format_args!("`git {command}` failed: {}", why.trim_end_matches('.'))))
    }

    /// The commit that `name` stands for, if it stands for one.
    pub fn commit(&self, name: &str) -> Result<Option<String>, Refusal> {
        self.ask(&["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")])
    }

    /// The branch that is checked out, if one is.
    pub fn branch(&self) -> Result<Option<String>, Refusal> {
        let head = self.ask(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(head.and_then(|head| Some(head.strip_prefix("refs/heads/")?.into())))
    }

    /// How many commits `git rev-list` gives with these arguments.
    pub fn count_commits(&self, which: &[&str]) -> Result<u64, Refusal> {
        let count = self.text(&[&["rev-list", "--count"], which, &["--"]].concat())?;
        count.parse().map_err(|_| failed("git did not count the commits"))
    }

    /// The repository's worktrees, each with the branch that is checked out in it.
    pub fn worktrees(&self) -> Result<Vec<(PathBuf, Option<String>)>, Refusal> {
        let mut all: Vec<(PathBuf, _)> = Vec::new();
        for line in self.run(&["worktree", "list", "--porcelain"])?.split(|byte| *byte == b'\n') {
            if let Some(path) = line.strip_prefix(b"worktree ") {
                all.push((Bytes(path.into()).as_path().into(), None));
            } else if let Some(branch) = line.strip_prefix(b"branch refs/heads/")
                && let Some((_, last)) = all.last_mut()
            {
                *last = Some(as_text(branch));
            }
        }
        Ok(all)
    }

    fn finish(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Finished, Refusal> {
        let Shared { sandbox, began, limit, .. } = &*self.shared;
        let mut program = self.program.clone();
        program.argv.extend(arguments.iter().map(|argument| Bytes::from(argument.as_ref())));
        let bounds = Bounds { until: *began + *limit, output: MAX_OUTPUT_MIB << 20 };
        sandbox.run(&program, input, bounds).map_err(|error| match error.kind() {
            ErrorKind::TimedOut => failed(format_args!("git did not finish within {limit:?}")),
            ErrorKind::FileTooLarge => {
                failed(format_args!("git had more than {MAX_OUTPUT_MIB} MiB to say"))
            }
            _ => failed(format_args!("git could not be started: {error}")),
        })
    }

    fn turn_filters_off(&mut self) -> Result<(), Refusal> {
        let keys = self.run(&["config", "--list", "--name-only", "-z"])?;
        // With `-c`, an `=` in a filter's name would end the key.
        let off = |key: &[u8]| Bytes([b"--config-env=", key, b"=NOTHING"].concat());
        self.program.argv.extend(fields(&keys).filter(|key| key.starts_with(b"filter.")).map(off));
        Ok(())
    }
}

fn environment(person: &Program, checkout: &Checkout, scratch: &Path) -> Vec<(Bytes, Bytes)> {
    // A relative entry would lead into the checkout.
    let search = std::env::split_paths(person.variable("PATH").unwrap_or_default());
    let search = std::env::join_paths(search.filter(|it| it.is_absolute())).unwrap_or_default();
    let search = Some(("PATH", &*search)).filter(|_| !search.is_empty());
    let places = [
        ("GIT_DIR", &*checkout.git),
        ("GIT_COMMON_DIR", &checkout.common),
        ("GIT_WORK_TREE", &checkout.top),
        ("TMPDIR", scratch),
    ];
    let all = INHERITED.into_iter().filter_map(|name| Some((name, person.variable(name)?)));
    let all = all.chain(search).chain(places.map(|(name, path)| (name, path.as_os_str())));
    let all = all.chain(VARIABLES.map(|(name, value)| (name, value.as_ref())));
    all.map(|(name, value)| (name.into(), value.into())).collect()
}

impl Scratch {
    fn new() -> io::Result<Self> {
        let path = PathBuf::from(format!("{SCRATCH}git-{:016x}", crate::entropy()));
        DirBuilder::new().mode(0o700).create(&path)?;
        Ok(Self(path.canonicalize()?))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_tree(&self.0);
    }
}

/// The parts of what git writes under `-z`.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

pub(super) fn failed(why: impl Display) -> Refusal {
    Refusal::new(Code::GitFailed, why.to_string())
}

fn as_text(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end_matches('\n').into()
}
