//! `request` and `report`: the two ends of an effect that the agent performs itself.

use std::ffi::OsString;

use clap::{Args, ValueEnum};
use serde_json::json;
use stepin::approval::MAX_PAYLOAD_BYTES;
use stepin::requests::{GiveAccount, Propose};
use stepin::{Account, MAX_SAVED_OUTPUT, Outcome, Proposal, Reported};

use super::ask::{Asking, AsksForEffect, ask};
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::input::{read_argument, read_stdin};
use crate::cli::print::output::Output;

/// More than is saved, so that a long output is cut and does not cost the agent its report.
const MAX_OUTPUT: usize = 64 * MAX_SAVED_OUTPUT;

#[derive(Args)]
pub struct RequestArgs {
    #[command(flatten)]
    asking: Asking,
}

impl RequestArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let (id, claim) = self.asking.into_parts();
        let proposal = Proposal::new(&id, read_stdin(MAX_PAYLOAD_BYTES)?).claim(claim);
        ask(&id, &Propose { proposal }, out)
    }
}

#[derive(Args)]
pub struct ReportArgs {
    /// The id under which you went ahead
    #[arg(long)]
    id: String,
    /// What became of it
    #[arg(long, value_enum, ignore_case = true, default_value = "applied")]
    outcome: OutcomeArg,
    /// Its exit status or status code
    #[arg(long)]
    status: Option<u16>,
    /// Its output, or @FILE, or @-. The first 1 MiB is saved
    #[arg(long, allow_hyphen_values = true)]
    output: Option<OsString>,
}

impl ReportArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut account = Account::new(&self.id, self.outcome.into());
        if let Some(status) = self.status {
            account = account.status(status);
        }
        let output = self.output.map(|output| read_argument(output, MAX_OUTPUT)).transpose()?;
        let account = account.output(output.unwrap_or_default());
        let reported = Session::agent()?.call(GiveAccount { account })?;
        let (text, exit) = match reported {
            Reported::Outcome => ("Recorded.", ExitAs::Done),
            Reported::Repeated => ("This had been reported already.", ExitAs::Done),
            Reported::Observation => (
                "This came too late to be the outcome, which stays unknown. \
                 It is kept as an observation.",
                ExitAs::Unknown,
            ),
        };
        out.either(&json!({ "id": self.id, "reported": reported }), text)?;
        Ok(exit)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum OutcomeArg {
    /// It was carried out, however well
    Applied,
    /// It was not begun
    Refused,
    /// You do not know
    #[value(alias = "unknown")]
    Indeterminate,
}

impl From<OutcomeArg> for Outcome {
    fn from(argument: OutcomeArg) -> Self {
        match argument {
            OutcomeArg::Applied => Self::Applied,
            OutcomeArg::Refused => Self::Refused,
            OutcomeArg::Indeterminate => Self::Indeterminate,
        }
    }
}

impl AsksForEffect for Propose {
    /// Only the one call that may go ahead exits 0, so a saved result does not.
    fn exit(_: Option<u16>) -> ExitAs {
        ExitAs::Refused
    }
}
