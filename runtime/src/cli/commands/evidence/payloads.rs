//! `forget` and `prune`: deleting payloads.

use std::time::Duration;

use clap::Args;
use stepin::requests::{ForgetPayloads, PrunePayloads};
use stepin::words::counted;
use stepin::{Forgotten, Ref};

use crate::cli::client::references::resolve;
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;

#[derive(Args)]
pub struct ForgetArgs {
    /// An effect, for all of its payloads, or one payload's hash
    #[arg(value_name = "REF")]
    what: String,
}

impl ForgetArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        // Bare digits are taken for a hash, which must be whole.
        let what = if self.what.contains('_') {
            resolve::<Ref>(&self.what, &mut Session::person()?)?.to_string()
        } else {
            self.what
        };
        delete(ForgetPayloads { what }, out)
    }
}

#[derive(Args)]
pub struct PruneArgs {
    /// Those that no record has named for this long, such as 30d
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    older_than: Duration,
}

impl PruneArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        delete(PrunePayloads { age: self.older_than }, out)
    }
}

fn delete(request: impl stepin::Request<Reply = Forgotten>, out: &mut Output) -> Ended {
    let forgotten = Session::person()?.call(request)?;
    let deleted = counted(forgotten.deleted, "payload");
    let text = match forgotten.kept {
        0 => format!("Deleted {deleted}."),
        kept => format!("Deleted {deleted}, and kept {kept} still in use."),
    };
    out.either(&forgotten, text)?;
    Ok(ExitAs::Done)
}
