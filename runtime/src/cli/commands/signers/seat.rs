//! `seat` and `vote`: the seats of a quorum, and what they say.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;
use stepin::records::{Role, Stance};
use stepin::requests::{CastVote, EnrolSeat, ListForSeat, RemoveSeat, ShowToSeat};
use stepin::{Name, Ref, RefPrefix};

use super::keys::Signatory;
use super::members::{Enrolling, change, list};
use crate::cli::client::references::only_one;
use crate::cli::commands::deciding::{print_requests, print_shown};
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;

#[derive(Subcommand)]
pub enum SeatArgs {
    /// Enrol a seat. A quorum needs exactly four
    Add {
        #[command(flatten)]
        enrolling: Enrolling,
        /// What it would fail together with, such as a vendor or a machine
        #[arg(long)]
        domain: Name,
        /// The agent that holds its key, if that has another name than the seat
        #[arg(long, value_name = "N")]
        holder: Option<Name>,
    },
    /// Remove a seat
    #[command(alias = "rm")]
    Remove {
        /// The seat
        name: Name,
    },
    /// List the seats
    #[command(alias = "ls")]
    List,
}

impl SeatArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        match self {
            Self::Add { enrolling: Enrolling { name, key }, domain, holder } => {
                let (domain, holder) = (domain.to_string(), holder.map(|name| name.to_string()));
                let enrol = EnrolSeat { name: name.to_string(), public_key: key, domain, holder };
                change(enrol, Role::Seat, &name, true, out)
            }
            Self::Remove { name } => {
                change(RemoveSeat { name: name.to_string() }, Role::Seat, &name, false, out)
            }
            Self::List => list(Role::Seat, out),
        }
    }
}

#[derive(Args)]
pub struct VoteArgs {
    /// The request. Without one, the pending requests are listed
    #[arg(value_name = "REF")]
    reference: Option<String>,
    /// What you say. Without it, the request is shown
    #[arg(value_enum)]
    verdict: Option<StanceArg>,
    /// Your seat
    #[arg(long)]
    seat: Name,
    /// The file with its private key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
}

impl VoteArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let Signatory { mut session, signer, signing, .. } =
            Signatory::connect(self.seat.clone(), &self.key)?;
        let (seat, pass) = (self.seat, signer.pass(&signing));
        let Some(text) = self.reference else {
            print_requests(&session.call(ListForSeat { seat, pass })?, out)?;
            return Ok(ExitAs::Done);
        };
        // A seat may be no person, and then sees only the pending requests.
        let reference = if let Ok(whole) = text.parse::<Ref>() {
            whole.try_into()?
        } else {
            let prefix: RefPrefix = text.parse()?;
            let pending = session.call(ListForSeat { seat: seat.clone(), pass })?;
            let references = pending.into_iter().map(|request| request.reference);
            only_one(&text, references.filter(|it| prefix.begins((*it).into())).collect())?
        };
        let shown = session.call(ShowToSeat { seat, pass, reference })?;
        let Some(verdict) = self.verdict.map(Stance::from) else {
            print_shown(&shown, out)?;
            return Ok(ExitAs::Done);
        };
        let vote = signer.vote(&signing, reference, shown.request.display_hash, verdict);
        session.call(CastVote { vote })?;
        out.either(
            &json!({ "ref": reference, "seat": signer.name, "verdict": verdict }),
            format_args!("Recorded: {verdict}."),
        )?;
        Ok(ExitAs::Done)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum StanceArg {
    /// It may run
    Approve,
    /// It may not, so a person must decide
    Dissent,
    /// You will not say, so a person must decide
    Abstain,
}

impl From<StanceArg> for Stance {
    fn from(argument: StanceArg) -> Self {
        match argument {
            StanceArg::Approve => Self::Approve,
            StanceArg::Dissent => Self::Dissent,
            StanceArg::Abstain => Self::Abstain,
        }
    }
}
