//! `stop`: ends workers' processes.

use std::collections::HashMap;
use std::thread;

use clap::Args;
use stepin::requests::{ListWorkers, StopUnrecorded, StopWorker};
use stepin::words::listed;
use stepin::{Answer, Code, Refusal};

use super::intervene::{Aimed, print_answer, print_answer_of};
use super::several::{each_once, for_each, names_of};
use crate::cli::client::session::Session;
use crate::cli::client::waiting::Awaited;
use crate::cli::client::{direct, hosts};
use crate::cli::config;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;
use crate::cli::print::slow::Slow;

/// Each takes a connection, and may wait out a grace period.
const AT_ONCE: usize = 128;

#[derive(Args)]
pub struct StopArgs {
    /// The workers' names
    #[arg(required_unless_present = "all", value_name = "NAME")]
    names: Vec<String>,
    /// Every worker that runs
    #[arg(long, conflicts_with_all = ["names", "generation"])]
    all: bool,
    /// Act with no record. Allowed only while the ledger takes none, or the daemon does not answer
    #[arg(long, conflicts_with_all = ["generation", "id"])]
    unrecorded: bool,
    #[command(flatten)]
    aimed: Aimed,
}

impl StopArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let home = config::home()?;
        let is_direct = self.unrecorded && direct::must_go_direct(&home);
        let names = match &self.names[..] {
            [name] => return print_answer(&self.stop(name, is_direct)?, out),
            [] if is_direct => hosts::names(&home)?,
            [] => {
                let mut all = Session::person()?.call(ListWorkers {})?;
                all.retain(|worker| worker.is_live());
                names_of(&all)
            }
            names => each_once(names.into()),
        };
        if names.is_empty() {
            out.remark("No worker is running.");
        } else if !is_direct {
            // Or each stop would start a daemon, if there is none.
            Session::person()?.client()?;
        }
        let mut answers = self.stop_together(&names, is_direct);
        let width = names.iter().map(String::len).max().unwrap_or(0);
        Ok(for_each(&names, out, |name, out| match answers.remove(name).expect("each has one") {
            // It has ended by itself since the list was made.
            Err(refusal) if self.all && refusal.code == Code::WorkerExited => Ok(ExitAs::Done),
            answer => print_answer_of(Some((name, width)), &answer?, out),
        }))
    }

    fn stop_together<'a>(
        &self,
        names: &'a [String],
        is_direct: bool,
    ) -> HashMap<&'a str, Result<Answer, Refusal>> {
        let words = format!("waiting for {} to end.", stepin::escape(&listed(names)));
        let (_slow, mut answers) = (Slow::new(|| words), HashMap::new());
        for names in names.chunks(AT_ONCE) {
            thread::scope(|scope| {
                let begin =
                    |name: &'a String| (&**name, scope.spawn(move || self.stop(name, is_direct)));
                for (name, stop) in Vec::from_iter(names.iter().map(begin)) {
                    answers.insert(name, stop.join().expect("a stop does not panic"));
                }
            });
        }
        answers
    }

    fn stop(&self, name: &str, is_direct: bool) -> Result<Answer, Refusal> {
        let awaited = Awaited::Hosts(Some(name.into()), "end its processes");
        let mut session = Session::person()?.awaiting(awaited);
        if is_direct {
            direct::stop(&session.home, name)
        } else if self.unrecorded {
            session.call(StopUnrecorded { worker: name.into() })
        } else {
            session.call(StopWorker { aim: self.aimed.clone().at(name) })
        }
    }
}
