//! The daemon: the library's world and server, with a host process for each worker.
//!
//! `start` and `stop` are what commands do to it.
//! `service` is its life under a service manager. It keeps a `log` in its home's `directory`.

mod directory;
mod log;
mod service;
mod start;
mod stop;

use std::fs::File;
use std::io::{self, Write};
use std::time::Instant;

use clap::Subcommand;
use nix::sys::stat::{Mode, umask};
use nix::unistd::dup2_stdout;
use serde_json::json;
use stepin::server::Client;
use stepin::{Code, Home, Launcher, Refusal};
use stepin_host::sys::{process, socket};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};

use self::directory::Directory;
pub use self::start::start;
use self::start::{Starting, Turn};
use self::stop::stop;
use super::config::{self, Config};
use super::output::{Output, show_progress};
use super::processes::Process;
use super::session::{Session, Start};
use super::waiting::{PROBE_TIME, QUIET_TIME};
use super::{Ended, Exit, done, notify};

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
                service::expect_no_more(&home);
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

/// The daemon that has the home's lock, for when its socket does not lead to it. Any other program
/// that has it is not named.
fn holder(home: &Home) -> Option<Process> {
    let lock = Home::new(home.path().canonicalize().ok()?).lock_file();
    Process::all_with(&["daemon", "run"]).find(|process| process.has_locked(&lock))
}

/// Whether a daemon holds the home and gives no answer, so that nothing can be recorded.
pub fn is_silent(home: &Home) -> bool {
    let due = Instant::now() + QUIET_TIME + PROBE_TIME;
    loop {
        match Client::connect_until(home, due).map(Client::gets_an_answer) {
            Ok(true) => return false,
            Err(error) if socket::nobody_listens(&error) && holder(home).is_none() => {
                return false;
            }
            Err(error)
                if !socket::nobody_listens(&error) && error.kind() != io::ErrorKind::WouldBlock =>
            {
                return false;
            }
            _ if Instant::now() >= due => return true,
            // It may be starting, or dying.
            _ => std::thread::sleep(PROBE_TIME / 10),
        }
    }
}

/// Half of the cores, since each act also keeps the writer, a host and a client busy.
fn runtime() -> io::Result<Runtime> {
    let threads = (std::thread::available_parallelism()?.get() / 2).clamp(1, MAX_THREADS);
    Builder::new_multi_thread().worker_threads(threads).enable_all().build()
}

async fn serve(home: &Home, background: bool, out: &mut Output) -> Ended {
    home.prepare()?;
    let config = Config::load(home)?;
    // The command that starts a daemon in the background has the turn already.
    let turn = (!background).then(|| Turn::take(home)).transpose()?;
    if !background {
        service::reclaim(home)?;
    }
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    process::set_name();
    process::set_open_files(1 << 16)?;
    umask(Mode::S_IRWXG | Mode::S_IRWXO);
    let directory = Directory::open(home).map_err(|error| home.unusable(&error))?;
    let _log = log::keep(directory.clone(), config.log_level)?;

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
    let deleted = directory.clone().deleted();
    // An export may have been going to a disk that no longer answers.
    std::thread::Builder::new().spawn(move || directory.home().clear_unfinished_exports())?;
    done::note(|| "the daemon served".into());
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "serving");
    if background {
        dup2_stdout(File::create("/dev/null")?)?;
    } else {
        service::expect(home);
        // It serves whether or not anyone reads this.
        let serving = format!("Serving {}.", home.path().display());
        let _ = out.either(&json!({ "pid": std::process::id() }), serving).and(out.flush());
    }
    drop(turn);

    let has_a_home = tokio::select! {
        _ = &mut server => {
            let message = "the world failed past its restart limit";
            return Err(Refusal::new(Code::DaemonUnavailable, message).into());
        }
        () = deleted => false,
        _ = terminate.recv() => true,
        _ = interrupt.recv() => true,
    };
    server.abort();
    let _ = server.await;
    if has_a_home {
        world.shutdown().await;
    } else {
        // There is nothing left to sign, and nowhere to write it.
        out.remark("The home has been deleted.");
        world.crash().await;
    }
    tracing::info!("stopped");
    Ok(Exit::Done)
}
