//! Making, listing and revoking grants.

use std::io;
use std::time::Duration;

use clap::{ArgGroup, Args, ValueEnum};
use jiff::Timestamp;
use serde_json::json;
use stepin::records::Mode;
use stepin::server::{PersonCall, Reading};
use stepin::{Authority, Class, GrantInfo, Granting, Name, Refusal, escape};

use super::input::parse_time;
use super::output::{BOLD, DIM, DOUBT, Output, PLAIN, counted, listed, time_left};
use super::session::Session;
use super::{Ended, Exit};

/// Programs that only read. Not `find`, `sort`, `rg` or `git diff`: each has an option that writes
/// or runs.
pub const READERS: &[&str] =
    &["ls", "cat", "head", "tail", "wc", "grep", "pwd", "stat", "du", "diff", "echo"];

#[derive(Args)]
#[command(group = ArgGroup::new("what").args(["class", "preset"]).required(true).multiple(true))]
pub struct Grant {
    /// The agents
    #[arg(required = true, value_name = "N")]
    actors: Vec<String>,
    /// command, file-change, http, email or other
    #[arg(long, value_name = "C", requires = "scope")]
    class: Option<Class>,
    /// A command's leading words, a directory, a URL prefix, or else a tool's name. May be repeated
    #[arg(long, value_name = "S", requires = "class")]
    scope: Vec<String>,
    /// A common set of scopes, which is shown in full
    #[arg(long, value_enum, value_name = "P")]
    preset: Vec<Preset>,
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

#[derive(Clone, Copy, ValueEnum)]
enum Preset {
    /// Commands that list and read files, with no option that writes or runs anything
    ReadOnly,
    /// Changes to files below this directory
    EditHere,
    /// cargo's building, testing and linting, which run the project's own code
    Cargo,
    /// npm's building, testing and linting, which run the project's own code
    Npm,
}

impl Preset {
    fn contents(self) -> (Class, &'static [&'static str]) {
        match self {
            Self::ReadOnly => (Class::Command, READERS),
            Self::EditHere => (Class::FileChange, &["."]),
            Self::Cargo => (
                Class::Command,
                &["cargo build", "cargo check", "cargo test", "cargo clippy", "cargo fmt"],
            ),
            Self::Npm => {
                (Class::Command, &["npm test", "npm run build", "npm run lint", "npm run test"])
            }
        }
    }
}

impl Grant {
    pub fn run(self, out: &mut Output) -> Ended {
        let presets = self.preset.iter().map(|preset| preset.contents());
        let presets = presets.flat_map(|(class, scopes)| {
            scopes.iter().map(move |scope| (class, (*scope).to_owned()))
        });
        let scopes = self
            .class
            .into_iter()
            .flat_map(|class| self.scope.iter().map(move |scope| (class, scope.clone())))
            .chain(presets);
        let granting = scopes.fold(
            Granting::new(&self.actors, self.budget, self.duration),
            |all, (class, scope)| all.scope(class, scope),
        );
        let mut session = Session::person()?;
        let made: Vec<_> = session.call(PersonCall::Grant(if self.shadow {
            granting.shadow()
        } else {
            granting
        }))?;
        print(&made, &mut session, out)
    }
}

pub fn list(out: &mut Output) -> Ended {
    let mut session = Session::person()?;
    let grants: Vec<_> = session.call(Reading::Grants)?;
    if grants.is_empty() {
        out.remark("There are no grants.");
    }
    print(&grants, &mut session, out)
}

fn print(grants: &[GrantInfo], session: &mut Session, out: &mut Output) -> Ended {
    for (nth, grant) in grants.iter().enumerate() {
        match out.json {
            true => out.object(grant)?,
            false if nth > 0 => out.line("").and_then(|()| print_one(grant, out))?,
            false => print_one(grant, out)?,
        }
    }
    if grants.iter().any(|info| !info.grant.terms.shadow)
        && session.call::<Authority>(Reading::Authority)?.mode == Mode::HumanGated
    {
        out.remark("The mode is human-gated, so grants allow nothing until `stepin mode policy`.");
    }
    Ok(Exit::Done)
}

fn print_one(GrantInfo { grant, scopes }: &GrantInfo, out: &mut Output) -> io::Result<()> {
    let (terms, now) = (&grant.terms, Timestamp::now());
    let time = if now < terms.expires_at {
        format!("for {} more", time_left(terms.expires_at))
    } else {
        "expired".into()
    };
    let mut rows = vec![
        (if terms.shadow { "shadow" } else { "grant" }, (BOLD, terms.grant_ref.to_string())),
        ("agents", (PLAIN, listed(&terms.actors))),
        (
            "budget",
            (
                if grant.is_live(now) { PLAIN } else { DIM },
                format!("{} of {} left, {time}", terms.budget - grant.used, terms.budget),
            ),
        ),
    ];
    let summary = format!(
        "{}, of which a person approved {} and denied {}",
        counted(grant.used, "request"),
        grant.approved,
        grant.denied
    );
    rows.extend(
        terms
            .shadow
            .then_some(("would allow", (if grant.denied > 0 { DOUBT } else { PLAIN }, summary))),
    );
    rows.extend(scopes.iter().map(|scope| (terms.class.as_str(), (PLAIN, escape(scope)))));
    out.fields(rows)
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Revoke {
    /// Grants, or agents for every grant that names them
    #[arg(value_name = "GRANT|N")]
    which: Vec<String>,
    /// Every grant
    #[arg(long)]
    all: bool,
}

impl Revoke {
    pub fn run(self, out: &mut Output) -> Ended {
        let which =
            self.which.iter().map(|word| Name::new(word)).collect::<Result<_, Refusal>>()?;
        let revoked: Vec<Name> = Session::person()?.call(PersonCall::Revoke(which))?;
        out.either(
            &json!({ "revoked": revoked }),
            format_args!("Revoked {}.", counted(revoked.len() as u64, "grant")),
        )?;
        Ok(Exit::Done)
    }
}
