//! Running a short command to its end, within a time and a size of output.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{WaitStatus, waitpid};
use rustix::fs::{MemfdFlags, memfd_create};

use super::process::{Watch, to_pid};
use super::worker_command::WorkerCommand;

/// How often the size of the output is looked at.
const PACE: Duration = Duration::from_millis(20);
const MAX_ERRORS: usize = 4096;

/// What a command may take. Past either it is killed.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// When its time is up.
    pub until: Instant,
    /// How many bytes it may write.
    pub output: u64,
}

/// What a command that ended by itself has left.
#[derive(Debug)]
pub struct Finished {
    /// Whether its status was 0.
    pub succeeded: bool,
    /// Its standard output.
    pub output: Vec<u8>,
    /// The beginning of its standard error.
    pub errors: Vec<u8>,
}

/// Runs `command`, and calls `started` once it runs. Past its bounds, the error's kind is
/// `TimedOut` or `FileTooLarge`. It blocks.
pub(crate) fn run(
    mut command: WorkerCommand,
    input: &[u8],
    bounds: Bounds,
    started: impl FnOnce(),
) -> io::Result<Finished> {
    // Unlike pipes, these keep nobody waiting for a process that it leaves behind.
    let file = || io::Result::Ok(File::from(memfd_create(c"stepin", MemfdFlags::CLOEXEC)?));
    let (mut stdin, mut stdout, stderr) = (file()?, file()?, file()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    command.command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let pid = command.spawn()?;
    started();
    let waited = wait(pid, [&stdout, &stderr], bounds);
    // Until it is reaped, no other group can have its number.
    let _ = killpg(to_pid(pid), Signal::SIGKILL);
    let status = waitpid(to_pid(pid), None)?;
    waited?;

    let (mut output, mut errors) = (Vec::new(), vec![0; MAX_ERRORS]);
    stdout.rewind()?;
    stdout.take(bounds.output).read_to_end(&mut output)?;
    let length = stderr.read_at(&mut errors, 0)?;
    errors.truncate(length);
    Ok(Finished { succeeded: matches!(status, WaitStatus::Exited(_, 0)), output, errors })
}

fn wait(pid: u32, [stdout, stderr]: [&File; 2], bounds: Bounds) -> io::Result<()> {
    let watch = Watch::new(pid)?;
    loop {
        let has_ended = watch.wait(PACE);
        if stdout.metadata()?.len() + stderr.metadata()?.len() > bounds.output {
            return Err(io::ErrorKind::FileTooLarge.into());
        } else if has_ended {
            return Ok(());
        } else if Instant::now() >= bounds.until {
            return Err(io::ErrorKind::TimedOut.into());
        }
    }
}
