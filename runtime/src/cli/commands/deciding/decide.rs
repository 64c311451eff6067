//! `approve` and `deny`: a person's decision on one request.

use clap::{Args, ValueEnum};
use serde_json::json;
use stepin::Holds;
use stepin::requests::{ApproveRequest, DenyRequest, KeepHost};

use crate::cli::client::references::resolve;
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;

#[derive(Args)]
pub struct ApproveArgs {
    /// The request
    #[arg(value_name = "REF")]
    reference: String,
    /// The display hash that `stepin show` gives, or at least its first 8 digits
    #[arg(long, value_name = "H")]
    hash: String,
    /// For a host: also keep it in the settings, so that no worker asks again
    #[arg(long, value_name = "WHERE")]
    keep: Option<Keep>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Keep {
    Project,
    Everywhere,
}

impl ApproveArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let (mut session, hash) = (Session::person()?, self.hash);
        let reference = resolve(&self.reference, &mut session)?;
        match self.keep {
            None => session.call(ApproveRequest { reference, hash }),
            Some(Keep::Project) => {
                session.call(KeepHost { reference, hash, holds: Holds::InProject })
            }
            Some(Keep::Everywhere) => {
                session.call(KeepHost { reference, hash, holds: Holds::Everywhere })
            }
        }?;
        out.either(
            &json!({ "ref": reference, "decision": "approved" }),
            format_args!("Approved {reference}."),
        )?;
        Ok(ExitAs::Done)
    }
}

#[derive(Args)]
pub struct DenyArgs {
    /// The request
    #[arg(value_name = "REF")]
    reference: String,
    /// What the agent is told
    #[arg(long, value_name = "R")]
    reason: Option<String>,
}

impl DenyArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        let reference = resolve(&self.reference, &mut session)?;
        session.call(DenyRequest { reference, reason: self.reason })?;
        out.either(
            &json!({ "ref": reference, "decision": "denied" }),
            format_args!("Denied {reference}."),
        )?;
        Ok(ExitAs::Done)
    }
}
