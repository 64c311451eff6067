//! `sentinel`: enrolling those who may freeze everything, and signalling as one.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;
use stepin::Name;
use stepin::records::Role;
use stepin::requests::{EnrolSentinel, RemoveSentinel, SignalGreen, SignalRed};

use super::keys::Signatory;
use super::members::{Enrolling, change, list};
use crate::cli::commands::freeze::print_swept;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;

#[derive(Subcommand)]
pub enum SentinelArgs {
    /// Enrol a sentinel
    Add(Enrolling),
    /// Remove a sentinel, and with it any RED of its own
    #[command(alias = "rm")]
    Remove {
        /// The sentinel
        name: Name,
    },
    /// List the sentinels
    #[command(alias = "ls")]
    List,
    /// As a sentinel, freeze everything
    Red(Signing),
    /// As a sentinel, withdraw your RED, so that a person can thaw
    Green(Signing),
}

#[derive(Args)]
pub struct Signing {
    /// The sentinel
    name: Name,
    /// The file with its private key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
}

impl SentinelArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        match self {
            Self::Add(Enrolling { name, key }) => {
                let enrol = EnrolSentinel { name: name.to_string(), public_key: key };
                change(enrol, Role::Sentinel, &name, true, out)
            }
            Self::Remove { name } => {
                change(RemoveSentinel { name: name.to_string() }, Role::Sentinel, &name, false, out)
            }
            Self::List => list(Role::Sentinel, out),
            Self::Red(Signing { name, key }) => red(Signatory::connect(name, &key)?, out),
            Self::Green(Signing { name, key }) => green(Signatory::connect(name, &key)?, out),
        }
    }
}

fn red(Signatory { mut session, signer, signing, .. }: Signatory, out: &mut Output) -> Ended {
    let swept = session.call(SignalRed { red: signer.red(&signing) })?;
    let text = match swept {
        Some(_) => "RED. Everything is frozen.",
        None => "This sentinel's RED stands already.",
    };
    out.either(&json!({ "red": true, "new": swept.is_some() }), text)?;
    Ok(print_swept(&swept.unwrap_or_default(), out))
}

fn green(Signatory { mut session, signer, signing, red }: Signatory, out: &mut Output) -> Ended {
    session.call(SignalGreen { green: signer.green(&signing, red)? })?;
    out.either(&json!({ "red": false }), "GREEN. A person can now thaw.")?;
    Ok(ExitAs::Done)
}
