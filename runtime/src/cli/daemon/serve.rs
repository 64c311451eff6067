//! The daemon's process: the library's world and server, with a host process for each worker.

use std::fs::File;
use std::io::{self, Write};

use nix::sys::stat::{Mode, umask};
use nix::unistd::dup2_stdout;
use serde_json::json;
use stepin::{Code, Home, Launcher, Refusal};
use stepin_actors::ledger::OpenHome;
use stepin_host::sys::process;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};

use super::start::{StartLock, Starting};
use super::{deletion, log, notify, service};
use crate::cli::config::Config;
use crate::cli::done;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::{Output, show_progress};

const MAX_THREADS: usize = 4;

/// Serves until a signal comes. In the `background`, it reports on its start as JSON.
pub fn run(home: &Home, background: bool, out: &mut Output) -> Ended {
    out.json |= background;
    runtime()?.block_on(serve(home, background, out))
}

/// Half of the cores, since each act also keeps the writer, a host and a client busy.
fn runtime() -> io::Result<Runtime> {
    let threads = (std::thread::available_parallelism()?.get() / 2).clamp(1, MAX_THREADS);
    Builder::new_multi_thread().worker_threads(threads).enable_all().build()
}

async fn serve(home: &Home, background: bool, out: &mut Output) -> Ended {
    home.prepare()?;
    let config = Config::load(home)?;
    // The command that starts a daemon in the background holds this lock already.
    let start_lock = (!background).then(|| StartLock::take(home)).transpose()?;
    if !background {
        service::reclaim(home)?;
    }
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    process::set_name();
    process::set_open_files(1 << 16)?;
    umask(Mode::S_IRWXG | Mode::S_IRWXO);
    let directory = OpenHome::open(home).map_err(|error| home.unusable(&error))?;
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
        .adapt_agents(std::env::current_exe()?)
        .on_progress(progress)
        .start()
        .await?;
    // As a task, it accepts a connection on the thread that then serves it.
    let mut server = tokio::spawn(stepin::serve(&world)?);
    if let Some(command) = config.notify_command {
        tokio::spawn(notify::run(command, world.notices()));
    }
    let deleted = deletion::of(directory.clone());
    // An export may have been going to a disk that no longer answers.
    std::thread::Builder::new()
        .spawn(move || directory.by_descriptor().clear_unfinished_exports())?;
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
    drop(start_lock);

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
    Ok(ExitAs::Done)
}
