//! `daemon`: running, stopping and restarting it.

use clap::Subcommand;
use serde_json::json;

use crate::cli::client::connecting::AutoStart;
use crate::cli::client::session::Session;
use crate::cli::config::{self, Config};
use crate::cli::daemon::{self, service, stop};
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;

#[derive(Subcommand)]
pub enum DaemonArgs {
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

impl DaemonArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let home = config::home()?;
        match self {
            Self::Run { background } => return daemon::run(&home, background, out),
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
                let pid = Session::new(home, AutoStart::Always).client()?.server_pid()?;
                out.either(
                    &json!({ "pid": pid }),
                    format_args!("The daemon is running, as process {pid}."),
                )?;
            }
        }
        Ok(ExitAs::Done)
    }
}
