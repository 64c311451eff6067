//! A command with pipes for its input and output.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::Value;

use super::{eventually, until};

pub trait Launch {
    /// Starts it with `input` on its standard input.
    fn feed(&mut self, input: &[u8]) -> Job;

    fn start(&mut self) -> Job {
        self.feed(b"")
    }

    #[track_caller]
    fn finish(&mut self) -> Ran {
        self.start().finish()
    }
}

impl Launch for Command {
    fn feed(&mut self, input: &[u8]) -> Job {
        let piped = self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let input = input.to_vec();
        thread::spawn(move || stdin.write_all(&input));
        let stdout = Transcript::of(child.stdout.take().unwrap());
        let stderr = Transcript::of(child.stderr.take().unwrap());
        Job { child, stdout, stderr }
    }
}

pub struct Job {
    pub child: Child,
    pub stdout: Transcript,
    stderr: Transcript,
}

impl Job {
    /// Waits for it to end, and for every process to have closed its pipes.
    #[track_caller]
    pub fn finish(mut self) -> Ran {
        let status = status_of(&mut self.child);
        Ran { status, stdout: self.stdout.whole(), stderr: self.stderr.whole() }
    }
}

/// Waits for `child`, and gives its status as a shell would.
#[track_caller]
pub fn status_of(child: &mut Child) -> i32 {
    let status = eventually(|| child.try_wait().unwrap().ok_or("the command still runs".into()));
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap())
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Checks its status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn objects(&self) -> Vec<Value> {
        let objects: Result<_, _> = self.stdout.lines().map(serde_json::from_str).collect();
        objects.unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }

    /// The one object that it printed.
    #[track_caller]
    pub fn object(&self) -> Value {
        let [object] = self.objects().try_into().unwrap_or_else(|_| panic!("{self:#?}"));
        object
    }

    /// Checks its status, and the refusal that it printed under `--json`.
    #[track_caller]
    pub fn refused(self, status: i32, code: &str) -> Self {
        assert_eq!(self.object()["refusal"]["code"], code, "{self:#?}");
        self.exits(status)
    }
}

/// All that has come from a pipe or a terminal.
pub struct Transcript {
    bytes: Arc<Mutex<Vec<u8>>>,
    slow: Arc<AtomicBool>,
    reader: JoinHandle<()>,
}

impl Transcript {
    pub fn of(mut source: impl Read + Send + 'static) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let (kept, mut buffer) = (bytes.clone(), vec![0; 1 << 16]);
        let slow = Arc::<AtomicBool>::default();
        let is_slow = slow.clone();
        let reader = thread::spawn(move || {
            while let Ok(length @ 1..) = source.read(&mut buffer) {
                kept.lock().unwrap().extend_from_slice(&buffer[..length]);
                if is_slow.load(Ordering::Relaxed) {
                    thread::sleep(Duration::from_millis(10));
                }
            }
        });
        Self { bytes, slow, reader }
    }

    pub fn slow_down(&self) {
        self.slow.store(true, Ordering::Relaxed);
    }

    /// Keeps the reader from going on until the result is dropped.
    pub fn hold(&self) -> impl Sized + '_ {
        self.bytes.lock().unwrap()
    }

    pub fn so_far(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }

    pub fn after(&self, length: usize) -> Vec<u8> {
        self.bytes.lock().unwrap()[length..].to_vec()
    }

    /// Waits for its end.
    #[track_caller]
    pub fn whole(&self) -> String {
        until("every process has closed the command's output", || self.reader.is_finished());
        self.so_far()
    }
}
