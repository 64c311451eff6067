//! Which side of the boundary each of a worker's processes starts on, and what the runtime is told
//! of that boundary.

use std::ffi::CString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::confine::{self, Enclosure};
use crate::protocol::{Bytes, Destination, Policy, ProcessLimits, Program};
use crate::proxy::Gate;
use crate::sys::aside::aside;
use crate::sys::identity::Mark;
use crate::sys::restrictions::Restrictions;
use crate::sys::tree::ProcessTree;
use crate::sys::worker_command::{Inheritance, WorkerCommand};

/// For a program whose caller has no terminal. The host's own answers fit it.
const DEFAULT_TERM: &str = "xterm-256color";

pub(super) struct Boundary {
    mark: Mark,
    /// The program as the person gave it. Its environment exists nowhere else.
    launched: Program,
    /// The person's, which each of the worker's commands gets too.
    limits: ProcessLimits,
    private: Vec<Bytes>,
    is_confined: bool,
    /// Until the last confined process has ended.
    enclosure: Option<Enclosure>,
    pub gate: Arc<Gate>,
    /// The protected paths that have been covered all along.
    intact: Arc<Mutex<Vec<Bytes>>>,
}

impl Boundary {
    pub async fn new(
        (launched, policy, private): (Program, Option<Policy>, Vec<Bytes>),
        limits: ProcessLimits,
        terminal: PathBuf,
        mark: Mark,
        tree: Arc<ProcessTree>,
    ) -> io::Result<Self> {
        let enclosure = match policy {
            Some(policy) => {
                let unconfined =
                    |error| io::Error::other(format!("it could not be confined: {error}"));
                Some(
                    Enclosure::build(policy, terminal, &launched, tree)
                        .await
                        .map_err(unconfined)?,
                )
            }
            None => None,
        };
        let gate = enclosure.as_ref().map(|it| it.gate().clone()).unwrap_or_default();
        let intact =
            Arc::new(enclosure.as_ref().map(Enclosure::covered).unwrap_or_default().into());
        Ok(Self {
            mark,
            launched,
            limits,
            private,
            is_confined: enclosure.is_some(),
            enclosure,
            gate,
            intact,
        })
    }

    /// The command that runs the worker's own program, with these changes to its variables.
    pub fn program(&self, variables: &[(Bytes, Option<Bytes>)]) -> io::Result<WorkerCommand> {
        let mut program = self.launched.clone();
        program.change_variables(variables);
        if program.variable("TERM").is_none_or(|name| name.is_empty()) {
            program.set_variable("TERM", DEFAULT_TERM);
        }
        self.inside(program)
    }

    pub fn note_program(&self, pid: u32) {
        self.enclosure.iter().for_each(|enclosure| enclosure.note_program(pid));
    }

    /// The command that runs `program` within the boundary.
    pub fn inside(&self, mut program: Program) -> io::Result<WorkerCommand> {
        let restrictions = match &self.enclosure {
            Some(enclosure) => Some(enclosure.admit(&mut program)?),
            None if self.is_confined => return Err(io::Error::other("the worker has ended")),
            None => None,
        };
        command(&program, self.mark, self.limits.clone(), restrictions)
    }

    /// The command that runs `program` with all that the person had at the launch.
    pub fn outside(
        &self,
        program: Program,
    ) -> impl Future<Output = io::Result<WorkerCommand>> + use<> {
        let Program { argv, called, directory, .. } = program;
        let mut program =
            Program { argv, called, directory: directory.clone(), ..self.launched.clone() };
        program.set_variable("PWD", directory);
        let (private, mark, is_confined) = (self.private.clone(), self.mark, self.is_confined);
        let limits = self.limits.clone();
        async move {
            let restrictions = match aside(move || confine::for_outside(&private)).await? {
                // Its own program can reach all that anyway.
                Err(error) if error.kind() == io::ErrorKind::Unsupported && !is_confined => None,
                restrictions => Some(restrictions?),
            };
            command(&program, mark, limits, restrictions)
        }
    }

    pub fn search_path(&self) -> Option<Bytes> {
        self.launched.variable("PATH").map(Bytes::from)
    }

    pub fn wanted(&self) -> Vec<Destination> {
        self.gate.wanted()
    }

    pub fn is_enclosed(&self) -> bool {
        self.enclosure.is_some()
    }

    /// Covers again what has lost its cover, and gives the protected paths that never did.
    pub fn protect(&self) -> impl Future<Output = Vec<Bytes>> + use<> {
        let (renewed, intact) =
            (self.enclosure.as_ref().map(Enclosure::renew_covers), self.intact.clone());
        async move {
            if let Some(renewed) = renewed {
                let still = renewed.await;
                intact.lock().retain(|path| still.contains(path));
            }
            intact.lock().clone()
        }
    }

    /// Takes the enclosure down, once no process is left in it.
    pub async fn close(&mut self) {
        self.protect().await;
        if let Some(enclosure) = self.enclosure.take() {
            enclosure.close().await;
        }
        for destination in self.wanted() {
            self.gate.turn_away(&destination, "worker-exited".into());
        }
    }
}

fn command(
    program: &Program,
    mark: Mark,
    limits: ProcessLimits,
    restrictions: Option<Restrictions>,
) -> io::Result<WorkerCommand> {
    let (name, arguments) =
        program.argv.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
    let mut command = Command::new(name.as_os_str());
    command.arg0(program.called.as_ref().unwrap_or(name).as_os_str());
    command.args(arguments.iter().map(Bytes::as_os_str)).env_clear();
    command.envs(program.environment.iter().map(|(k, v)| (k.as_os_str(), v.as_os_str())));
    let (directory, &Program { umask, open_files, .. }) =
        (CString::new(program.directory.0.clone())?, program);
    let inherits = Inheritance { mark, directory, umask, open_files, limits, restrictions };
    WorkerCommand::new(command, inherits)
}
