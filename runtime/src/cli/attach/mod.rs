//! Attaching this process's terminal to a worker.
//!
//! The host reads and writes the person's terminal itself. This process stays to ask the daemon for
//! what needs a record, a span for keys or a SHAPE for the window, and to put the terminal back.

mod acts;
mod client;
mod host;
mod signals;
mod terminal;
mod view;

use clap::Args;
use stepin::server::Reading;
use stepin::{Code, Refusal, WorkerInfo, WorkerState};

pub use self::client::{AttachAs, Attaching};
pub use self::terminal::window_size;
use super::config::Config;
use super::output::Output;
use super::session::Session;
use super::{Ended, workers};

#[derive(Args)]
pub struct Attach {
    /// The worker's name, which may be left out if there is only one
    name: Option<String>,
    /// Watch, without typing or resizing
    #[arg(long, short)]
    read_only: bool,
}

impl Attach {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        let config = Config::load(&session.home)?;
        let name = self.name.map_or_else(|| only_worker(&mut session, out), Ok)?;
        let role = if self.read_only { AttachAs::Reader } else { AttachAs::Writer };
        Attaching { session, config, role }.attach(&name, out)
    }
}

fn only_worker(session: &mut Session, out: &mut Output) -> anyhow::Result<String> {
    let all: Vec<WorkerInfo> = session.call(Reading::Workers)?;
    let live: Vec<_> = all
        .iter()
        .filter(|worker| matches!(worker.state, WorkerState::Running | WorkerState::Frozen))
        .collect();
    if let ([only], _) | (_, &[only]) = (&all[..], &live[..]) {
        return Ok(only.name.to_string());
    } else if all.is_empty() {
        return Err(Refusal::new(
            Code::WorkerUnknown,
            "there are no workers yet; `stepin run -- CMD` starts one",
        )
        .into());
    }
    workers::print_list(&all, out)?;
    Err(Refusal::new(
        Code::RequestInvalid,
        "there are several workers, so name one: stepin attach NAME",
    )
    .into())
}
