//! A worker's walls with no door in them, for short commands that stepin runs on an agent's files.

use std::ffi::CString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use seccompiler::BpfProgram;

use super::{filter, ruleset, view};
use crate::protocol::{Bytes, Confinement, Policy, Program};
use crate::sys::bounded::{self, Bounds, Finished};
use crate::sys::identity::Mark;
use crate::sys::keeper::Keeper;
use crate::sys::restrictions::{Restrictions, landlock_version};
use crate::sys::worker_command::{Inheritance, WorkerCommand};

/// Holds commands to the paths of a policy. It has no proxy and no supervisor, so each call that a
/// worker's filter would hand over fails, and with that every connection. Its methods block.
pub struct Sandbox {
    keeper: Option<Arc<Keeper>>,
    landlock: Option<Arc<OwnedFd>>,
    filter: Option<Arc<BpfProgram>>,
    mark: Mark,
}

impl Sandbox {
    /// Its commands bear `mark`. At the level `None` nothing else holds them.
    pub fn build(policy: Policy, mark: Mark) -> io::Result<Self> {
        let (level, terminal) = (policy.level, Path::new("/dev/null"));
        let mut sandbox = Self { keeper: None, landlock: None, filter: None, mark };
        match level {
            Confinement::None => return Ok(sandbox),
            Confinement::Basic => {
                sandbox.landlock = Some(ruleset::for_worker(&policy, terminal)?.into());
            }
            Confinement::Full => {
                let keeper = Keeper::start()?;
                keeper.run(move || view::build(&policy, terminal))?;
                sandbox.keeper = Some(keeper.into());
            }
        }
        let scopes_signals = landlock_version() >= ruleset::SIGNALS_SINCE;
        let filter = filter::compile(level, scopes_signals).map_err(io::Error::other)?;
        Ok(Self { filter: Some(filter.into()), ..sandbox })
    }

    /// Runs `program` to its end. Past its bounds, the error's kind is `TimedOut` or
    /// `FileTooLarge`.
    pub fn run(&self, program: &Program, input: &[u8], bounds: Bounds) -> io::Result<Finished> {
        let (name, arguments) = program.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(name.as_os_str());
        command.args(arguments.iter().map(Bytes::as_os_str)).env_clear();
        command.envs(program.environment.iter().map(|(k, v)| (k.as_os_str(), v.as_os_str())));
        // The filter's listener is sent over this, and is closed unread.
        let (unread, tell) = UnixStream::pair()?;
        let restrictions = self.filter.clone().map(|filter| Restrictions {
            namespaces: self.keeper.clone(),
            landlock: self.landlock.clone(),
            seccomp: Some((filter, tell)),
        });
        let inheritance = Inheritance {
            mark: self.mark,
            directory: CString::new(program.directory.0.clone())?,
            umask: program.umask,
            open_files: program.open_files,
            limits: Default::default(),
            restrictions,
        };
        bounded::run(WorkerCommand::new(command, inheritance)?, input, bounds, || drop(unread))
    }
}
