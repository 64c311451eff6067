//! What the benchmarks share. Their files go under `TMPDIR`, and each one's last line is JSON.

#![allow(dead_code, reason = "each benchmark uses a part of this")]

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use stepin::requests::{ListWorkers, RemoveWorker, StartWorker, StopWorker};
use stepin::rpc::BlockingClient;
use stepin::{Answer, Home, Outcome, Request, Run, Size, WorkerInfo};
use tempfile::TempDir;

pub type Fallible<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub const STEPIN: &str = env!("CARGO_BIN_EXE_stepin");

/// A tool call that a hook has nothing to say about.
pub const HOOK_INPUT: &str = r#"{"hook_event_name":"PreToolUse","session_id":"s","cwd":"/",
    "tool_name":"Read","tool_input":{"file_path":"/x"},"tool_use_id":"t"}"#;

/// How long each of many runs took.
#[derive(Default)]
pub struct Samples(pub Vec<Duration>);

impl Samples {
    /// Runs `act` over and over for `time`. It is told which run it is.
    pub async fn take<F: Future>(time: Duration, mut act: impl FnMut(u32) -> F) -> Self {
        let (end, mut taken) = (Instant::now() + time, Vec::new());
        while let began = Instant::now()
            && began < end
        {
            act(taken.len() as u32).await;
            taken.push(began.elapsed());
        }
        Self(taken)
    }

    pub fn take_blocking(time: Duration, mut act: impl FnMut(u32)) -> Self {
        let ready = |nth| {
            act(nth);
            std::future::ready(())
        };
        futures_util::FutureExt::now_or_never(Self::take(time, ready)).expect("nothing is awaited")
    }

    pub fn percentile_ms(&mut self, percent: usize) -> f64 {
        self.0.sort();
        ms(self.0[self.0.len() * percent / 100])
    }

    pub fn p50_ms(mut self) -> f64 {
        self.percentile_ms(50)
    }
}

pub fn ms(time: Duration) -> f64 {
    (time.as_secs_f64() * 1e7).round() / 1e4
}

/// A size that differs from the one before.
pub fn nth_size(nth: u32) -> Size {
    Size::new(40, 80 + nth % 100)
}

/// The number given after `--`, if any.
pub fn number_argument() -> Option<u64> {
    std::env::args().find_map(|argument| argument.parse().ok())
}

/// A number from a process's `/proc/PID/status`, or 0 once it has ended.
pub fn process_status(pid: u32, field: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let value = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.split_whitespace().next());
    value.and_then(|value| value.parse().ok()).unwrap_or(0)
}

/// Goes to a new directory. Workers are confined as by default, and so can write where they start.
pub fn enter_a_project() -> Fallible<TempDir> {
    let project = tempfile::tempdir()?;
    std::fs::write(project.path().join("file"), "")?;
    std::env::set_current_dir(&project)?;
    Ok(project)
}

/// The real daemon in a home of its own. Dropping it ends the daemon and its workers.
pub struct Daemon(pub TempDir);

impl Daemon {
    pub fn start() -> Fallible<Self> {
        let daemon = Self(tempfile::tempdir()?);
        daemon.run(&["ls"]);
        Ok(daemon)
    }

    /// Runs a `stepin` command, which must succeed.
    pub fn run(&self, arguments: &[&str]) {
        run(Command::new(STEPIN).args(arguments).env("STEPIN_HOME", self.0.path()));
    }

    /// Starts a worker that has Claude Code's hooks. An adapter makes files in its `user_home`.
    pub fn run_as_an_agent(&self, user_home: &TempDir, arguments: &[&str]) {
        let mut command = Command::new(STEPIN);
        command.args(["run", "--detach", "--auto", "--agent=claude-code"]).args(arguments);
        run(command.env("STEPIN_HOME", self.0.path()).env("HOME", user_home.path()));
    }

    pub fn client(&self) -> BlockingClient {
        BlockingClient::connect(&Home::new(&self.0)).expect("the daemon serves")
    }

    pub fn workers(&self, count: usize, argv: &[&str]) -> Fallible<Vec<WorkerInfo>> {
        let mut client = self.client();
        Ok((0..count)
            .map(|_| client.call(&StartWorker { run: Run::new(argv) }))
            .collect::<Result<_, _>>()?)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let mut client = self.client();
        for worker in client.call(&ListWorkers {}).unwrap_or_default() {
            let _ = client.call(&StopWorker { aim: worker.aim() });
            let _ = client.call(&RemoveWorker { worker: worker.name.to_string() });
        }
        self.run(&["daemon", "stop"]);
    }
}

pub fn run(command: &mut Command) {
    let status =
        command.stdout(Stdio::null()).stderr(Stdio::null()).status().expect("the command starts");
    assert!(status.success(), "{command:?} failed");
}

/// Acts through the daemon, and checks that the act was applied.
pub fn apply(client: &mut BlockingClient, act: impl Request<Reply = Answer>) {
    assert_eq!(client.call(&act).unwrap().outcome(), Outcome::Applied);
}
