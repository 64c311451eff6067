//! A worker that runs whatever scripts the test hands it, side by side.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::Write;

use serde_json::Value;

use super::job::Ran;
use super::{Launch, World, eventually, until_shown};

const RUN_JOBS: &str = r#"exec 3<>jobs
while read -r job <&3; do (sh $job.sh >$job.out 2>$job.err 3<&-; echo $? >$job.status) & done"#;

pub struct Inside<'a> {
    world: &'a World,
    jobs: File,
    begun: Cell<u32>,
}

/// A script that runs in the worker.
pub struct Task<'a>(&'a World, u32);

impl<'a> Inside<'a> {
    /// Starts it under the name "agent".
    pub fn start(world: &'a World) -> Self {
        Self::start_with(world, "")
    }

    /// The same, with further options for `run`.
    pub fn start_with(world: &'a World, options: &str) -> Self {
        nix::unistd::mkfifo(&world.path("jobs"), nix::sys::stat::Mode::S_IRWXU).unwrap();
        let jobs = File::options().read(true).write(true).open(world.path("jobs")).unwrap();
        world.script(&format!("--detach --name agent {options}"), RUN_JOBS).finish().exits(0);
        Self { world, jobs, begun: Cell::new(0) }
    }

    pub fn begin(&self, script: &str) -> Task<'a> {
        let job = self.begun.replace(self.begun.get() + 1);
        fs::write(self.world.path(format!("{job}.sh")), script).unwrap();
        writeln!(&self.jobs, "{job}").unwrap();
        Task(self.world, job)
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Ran {
        self.begin(script).finish()
    }

    /// Begins a script that asks for one effect, and gives that request too.
    #[track_caller]
    pub fn ask(&self, script: &str) -> (Task<'a>, Value) {
        let task = self.begin(script);
        let told = || format!("nothing is pending, and the agent was told {:?}", task.file("err"));
        let request = eventually(|| self.world.json("pending").pop().ok_or_else(told));
        (task, request)
    }

    /// [`Self::ask`], and a person approves.
    #[track_caller]
    pub fn approved(&self, script: &str) -> (Task<'a>, Value) {
        let (task, request) = self.ask(script);
        self.world.approve(&request);
        (task, request)
    }

    /// [`Self::approved`], to its end.
    #[track_caller]
    pub fn allowed(&self, script: &str) -> Ran {
        self.approved(script).0.finish()
    }
}

impl Task<'_> {
    #[track_caller]
    pub fn finish(self) -> Ran {
        let status = self.0.file_shows(&format!("{}.status", self.1), "\n").trim().parse().unwrap();
        Ran { status, stdout: self.file("out"), stderr: self.file("err") }
    }

    /// Waits for `wanted` on its standard error.
    #[track_caller]
    pub fn warns(&self, wanted: &str) {
        until_shown(wanted, || self.file("err"));
    }

    fn file(&self, sort: &str) -> String {
        let bytes = fs::read(self.0.path(format!("{}.{sort}", self.1))).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
