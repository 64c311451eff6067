//! Where hosts run: inside this program, or each in a process of its own.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use super::listener::HostListener;
use super::serve;
use crate::protocol::frame::{self, MAX_FRAME};
use crate::protocol::{Hello, Reach};
use crate::sys::aside::aside;
use crate::sys::identity::Mark;
use crate::sys::socket::SharedStream;
use crate::sys::{process, socket};

/// Tells a process that it is a host, and gives it its world's [`Mark`].
const HOST_VARIABLE: &str = "STEPIN_HOST_MARK";
const OPEN_FILES: u64 = 8192;

/// The end of a link that a runtime reads.
pub type LinkReader = Box<dyn AsyncRead + Send + Unpin>;
/// The end of a link that a runtime writes.
pub type LinkWriter = Box<dyn AsyncWrite + Send + Unpin>;

/// Starts hosts.
#[derive(Clone, Debug)]
pub struct Launcher(Hosting);

#[derive(Clone, Debug)]
enum Hosting {
    InProcess(Arc<HostTasks>),
    Process(PathBuf),
}

/// The hosts that run as tasks of this program.
#[derive(Debug)]
struct HostTasks {
    hosts: TaskTracker,
    /// By each host's socket, the channel that hands it a link through memory.
    listeners: Mutex<HashMap<PathBuf, mpsc::UnboundedSender<DuplexStream>>>,
    end: CancellationToken,
    ends_on_drop: DropGuard,
}

impl Launcher {
    /// Runs each host as a task of the current tokio runtime. The hosts, and their programs, end
    /// when the last clone of this launcher is dropped.
    pub fn in_process() -> Self {
        let end = CancellationToken::new();
        let ends_on_drop = end.clone().drop_guard();
        let (hosts, listeners) = Default::default();
        Self(Hosting::InProcess(Arc::new(HostTasks { hosts, listeners, end, ends_on_drop })))
    }

    /// Runs each host as a process of `program`, whose `main` must begin with [`run_if_host`].
    /// Such a host outlives the runtime, and the next one adopts it.
    pub fn process(program: impl Into<PathBuf>) -> Self {
        Self(Hosting::Process(program.into()))
    }

    /// [`Self::process`] with the running program, even once its file has been replaced.
    pub fn this_program() -> Self {
        Self::process("/proc/self/exe")
    }

    /// The file of the program that hosts run, if they are processes. It blocks.
    pub fn program(&self) -> Option<PathBuf> {
        let Hosting::Process(program) = &self.0 else { return None };
        // The link to a running program whose file has been replaced has a note after its path.
        let replaced =
            || Some(program.read_link().ok()?.to_str()?.strip_suffix(" (deleted)")?.into());
        program.canonicalize().ok().or_else(replaced)
    }

    /// Starts a host that listens at `socket` and awaits its program. `label` shows in `ps`.
    ///
    /// The socket is bound before the host exists, so a refused connection proves that it is gone.
    pub async fn launch(&self, socket: &Path, mark: Mark, label: &str) -> io::Result<()> {
        let path = socket.to_owned();
        let listener = aside(move || socket::bind(&path)).await??;
        match &self.0 {
            Hosting::InProcess(tasks) => {
                let (connect, links) = mpsc::unbounded_channel();
                let mut listeners = tasks.listeners.lock();
                listeners.retain(|_, connect| !connect.is_closed());
                listeners.insert(socket.into(), connect);
                let listener = HostListener::new(listener, Some(links))?;
                let end = tasks.end.clone();
                tasks.hosts.spawn(serve::run(listener, mark, Reach::Session, end));
                Ok(())
            }
            Hosting::Process(program) => {
                let mut command = Command::new(program);
                command.arg0("stepin").args(["host", label]).current_dir("/");
                command.env_clear().env(HOST_VARIABLE, mark.threshold().to_string());
                command.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null());
                process::detach(&mut command);
                match aside(move || command.status()).await?? {
                    status if status.success() => Ok(()),
                    status => Err(io::Error::other(format!("the host ended with {status}"))),
                }
            }
        }
    }

    /// Opens a runtime's link to the host at `socket`, whoever launched it. Its welcome comes next.
    pub fn link(
        &self,
        socket: &Path,
    ) -> impl Future<Output = io::Result<(LinkReader, LinkWriter)>> + use<> {
        let (near, far) = tokio::io::duplex(MAX_FRAME);
        let connect = if let Hosting::InProcess(tasks) = &self.0 {
            tasks.listeners.lock().get(socket).cloned()
        } else {
            None
        };
        let is_here = connect.is_some_and(|connect| connect.send(far).is_ok());
        let socket = socket.to_owned();
        async move {
            if is_here {
                let (reader, writer) = tokio::io::split(near);
                return Ok((Box::new(reader) as LinkReader, Box::new(writer) as LinkWriter));
            }
            let reader = SharedStream::new(socket::connect(&socket).await?)?;
            let mut writer = reader.clone();
            frame::write(&mut writer, &Hello::Runtime).await?;
            Ok((Box::new(reader) as LinkReader, Box::new(writer) as LinkWriter))
        }
    }

    /// Drops this clone. If it is the last of an in-process launcher, waits for its programs to
    /// end.
    pub async fn release(self) {
        let Hosting::InProcess(tasks) = self.0 else { return };
        if let Some(HostTasks { hosts, ends_on_drop, .. }) = Arc::into_inner(tasks) {
            drop(ends_on_drop);
            hosts.close();
            hosts.wait().await;
        }
    }
}

impl Default for Launcher {
    fn default() -> Self {
        Self::in_process()
    }
}

/// Becomes a host and never returns, if [`Launcher::process`] started this process.
///
/// Call it first in `main`, before any thread or async runtime exists.
pub fn run_if_host() {
    if let Some(threshold) = std::env::var_os(HOST_VARIABLE) {
        std::process::exit(be_host(threshold).is_err().into());
    }
}

fn be_host(threshold: OsString) -> io::Result<()> {
    let mark = Mark::new(threshold.to_string_lossy().parse().map_err(io::Error::other)?);
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    process::become_host()?;
    // For the connections of its proxy. The worker has the limit that it was given.
    let _ = process::set_open_files(OPEN_FILES);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let listener = HostListener::new(listener, None)?;
        // Tasks wake each other with no system call, which `block_on` itself would need.
        tokio::spawn(serve::run(listener, mark, Reach::Tree, CancellationToken::new())).await?
    })
}
