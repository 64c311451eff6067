//! `diff`: a worker's work.

use std::io::{self, IsTerminal};

use clap::Args;
use stepin::requests::GetDiff;
use stepin::words::{GIT_UNCONFINED, listed};
use stepin::{Detail, Stream};

use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::diff::{print_files, print_patch};
use crate::cli::print::output::{Output, path_in_words};

#[derive(Args)]
pub struct DiffArgs {
    /// The worker's name
    name: String,
    /// Only the files, with the lines added and removed
    #[arg(long)]
    stat: bool,
}

impl DiffArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let is_read = !out.json && io::stdout().is_terminal();
        let detail = match (self.stat, is_read) {
            (true, _) => Detail::Files,
            (_, true) => Detail::Text,
            _ => Detail::Patch,
        };
        let diff = Session::person()?.call(GetDiff { worker: self.name.clone(), detail })?;
        match &diff.patch {
            _ if out.json => out.object(&diff)?,
            _ if diff.files.is_empty() => {
                out.remark(format_args!("{} has changed nothing.", self.name));
            }
            None => print_files(&diff, out)?,
            Some(patch) if is_read => print_patch(patch, out)?,
            Some(patch) => out.pass_on(Stream::Stdout, &patch.0)?,
        }
        if !diff.repositories.is_empty() {
            let paths = listed(diff.repositories.iter().map(path_in_words));
            out.remark(format_args!("Left out, as repositories of their own: {paths}"));
        }
        if !diff.confined {
            out.remark(GIT_UNCONFINED);
        }
        Ok(ExitAs::Done)
    }
}
