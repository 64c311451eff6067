//! `export` and `key`: what someone else needs to verify the ledger.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use stepin::records::Checkpoint;
use stepin::server::Reading;
use stepin::{Code, Refusal, Status, escape};

use crate::cli::output::{Output, counted};
use crate::cli::session::Session;
use crate::cli::{Ended, Exit};

#[derive(Args)]
pub struct Export {
    /// A new or empty directory
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

impl Export {
    pub fn run(self, out: &mut Output) -> Ended {
        let directory = std::path::absolute(&self.directory)?;
        let checkpoint: Checkpoint =
            Session::person()?.call(Reading::Export(directory.clone().into()))?;
        let object = json!({
            "directory": directory.to_string_lossy(),
            "records": checkpoint.seq,
            "checkpoint": checkpoint,
        });
        let records = counted(checkpoint.seq, "record");
        let shown = escape(&self.directory.to_string_lossy());
        out.either(&object, format_args!("Exported {records} to {shown}."))?;
        out.remark(
            "Its reader needs your `stepin key` by another way, for `stepin verify DIR --key HEX`.",
        );
        Ok(Exit::Done)
    }
}

pub fn key(out: &mut Output) -> Ended {
    let status: Status = Session::person()?.call(Reading::Status)?;
    let key = status.public_key.ok_or_else(|| {
        Refusal::new(Code::WorldSealed, "the record that names the key is damaged")
    })?;
    out.either(&json!({ "key": key, "world_ref": status.world_ref }), key)?;
    Ok(Exit::Done)
}
