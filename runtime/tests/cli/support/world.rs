//! A private home, and a directory beside it in which commands run.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::family::Family;
use super::job::Ran;
use super::{Launch, Terminal, eventually, kill, pid, until_shown};

const STEPIN: &str = env!("CARGO_BIN_EXE_stepin");

/// Dropping it ends every process that was started in it, and then deletes its files.
pub struct World {
    family: Family,
    directory: TempDir,
}

impl World {
    pub fn new() -> Self {
        Self { family: Family::new(), directory: tempfile::tempdir().unwrap() }
    }

    /// A path in the directory where commands run.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn home(&self) -> PathBuf {
        self.path("home")
    }

    /// Any program, with an environment in which `stepin` means this build and this home.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let built = Path::new(STEPIN).parent().unwrap().display();
        let mut command = Command::new(program);
        command
            .current_dir(self.directory.path())
            .env_clear()
            .env("PATH", format!("{built}:{}", std::env::var("PATH").unwrap()))
            .env("HOME", self.directory.path())
            .env("STEPIN_HOME", self.home())
            .envs([("TERM", "xterm-256color"), ("LANG", "C.UTF-8")]);
        self.family.adopt(&mut command);
        command
    }

    /// `stepin` with these words as its first arguments. See [`unconfined`].
    pub fn command(&self, words: &str) -> Command {
        let mut command = self.program(STEPIN);
        command.args(unconfined(&format!("stepin {words}")).split_whitespace().skip(1));
        command
    }

    #[track_caller]
    pub fn stepin(&self, words: &str) -> Ran {
        self.command(words).finish()
    }

    /// What a command that succeeds prints under `--json`.
    #[track_caller]
    pub fn json(&self, words: &str) -> Vec<Value> {
        self.stepin(&format!("--json {words}")).exits(0).objects()
    }

    /// Runs `stepin` in a terminal of its own.
    pub fn terminal(&self, words: &str, rows: u32, cols: u32) -> Terminal {
        Terminal::run(self.command(words), rows, cols)
    }

    /// A shell script, in which `stepin` is this world's.
    pub fn sh(&self, script: &str) -> Command {
        let mut command = self.program("sh");
        command.args(["-c", &unconfined(script)]);
        command
    }

    /// Runs [`Self::sh`] to its end.
    #[track_caller]
    pub fn shell(&self, script: &str) -> Ran {
        self.sh(script).finish()
    }

    /// Attaches to a worker, and waits for "ready" on its screen.
    #[track_caller]
    pub fn attach(&self, words: &str) -> Terminal {
        let terminal = self.terminal(&format!("attach {words}"), 24, 80);
        terminal.shows("ready");
        terminal
    }

    /// `stepin run` with these options, for a shell script.
    pub fn script(&self, options: &str, script: &str) -> Command {
        let mut command = self.command(&format!("run {options} -- sh -c"));
        command.arg(script);
        command
    }

    /// Starts a shell script as a worker, detached.
    #[track_caller]
    pub fn start(&self, name: &str, script: &str) -> Value {
        self.script(&format!("--json --detach --name {name}"), script).finish().exits(0).object()
    }

    /// A worker as `ls` gives it.
    #[track_caller]
    pub fn worker(&self, name: &str) -> Value {
        let all = self.json("ls");
        let found = all.iter().find(|worker| worker["name"] == name);
        found.unwrap_or_else(|| panic!("no {name} in {all:#?}")).clone()
    }

    /// Waits until `ls` gives the worker these members, and gives it whole.
    #[track_caller]
    pub fn worker_has(&self, name: &str, members: Value) -> Value {
        eventually(|| {
            let worker = self.worker(name);
            let agrees = members.as_object().unwrap().iter().all(|(k, v)| worker[k] == *v);
            if agrees { Ok(worker) } else { Err(format!("{worker} lacks {members}")) }
        })
    }

    /// Waits for `wanted` on a worker's screen, and gives the screen.
    #[track_caller]
    pub fn shows(&self, name: &str, wanted: &str) -> String {
        until_shown(wanted, || self.stepin(&format!("screen {name}")).exits(0).stdout)
    }

    /// The attempts at one sort of intervention, oldest first, each with its outcome or null.
    #[track_caller]
    pub fn interventions(&self, sort: &str) -> Vec<(Value, Value)> {
        let records = self.json("log --all");
        let outcome = |attempt: &Value| {
            let settles = |record: &&Value| {
                record["kind"] == "terminal-intervention-outcome@1"
                    && record["intervention_ref"] == attempt["intervention_ref"]
            };
            (attempt.clone(), records.iter().find(settles).cloned().unwrap_or_default())
        };
        records.iter().filter(|record| record["intervention"] == sort).map(outcome).collect()
    }

    /// Waits for a pending request, and gives the last.
    #[track_caller]
    pub fn pending(&self) -> Value {
        eventually(|| self.json("pending").pop().ok_or("nothing is pending".into()))
    }

    #[track_caller]
    pub fn approve(&self, request: &Value) {
        let hash = request["display_hash"].as_str().unwrap();
        self.stepin(&format!("approve {} --hash {hash}", reference(request))).exits(0);
    }

    /// What `show` gives of a request now.
    #[track_caller]
    pub fn show(&self, request: &Value) -> Value {
        self.json(&format!("show {}", reference(request))).remove(0)
    }

    #[track_caller]
    pub fn daemon_pid(&self) -> u32 {
        pid(&self.json("status")[0]["pid"])
    }

    /// Kills the daemon, and waits until it is gone.
    #[track_caller]
    pub fn crash_daemon(&self) {
        kill(self.daemon_pid());
    }

    /// Kills a worker's host, and waits until it is gone.
    #[track_caller]
    pub fn crash_host(&self, name: &str) {
        kill(pid(&self.worker(name)["host_pid"]));
    }

    /// Writes `config.toml`.
    pub fn configure(&self, settings: impl AsRef<[u8]>) {
        fs::create_dir_all(self.home()).unwrap();
        fs::write(self.home().join("config.toml"), settings).unwrap();
    }

    /// A file of the directory, which must be there.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The name and contents of every file in the directory, the home's too, as one text.
    pub fn every_file(&self) -> String {
        String::from_utf8_lossy(&every_file(self.directory.path())).into_owned()
    }

    /// Waits for `wanted` in a file of the directory, and gives the file.
    #[track_caller]
    pub fn file_shows(&self, name: &str, wanted: &str) -> String {
        let read = || fs::read(self.path(name)).unwrap_or_default();
        until_shown(wanted, || String::from_utf8_lossy(&read()).into_owned())
    }

    /// Every live process that was started in this world.
    pub fn processes(&self) -> Vec<u32> {
        self.family.members()
    }
}

/// The reference of a request, as `pending` gives it.
#[track_caller]
pub fn reference(request: &Value) -> &str {
    request["ref"].as_str().unwrap()
}

/// Most tests must pass where nothing can be confined. So each `run` in `commands` is unconfined,
/// unless they have `--confine`.
fn unconfined(commands: &str) -> String {
    if commands.contains("confine") {
        return commands.into();
    }
    let runs = ["stepin run ", "stepin --json run "];
    runs.iter().fold(commands.into(), |commands, run| {
        commands.replace(run, &format!("{run}--unconfined "))
    })
}

fn every_file(directory: &Path) -> Vec<u8> {
    let contents = |entry: fs::DirEntry| match entry.file_type().unwrap() {
        sort if sort.is_dir() => every_file(&entry.path()),
        sort if sort.is_file() => fs::read(entry.path()).unwrap(),
        _ => Vec::new(),
    };
    let named = |entry: fs::DirEntry| [entry.file_name().into_encoded_bytes(), contents(entry)];
    fs::read_dir(directory).unwrap().flatten().flat_map(named).collect::<Vec<_>>().concat()
}
