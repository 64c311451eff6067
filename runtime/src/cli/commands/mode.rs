//! `mode`: what, besides a person, can allow an effect.

use clap::{Args, ValueEnum};
use serde_json::json;
use stepin::records::Mode;
use stepin::requests::{ChangeMode, GetAuthority};

use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;

#[derive(Args)]
pub struct ModeArgs {
    /// The mode to set. Without one, the mode is shown
    #[arg(value_enum)]
    mode: Option<ModeName>,
    /// Refuse unless the authority epoch is this one
    #[arg(long, value_name = "E", requires = "mode")]
    epoch: Option<u64>,
}

impl ModeArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        let mut now = session.call(GetAuthority {})?;
        if let Some(mode) = self.mode {
            let epoch = self.epoch.unwrap_or(now.epoch);
            session.call(ChangeMode { mode: mode.into(), epoch })?;
            now = session.call(GetAuthority {})?;
        }
        out.either(
            &json!({ "mode": now.mode, "authority_epoch": now.epoch, "frozen": now.frozen }),
            now.mode,
        )?;
        if now.mode == Mode::Quorum && now.seats.len() != 4 {
            out.remark(format_args!(
                "A quorum needs exactly four seats, and {} are enrolled.",
                now.seats.len()
            ));
        }
        Ok(ExitAs::Done)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum ModeName {
    /// Only a person allows an effect
    HumanGated,
    /// A grant does too
    Policy,
    /// So do three of four seats
    Quorum,
}

impl From<ModeName> for Mode {
    fn from(argument: ModeName) -> Self {
        match argument {
            ModeName::HumanGated => Self::HumanGated,
            ModeName::Policy => Self::Policy,
            ModeName::Quorum => Self::Quorum,
        }
    }
}
