//! Making, listing and revoking grants.

use std::io;
use std::time::Duration;

use clap::{ArgGroup, Args};
use jiff::Timestamp;
use serde_json::json;
use stepin::records::Mode;
use stepin::requests::{GetAuthority, ListGrants, MakeGrant, RevokeAll, RevokeGrants};
use stepin::words::{counted, listed};
use stepin::{Class, GrantInfo, Granting, Name, Refusal, escape};

use super::terms::PresetArgs;
use crate::cli::client::references::only_one;
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::input::parse_time;
use crate::cli::print::output::{BOLD, Cell, DIM, DOUBT, Output, PLAIN, time_left};

#[derive(Args)]
#[command(group = ArgGroup::new("what").args(["class", "preset"]).required(true).multiple(true))]
pub struct GrantArgs {
    /// The agents
    #[arg(required = true, value_name = "N")]
    actors: Vec<String>,
    /// command, file-change, http, email or other
    #[arg(long, value_name = "C", requires = "scope")]
    class: Option<Class>,
    /// A command's leading words, a directory, a URL prefix, or else a tool's name. May be repeated
    #[arg(long, value_name = "S", requires = "class")]
    scope: Vec<String>,
    #[command(flatten)]
    presets: PresetArgs,
    /// How many effects it allows
    #[arg(long, value_name = "K", default_value_t = 100)]
    budget: u64,
    /// How long it lasts
    #[arg(long = "for", value_name = "TIME", value_parser = parse_time, default_value = "1h")]
    duration: Duration,
    /// Allow nothing, and only count what it would have allowed
    #[arg(long)]
    shadow: bool,
}

impl GrantArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        let made = session.call(MakeGrant { granting: self.granting() })?;
        let printed = print(&made, out);
        // The grants are made, so no failure here may pass for a refusal.
        let _ = warn_if_dormant(&made, &mut session, out);
        Ok(ExitAs::Done.despite(printed, out))
    }

    fn granting(&self) -> Granting {
        let mut granting = Granting::new(&self.actors, self.budget, self.duration);
        if let Some(class) = self.class {
            for scope in &self.scope {
                granting = granting.scope(class, scope);
            }
        }
        granting = self.presets.preset.iter().copied().fold(granting, Granting::preset);
        if self.shadow { granting.shadow() } else { granting }
    }
}

pub fn list(out: &mut Output) -> Ended {
    let mut session = Session::person()?;
    let grants = session.call(ListGrants {})?;
    if grants.is_empty() {
        out.remark("There are no grants.");
    }
    print(&grants, out)?;
    warn_if_dormant(&grants, &mut session, out)?;
    Ok(ExitAs::Done)
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct RevokeArgs {
    /// Grants, or agents for every grant that names them
    #[arg(value_name = "GRANT|N")]
    which: Vec<String>,
    /// Every grant
    #[arg(long)]
    all: bool,
}

impl RevokeArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        let which = self
            .which
            .iter()
            .map(|word| grant_or_actor(word, &mut session))
            .collect::<Result<_, _>>()?;
        let revoked = if self.all {
            session.call(RevokeAll {})?
        } else {
            session.call(RevokeGrants { which })?
        };
        let printed = out.either(
            &json!({ "revoked": revoked }),
            format_args!("Revoked {}.", counted(revoked.len() as u64, "grant")),
        );
        Ok(ExitAs::Done.despite(printed, out))
    }
}

/// `word`, or the reference of the grant that it is the beginning of.
fn grant_or_actor(word: &str, session: &mut Session) -> Result<Name, Refusal> {
    let word = Name::new(word)?;
    if word.as_str().strip_prefix("gr_").is_none_or(str::is_empty) {
        return Ok(word);
    }
    let grants = Vec::from_iter(session.call(ListGrants {})?.into_iter().map(|it| it.grant.terms));
    if grants.iter().any(|grant| grant.actors.contains(&word)) {
        return Ok(word);
    }
    let references = grants.iter().map(|grant| grant.grant_ref.as_str());
    Name::new(only_one(
        word.as_str(),
        references.filter(|it| it.starts_with(word.as_str())).collect(),
    )?)
}

fn print(grants: &[GrantInfo], out: &mut Output) -> io::Result<()> {
    if out.json {
        return grants.iter().try_for_each(|grant| out.object(grant));
    }
    for (nth, grant) in grants.iter().enumerate() {
        if nth > 0 {
            out.line("")?;
        }
        out.fields(fields(grant))?;
    }
    Ok(())
}

fn fields(GrantInfo { grant, scopes }: &GrantInfo) -> Vec<(&'static str, Cell)> {
    let (terms, now) = (&grant.terms, Timestamp::now());
    let time = if now < terms.expires_at {
        format!("for {} more", time_left(terms.expires_at))
    } else {
        "expired".into()
    };
    let budget = if terms.is_for_life() {
        format!("{} so far, for as long as the worker is listed", grant.used)
    } else {
        format!("{} of {} left, {time}", terms.budget - grant.used, terms.budget)
    };
    let mut fields = vec![
        (if terms.shadow { "shadow" } else { "grant" }, (BOLD, terms.grant_ref.to_string())),
        ("agents", (PLAIN, listed(&terms.actors))),
        ("budget", (if grant.is_live(now) { PLAIN } else { DIM }, budget)),
    ];
    if terms.shadow {
        let summary = format!(
            "{}, of which a person approved {} and denied {}",
            counted(grant.used, "request"),
            grant.approved,
            grant.denied
        );
        fields.push(("would allow", (if grant.denied > 0 { DOUBT } else { PLAIN }, summary)));
    }
    fields.extend(scopes.iter().map(|scope| (terms.class.as_str(), (PLAIN, escape(scope)))));
    fields
}

fn warn_if_dormant(
    grants: &[GrantInfo],
    session: &mut Session,
    out: &mut Output,
) -> Result<(), Refusal> {
    if grants.iter().any(|info| !info.grant.terms.shadow)
        && session.call(GetAuthority {})?.mode == Mode::HumanGated
    {
        out.remark("The mode is human-gated, so grants allow nothing until `stepin mode policy`.");
    }
    Ok(())
}
