//! `demo`: a private world to play with.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use stepin::{Code, Refusal, Size, escape};

use crate::cli::done;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::input::is_at_a_terminal;
use crate::cli::print::output::Output;
use crate::cli::screens::demo::{DemoStage, play, tour};
use crate::cli::screens::interruption;

#[derive(Args)]
pub struct DemoArgs {
    /// Run a narrated tour that ends by itself, as it does without a terminal
    #[arg(long)]
    script: bool,
    /// Make this new or empty directory the world's home, and leave it there
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// The program to resize, in place of one that shows its size
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl DemoArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        tokio::runtime::Runtime::new()?.block_on(self.perform(out))
    }

    async fn perform(self, out: &mut Output) -> Ended {
        // Before anything exists that a signal could leave behind.
        let interrupted = interruption()?;
        let scratch;
        let home = match &self.keep {
            Some(directory) => unused(directory)?,
            None => {
                scratch = tempfile::Builder::new()
                    .prefix("stepin-demo-")
                    .tempdir()
                    .context("no temporary home could be made")?;
                scratch.path()
            }
        };
        let plays = !self.script && !out.json && is_at_a_terminal();
        let size = if plays { play::first_size()? } else { Size::default() };
        let stage = DemoStage::open(home, self.command, size).await?;
        if self.keep.is_some() {
            done::note(|| "the world was made".into());
        }
        let ended = tokio::select! {
            ended = play::run(&stage), if plays => ended.map(|()| ExitAs::Done),
            ended = tour::run(&stage, out), if !plays => ended.map(|()| ExitAs::Done),
            status = interrupted => Ok(ExitAs::Program(status)),
        };
        stage.close().await;
        if let (Some(kept), Ok(_)) = (&self.keep, &ended) {
            let kept = escape(&shlex::try_quote(&kept.to_string_lossy())?);
            out.remark(format_args!(
                "The world is kept. To read its record: STEPIN_HOME={kept} stepin log"
            ));
        }
        ended
    }
}

/// The demo breaks things, so it must never be let loose on a home that is in use.
fn unused(directory: &Path) -> Result<&Path, Refusal> {
    if directory.is_file() || directory.read_dir().is_ok_and(|mut entries| entries.next().is_some())
    {
        let message = "--keep needs a directory that is new or empty";
        return Err(Refusal::new(Code::RequestInvalid, message).with_detail(directory.display()));
    }
    Ok(directory)
}
