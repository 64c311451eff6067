//! Seats and sentinels: making their keys, enrolling them, and signing as them.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;
use stepin::records::{Member, Role, Stance};
use stepin::server::{CouncilCall, PersonCall, Reading};
use stepin::{Authority, Code, Name, PublicKey, Refusal, Seal, SecretKey, Shown, Signer, Swept};

use super::config;
use super::deciding::{print_requests, print_shown};
use super::evidence::parse_key;
use super::latches::print_swept;
use super::output::{BAD, BOLD, DIM, Output, PLAIN, read_limited};
use super::session::{Session, Start};
use super::{Ended, Exit};

#[derive(Args)]
pub struct Keygen {
    /// The file for the private key, which must be new
    file: PathBuf,
}

impl Keygen {
    pub fn run(self, out: &mut Output) -> Ended {
        let key = SecretKey::generate()?;
        let file = File::options().write(true).create_new(true).mode(0o600).open(&self.file);
        file.and_then(|mut file| {
            file.write_all(key.file_contents().as_bytes()).and_then(|()| file.sync_all())
        })
        .with_context(|| format!("cannot make {}", self.file.display()))?;
        out.either(&json!({ "key": key.public() }), key.public())?;
        Ok(Exit::Done)
    }
}

#[derive(Args)]
pub struct Enrolling {
    /// The name that it will sign under
    name: Name,
    /// Its public key, from `stepin keygen`
    #[arg(long, value_name = "HEX", value_parser = parse_key)]
    key: PublicKey,
}

#[derive(Subcommand)]
pub enum Seat {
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

impl Seat {
    pub fn run(self, out: &mut Output) -> Ended {
        match self {
            Self::Add { enrolling: Enrolling { name, key }, domain, holder } => enrol(
                Role::Seat,
                name,
                Some(Member { public_key: key, domain: Some(domain), holder }),
                out,
            ),
            Self::Remove { name } => enrol(Role::Seat, name, None, out),
            Self::List => list(out, |now| {
                now.seats.into_iter().map(|(name, seat)| (name, seat, false)).collect()
            }),
        }
    }
}

#[derive(Subcommand)]
pub enum Sentinel {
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

impl Sentinel {
    pub fn run(self, out: &mut Output) -> Ended {
        match self {
            Self::Add(Enrolling { name, key }) => enrol(
                Role::Sentinel,
                name,
                Some(Member { public_key: key, domain: None, holder: None }),
                out,
            ),
            Self::Remove { name } => enrol(Role::Sentinel, name, None, out),
            Self::List => list(out, |now| {
                now.sentinels
                    .into_iter()
                    .map(|(name, s)| (name, s.member, s.red.is_some()))
                    .collect()
            }),
            Self::Red(Signing { name, key }) => {
                let mut signed = Signed::new(name, &key)?;
                let swept: Option<Vec<Swept>> =
                    signed.session.call(CouncilCall::Red(signed.signer.red(&signed.seal)))?;
                let text = if swept.is_some() {
                    "RED. Everything is frozen."
                } else {
                    "This sentinel's RED stands already."
                };
                out.either(&json!({ "red": true, "new": swept.is_some() }), text)?;
                print_swept(&swept.unwrap_or_default(), out)
            }
            Self::Green(Signing { name, key }) => {
                let mut signed = Signed::new(name, &key)?;
                signed.session.call::<()>(CouncilCall::Green(
                    signed.signer.green(&signed.seal, signed.red)?,
                ))?;
                out.either(&json!({ "red": false }), "GREEN. A person can now thaw.")?;
                Ok(Exit::Done)
            }
        }
    }
}

#[derive(Args)]
pub struct Vote {
    /// The request. Without one, the pending requests are listed
    #[arg(value_name = "REF")]
    reference: Option<String>,
    /// What you say. Without it, the request is shown
    #[arg(value_enum)]
    verdict: Option<Verdict>,
    /// Your seat
    #[arg(long)]
    seat: Name,
    /// The file with its private key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Verdict {
    /// It may run
    Approve,
    /// It may not, so a person must decide
    Dissent,
    /// You will not say, so a person must decide
    Abstain,
}

impl Vote {
    pub fn run(self, out: &mut Output) -> Ended {
        let Signed { mut session, signer, seal, .. } = Signed::new(self.seat.clone(), &self.key)?;
        let (seat, docket) = (self.seat, signer.docket(&seal));
        let Some(reference) = self.reference.map(|text| text.parse()).transpose()? else {
            print_requests(&session.call::<Vec<_>>(CouncilCall::Pending { seat, docket })?, out)?;
            return Ok(Exit::Done);
        };
        let shown: Shown = session.call(CouncilCall::Show { seat, docket, reference })?;
        let Some(verdict) = self
            .verdict
            .map(|verdict| [Stance::Approve, Stance::Dissent, Stance::Abstain][verdict as usize])
        else {
            return print_shown(&shown, out).map(|()| Exit::Done);
        };
        session.call::<()>(CouncilCall::Vote(signer.vote(
            &seal,
            reference,
            shown.request.display_hash,
            verdict,
        )))?;
        out.either(
            &json!({ "ref": reference, "seat": signer.name, "verdict": verdict }),
            format_args!("Recorded: {verdict}."),
        )?;
        Ok(Exit::Done)
    }
}

/// A key, and what it must sign against now.
struct Signed {
    session: Session,
    signer: Signer,
    seal: Seal,
    red: Option<u64>,
}

impl Signed {
    fn new(name: Name, file: &PathBuf) -> anyhow::Result<Self> {
        let shown = file.display();
        let contents = read_limited(
            File::open(file).with_context(|| format!("cannot read {shown}"))?,
            1 << 20,
        )?;
        let key = SecretKey::parse(&contents).ok_or_else(|| {
            Refusal::new(Code::RequestInvalid, format!("{shown} is not a key from `stepin keygen`"))
        })?;
        // A daemon that would bear an agent's mark refuses to start, so this is safe from either side.
        let mut session = Session::new(config::home()?, Start::Always);
        let (seal, red) = session.call(CouncilCall::Seal(name.clone()))?;
        Ok(Self { session, signer: Signer { name, key }, seal, red })
    }
}

fn enrol(role: Role, name: Name, member: Option<Member>, out: &mut Output) -> Ended {
    let enrolled = member.is_some();
    Session::person()?.call::<()>(PersonCall::Enrol { role, name: name.clone(), member })?;
    let text = format!("{} the {role} {name}.", if enrolled { "Enrolled" } else { "Removed" });
    out.either(&json!({ "role": role, "name": name, "enrolled": enrolled }), text)?;
    Ok(Exit::Done)
}

/// Lists the members that `pick` gives, each with whether its RED stands.
fn list(out: &mut Output, pick: impl Fn(Authority) -> Vec<(Name, Member, bool)>) -> Ended {
    let mut rows = Vec::new();
    for (name, Member { public_key, domain, holder }, red) in
        pick(Session::person()?.call(Reading::Authority)?)
    {
        if out.json {
            out.object(&json!({ "name": name, "key": public_key, "domain": domain, "holder": holder, "red": red }))?;
            continue;
        }
        let [domain, holder] = [("in", domain), ("held by", holder)]
            .map(|(word, name)| name.map(|name| format!("{word} {name}")).unwrap_or_default());
        rows.push(vec![
            (BOLD, name.to_string()),
            (BAD, if red { "RED" } else { "" }.into()),
            (PLAIN, domain),
            (PLAIN, holder),
            (DIM, public_key.to_string()),
        ]);
    }
    out.table(&[], &rows)?;
    Ok(Exit::Done)
}
