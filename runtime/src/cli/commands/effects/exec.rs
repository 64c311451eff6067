//! `exec`: a command that runs at most once.

use std::ffi::OsString;
use std::time::Duration;

use clap::Args;
use stepin::requests::AskExec;

use super::ask::{Asking, AsksForEffect, ask};
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::input::parse_time;
use crate::cli::print::output::Output;

#[derive(Args)]
pub struct ExecArgs {
    #[command(flatten)]
    asking: Asking,
    /// Kill it after this long, which leaves its outcome unknown
    #[arg(long, value_name = "SECS", value_parser = parse_time)]
    timeout: Option<Duration>,
    /// Run it with the person's files, keys and network, as for `git push`
    #[arg(long)]
    outside: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl ExecArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let (id, claim) = self.asking.into_parts();
        let mut exec = stepin::Exec::new(&id, self.command).claim(claim);
        if let Some(timeout) = self.timeout {
            exec = exec.timeout(timeout);
        }
        if self.outside {
            exec = exec.outside();
        }
        ask(&id, &AskExec { exec }, out)
    }
}

impl AsksForEffect for AskExec {
    const HAS_PIPES: bool = true;

    fn exit(status: Option<u16>) -> ExitAs {
        ExitAs::Program(status.unwrap_or(0) as u8)
    }
}
