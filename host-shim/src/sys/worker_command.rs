//! Starting one of a worker's processes.

use std::ffi::CString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::stat::{Mode, umask};
use nix::unistd::chdir;

use super::identity::Mark;
use super::limits::ProcessLimits;
use super::process::{detach, set_open_files};
use super::restrictions::{Entrant, Restrictions};

/// What a worker's process inherits, besides its arguments and environment.
pub(crate) struct Inheritance {
    pub mark: Mark,
    pub directory: CString,
    pub umask: Option<u32>,
    pub open_files: Option<u64>,
    pub limits: ProcessLimits,
    pub restrictions: Option<Restrictions>,
}

/// A command that will start as one of a worker's processes: detached, marked and perhaps confined.
pub(crate) struct WorkerCommand {
    pub command: Command,
    entrant: Option<Entrant>,
}

impl WorkerCommand {
    pub fn new(mut command: Command, inherits: Inheritance) -> io::Result<Self> {
        let take_limits = move || {
            inherits.limits.take();
            Ok(())
        };
        // SAFETY: the closure makes only async-signal-safe calls, and allocates nothing. It comes
        // first, since no limit can be raised from within the worker's namespaces.
        unsafe { command.pre_exec(take_limits) };
        let keeper = inherits.restrictions.as_ref().and_then(|it| it.namespaces.clone());
        let entrant = keeper.map(|keeper| Entrant::prepare(&mut command, keeper)).transpose()?;
        detach(&mut command);
        let prepare = move || {
            // Only now, since the directory may exist only in the worker's namespaces.
            chdir(inherits.directory.as_c_str())?;
            inherits.mark.take()?;
            if let Some(mask) = inherits.umask {
                umask(Mode::from_bits_truncate(mask));
            }
            inherits.open_files.map_or(Ok(()), set_open_files)?;
            inherits.restrictions.as_ref().map_or(Ok(()), Restrictions::enforce)
        };
        // SAFETY: the closure makes only async-signal-safe calls, and allocates nothing.
        unsafe { command.pre_exec(prepare) };
        Ok(Self { command, entrant })
    }

    /// Starts it as a child of this thread, and gives its pid. It blocks.
    pub(super) fn spawn(mut self) -> io::Result<u32> {
        let forked = self.command.spawn().map(|child| child.id());
        match self.entrant {
            Some(entrant) => entrant.pid(forked),
            None => forked,
        }
    }
}
