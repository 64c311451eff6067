//! Finds what a command would really run, which is then what is shown, approved and run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};
use stepin_host::protocol::{Ask, Bytes, Confinement, Program, Reply};

use super::kinds::Exec;
use crate::boundary::program::{Writable, locate};
use crate::model::{Code, Refusal};
use crate::participants::workers::WorkerHandle;
use crate::participants::{Deadlines, SharedLedger};

/// The first version of a host that can run a command outside, or under another name.
const RESOLVES: u32 = 2;

/// A command, and what was found of it on the disk.
pub(super) struct Resolved {
    pub exec: Exec,
    /// `None` if its name leads nowhere. It is then never run.
    pub file: Option<PathBuf>,
    /// For one that runs outside: what it would run that its worker could have written.
    written: Vec<String>,
}

impl Resolved {
    pub async fn find(
        exec: Exec,
        worker: Option<&Arc<WorkerHandle>>,
        ledger: &SharedLedger,
        deadlines: &Deadlines,
    ) -> Result<Self, Refusal> {
        let host = worker.and_then(|worker| worker.status().host.clone());
        if !exec.outside {
            let is_apart = worker.is_some_and(|it| it.launch.confinement == Confinement::Full);
            let root = host
                .filter(|_| is_apart)
                .map_or("/".into(), |host| format!("/proc/{}/root", host.pid));
            let find = move |exec: Exec| {
                // The way through `/proc` is closed to a program that has made itself undumpable.
                let root =
                    Some(Path::new(&root)).filter(|it| it.is_dir()).unwrap_or(Path::new("/"));
                let file = locate(&exec.program, exec.program.variable("PATH"), root);
                Self { exec, file, written: Vec::new() }
            };
            return ledger.read(move |_| Ok(find(exec))).await;
        }
        let (worker, host) = worker.zip(host).ok_or(Code::TerminalNotAttached)?;
        if host.version < RESOLVES {
            let message =
                "this worker's host is of 0.1.0, and runs nothing outside until a restart";
            return Err(Refusal::new(Code::RequestInvalid, message));
        } else if !exec
            .program
            .argv
            .iter()
            .chain([&exec.program.directory])
            .all(|it| str::from_utf8(&it.0).is_ok())
        {
            return Err(Refusal::new(
                Code::PayloadInvalid,
                "a command that runs outside must be in UTF-8",
            ));
        }
        let writable = writable(worker, ledger, deadlines).await?;
        let find = move |exec: Exec| {
            let file = locate(
                &exec.program,
                host.search_path.as_ref().map(Bytes::as_os_str),
                Path::new("/"),
            );
            let written =
                file.as_ref().map(|file| writable.among(file, &exec.program)).unwrap_or_default();
            Self { exec, file, written }
        };
        ledger.read(move |_| Ok(find(exec))).await
    }

    /// What the agent asked for.
    pub fn asked(&self) -> Value {
        let mut asked =
            json!({ "argv": self.exec.program.argv, "cwd": self.exec.program.directory });
        if self.exec.outside {
            asked["outside"] = true.into();
        }
        asked
    }

    /// What a person is shown.
    pub fn payload(&self) -> Value {
        let mut payload = self.asked();
        if let Some(file) = &self.file {
            payload["program"] = json!(Bytes::from(file));
        }
        if !self.written.is_empty() {
            payload["agent_could_have_written"] = json!(self.written);
        }
        payload
    }

    /// What its host is to run. It fails, with the cause, if that is no longer what was approved.
    pub async fn program(
        &self,
        worker: Option<&Arc<WorkerHandle>>,
        ledger: &SharedLedger,
        deadlines: &Deadlines,
    ) -> Result<Program, String> {
        let file = self.file.as_ref().ok_or("no program has this name")?;
        if self.exec.outside {
            let now = Self::find(self.exec.clone(), worker, ledger, deadlines)
                .await
                .map_err(|it| it.message)?;
            if now.payload() != self.payload() {
                return Err("the program, or its hooks, have changed since the request".into());
            }
        }
        let mut program = self.exec.program.clone();
        program.called = Some(std::mem::replace(&mut program.argv[0], file.into()));
        Ok(program)
    }
}

async fn writable(
    worker: &WorkerHandle,
    ledger: &SharedLedger,
    deadlines: &Deadlines,
) -> Result<Writable, Refusal> {
    let terms = ledger.recipe(&worker.launch).await?.terms;
    let intact = match worker.ask(deadlines.host, Ask::Protect).await? {
        Reply::Intact(paths) => paths,
        _ => Vec::new(),
    };
    Ok(Writable { terms, intact })
}
