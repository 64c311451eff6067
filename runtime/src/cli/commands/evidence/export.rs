//! `export` and `key`: what someone else needs to verify the ledger.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use serde_json::json;
use stepin::requests::{Export, GetStatus};
use stepin::words::counted;
use stepin::{Code, Home, Refusal, escape};

use crate::cli::client::session::Session;
use crate::cli::client::waiting::Awaited;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;
use crate::cli::print::slow::QUIET_TIME;

#[derive(Args)]
pub struct ExportArgs {
    /// A new or empty directory
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

impl ExportArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let directory = std::path::absolute(&self.directory)?;
        let mut session = Session::person()?.awaiting(Awaited::Export);
        let checkpoint =
            session.call(Export { directory: directory.clone().into() }).map_err(|refusal| {
                if refusal.code == Code::ParticipantIndeterminate {
                    cut_off(refusal, &session.home)
                } else {
                    refusal
                }
            })?;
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
        Ok(ExitAs::Done)
    }
}

/// Clears up after a daemon that was lost in the middle of an export.
fn cut_off(refusal: Refusal, home: &Home) -> Refusal {
    // One that is dying may close this connection before it lets go of the export.
    let began = Instant::now();
    while home.clear_unfinished_exports() && began.elapsed() < QUIET_TIME {
        std::thread::sleep(QUIET_TIME / 100);
    }
    Refusal::new(Code::ExportFailed, refusal.message)
        .by(refusal.component)
        .with_detail("if it appears, it is whole")
        .after("the export was asked for")
}

pub fn key(out: &mut Output) -> Ended {
    let status = Session::person()?.call(GetStatus {})?;
    let key = status.public_key.ok_or_else(|| {
        Refusal::new(Code::WorldSealed, "the record that names the key is damaged")
    })?;
    out.either(&json!({ "key": key, "world_ref": status.world_ref }), key)?;
    Ok(ExitAs::Done)
}
