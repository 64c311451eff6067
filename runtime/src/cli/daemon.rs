//! The daemon: the library's world and server, with a host process for each worker.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Mutex;
use std::time::Duration;

use clap::Subcommand;
use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};
use nix::sys::signal::{Signal, kill};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{Pid, dup2_stdout};
use serde::{Deserialize, Serialize};
use serde_json::json;
use stepin::server::{Client, Reading};
use stepin::{Code, Deadlines, Home, Launcher, Refusal};
use stepin_host::sys::{process, socket};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use super::config::{self, Config, LogLevel};
use super::output::{Output, show_progress};
use super::session::{Session, Start};
use super::{Ended, Exit, notify};

/// The log moves to `daemon.log.1` at this size.
const LOG_BYTES: usize = 1 << 20;
const MAX_THREADS: usize = 4;

#[derive(Subcommand)]
pub enum Daemon {
    /// Run it in the foreground
    Run {
        /// Report on the start to the command that waits for it
        #[arg(long, hide = true)]
        background: bool,
    },
    /// Stop it cleanly
    Stop,
    /// Stop it, and start the installed version
    Restart,
}

/// What a daemon tells the command that started it. It closes the pipe once it serves.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Starting {
    Reading(u64, u64),
    Refusal(Refusal),
}

impl Daemon {
    pub fn run(self, out: &mut Output) -> Ended {
        let home = config::home()?;
        match self {
            Self::Run { background } => {
                out.json |= background;
                return runtime()?.block_on(serve(&home, background, out));
            }
            Self::Stop => {
                let stopped = stop(&home)?;
                let text = if stopped {
                    "The daemon has stopped. Workers keep running."
                } else {
                    "No daemon is running."
                };
                out.either(&json!({ "stopped": stopped }), text)?;
            }
            Self::Restart => {
                // A mistake in the settings should not cost the daemon that is running.
                Config::load(&home)?;
                stop(&home)?;
                let pid = Session::new(home, Start::Always).client()?.server_pid()?;
                out.either(
                    &json!({ "pid": pid }),
                    format_args!("The daemon is running, as process {pid}."),
                )?;
            }
        }
        Ok(Exit::Done)
    }
}

/// Half of the cores, since each act also keeps the writer, a host and a client busy.
fn runtime() -> io::Result<Runtime> {
    let threads = (std::thread::available_parallelism()?.get() / 2).clamp(1, MAX_THREADS);
    Builder::new_multi_thread().worker_threads(threads).enable_all().build()
}

async fn serve(home: &Home, background: bool, out: &mut Output) -> Ended {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    home.prepare()?;
    let config = Config::load(home)?;
    process::set_name();
    process::set_open_files(1 << 16)?;
    umask(Mode::S_IRWXG | Mode::S_IRWXO);
    keep_log(home, config.log_level)?;

    let progress = move |done, total| {
        if background {
            drop(writeln!(io::stdout(), "{}", json!(Starting::Reading(done, total))));
        } else {
            show_progress("Reading the ledger", done, total);
        }
    };
    let world = config
        .builder(home)
        .launcher(Launcher::this_program())
        .on_progress(progress)
        .start()
        .await?;
    // As a task, it accepts a connection on the thread that then serves it.
    let mut server = tokio::spawn(stepin::serve(&world)?);
    if let Some(command) = config.notify_command {
        tokio::spawn(notify::run(command, world.notices()));
    }
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "serving");
    if background {
        dup2_stdout(File::create("/dev/null")?)?;
    } else {
        out.either(
            &json!({ "pid": std::process::id() }),
            format_args!("Serving {}.", home.path().display()),
        )?;
        out.flush()?;
    }

    tokio::select! {
        _ = &mut server => {
            let message = "the world failed past its restart limit";
            return Err(Refusal::new(Code::DaemonUnavailable, message).into());
        }
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    server.abort();
    let _ = server.await;
    world.shutdown().await;
    tracing::info!("stopped");
    Ok(Exit::Done)
}

/// Only stepin's own events are logged, and none of them holds what was typed or shown.
fn keep_log(home: &Home, level: LogLevel) -> anyhow::Result<()> {
    let level =
        [Level::ERROR, Level::WARN, Level::INFO, Level::DEBUG, Level::TRACE][level as usize];
    let file = FileRotate::new(
        home.log(),
        AppendCount::new(1),
        ContentLimit::BytesSurpassed(LOG_BYTES),
        Compression::None,
        None,
    );
    let lines =
        tracing_subscriber::fmt::layer().with_writer(Mutex::new(file)).log_internal_errors(false);
    let log = tracing_subscriber::registry()
        .with(Targets::new().with_target("stepin", level))
        .with(lines);
    std::panic::set_hook(Box::new(|panic| tracing::error!(at = ?panic.location(), "a panic")));
    Ok(tracing::subscriber::set_global_default(log)?)
}

/// Stops the daemon by a signal, which every version understands. Says whether there was one.
fn stop(home: &Home) -> anyhow::Result<bool> {
    let connect = || Client::connect(home);
    let mut client = match connect() {
        Err(error) if socket::nobody_listens(&error) => {
            // A crashed daemon's socket would have attached clients start another.
            let _ = std::fs::remove_file(home.socket());
            return Ok(false);
        }
        client => client.map_err(|error| home.unusable(&error))?,
    };
    client.set_patience(Deadlines::default().witness)?;
    if let Err(refusal) = client.call::<()>(Reading::MayStop)
        && matches!(refusal.code, Code::HumanConsentRequired | Code::HomeUnusable)
    {
        return Err(Refusal::new(
            refusal.code,
            "only a person, outside any worker, may stop the daemon",
        )
        .into());
    }
    let pid = client.server_pid()?;
    let ended = process::Watch::new(pid)?;
    kill(Pid::from_raw(pid as i32), Signal::SIGTERM)?;
    if !ended.wait(Duration::from_secs(30)) {
        let message = format!("the daemon, process {pid}, was told to stop and has not");
        return Err(Refusal::new(Code::ParticipantIndeterminate, message).into());
    }
    Ok(true)
}
