//! An agent's effects, from inside a worker.

use std::ffi::OsString;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::Context;
use clap::{Args, ValueEnum};
use serde_json::json;
use stepin::approval::MAX_PAYLOAD_BYTES;
use stepin::server::{AgentCall, Job};
use stepin::{
    Account, Bytes, Claim, Code, EffectAnswer, Happened, MAX_SAVED_OUTPUT, Outcome, Performed,
    Progress, Proposal, Refusal, Reported, Stream, escape,
};

use super::output::{Output, read_limited, read_stdin};
use super::session::{Session, is_cut_off};
use super::timeline::reason_in_words;
use super::{Ended, Exit};

/// How long a request that was waiting looks for a daemon that has gone, as in a restart.
const RECONNECT_TIME: Duration = Duration::from_secs(10);
const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

#[derive(Args)]
struct Asking {
    /// Your id for this one effect. Under one id, it runs at most once
    #[arg(long)]
    id: String,
    /// What it does, for the person who decides
    #[arg(long)]
    summary: Option<String>,
    /// Why, for the person who decides
    #[arg(long)]
    reason: Option<String>,
}

impl Asking {
    fn parts(self) -> (String, Claim) {
        (self.id, Claim { summary: self.summary, reason: self.reason })
    }
}

/// Seconds, or a length of time with its unit.
pub fn parse_time(text: &str) -> Result<Duration, String> {
    let time = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    time.filter(|time| !time.is_zero())
        .ok_or_else(|| "a time is a positive number of seconds, or has a unit, as in 10m".into())
}

#[derive(Args)]
pub struct Exec {
    #[command(flatten)]
    asking: Asking,
    /// Kill it after this long, which leaves its outcome unknown
    #[arg(long, value_name = "SECS", value_parser = parse_time)]
    timeout: Option<Duration>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Exec {
    pub fn run(self, out: &mut Output) -> Ended {
        let (id, claim) = self.asking.parts();
        let exec = self
            .timeout
            .into_iter()
            .fold(stepin::Exec::new(id, self.command).claim(claim), stepin::Exec::timeout);
        ask(Job::Exec(exec), out, |done| Exit::Program(done.status.unwrap_or(0) as u8))
    }
}

#[derive(Args)]
pub struct Http {
    #[command(flatten)]
    asking: Asking,
    /// Give up after this long, which leaves its outcome unknown
    #[arg(long, value_name = "SECS", value_parser = parse_time, default_value = "60")]
    timeout: Duration,
    /// Such as GET or POST
    method: String,
    /// An http or https URL
    url: String,
    /// A header, which is shown and stored
    #[arg(long, short = 'H', value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// A header whose value is in a variable, and is never shown or stored
    #[arg(long, value_name = "NAME=VAR")]
    header_env: Vec<String>,
    /// The body, or @FILE for a file's bytes, or @- for standard input's
    #[arg(long, short, allow_hyphen_values = true)]
    data: Option<OsString>,
}

impl Http {
    pub fn run(self, out: &mut Output) -> Ended {
        let (id, claim) = self.asking.parts();
        let mut http =
            stepin::Http::new(id, self.method, self.url).timeout(self.timeout).claim(claim);
        for header in &self.header {
            let (name, value) =
                header.split_once(':').context("a header is written NAME: VALUE")?;
            http = http.header(name, value);
        }
        for header in &self.header_env {
            let (name, variable) =
                header.split_once('=').context("--header-env is written NAME=VAR")?;
            // The name is not repeated, in case it is the secret itself, given by mistake.
            let value = std::env::var_os(variable)
                .with_context(|| format!("the variable for the header {name} is not set"))?;
            http = http.secret_header(name, variable, value);
        }
        if let Some(data) = self.data {
            http = http.body(contents(data, MAX_PAYLOAD_BYTES)?);
        }
        ask(Job::Http(http), out, |_| Exit::Done)
    }
}

/// An argument's bytes, or those of the file that it names with `@`.
fn contents(argument: OsString, limit: usize) -> anyhow::Result<Vec<u8>> {
    let Bytes(bytes) = argument.into();
    match bytes.strip_prefix(b"@").map(|path| Bytes(path.into())) {
        None => Ok(bytes),
        Some(path) if path.0 == b"-" => read_stdin(limit),
        Some(path) => {
            let name = path.as_path().display();
            read_limited(
                std::fs::File::open(path.as_path())
                    .with_context(|| format!("cannot read {name}"))?,
                limit,
            )
        }
    }
}

#[derive(Args)]
pub struct Request {
    #[command(flatten)]
    asking: Asking,
}

impl Request {
    pub fn run(self, out: &mut Output) -> Ended {
        let (id, claim) = self.asking.parts();
        // Only the one call that may go ahead exits 0, so a saved result does not.
        ask(
            Job::Request(Proposal::new(id, read_stdin(MAX_PAYLOAD_BYTES)?).claim(claim)),
            out,
            |_| Exit::Refused,
        )
    }
}

#[derive(Args)]
pub struct Report {
    /// The id under which you went ahead
    #[arg(long)]
    id: String,
    /// What became of it
    #[arg(long, value_enum, ignore_case = true, default_value = "applied")]
    outcome: Said,
    /// Its exit status or status code
    #[arg(long)]
    status: Option<u16>,
    /// Its output, or @FILE, or @-. The first 1 MiB is saved
    #[arg(long, allow_hyphen_values = true)]
    output: Option<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Said {
    /// It was carried out, however well
    Applied,
    /// It was not begun
    Refused,
    /// You do not know
    #[value(alias = "unknown")]
    Indeterminate,
}

impl Report {
    pub fn run(self, out: &mut Output) -> Ended {
        let outcome =
            [Outcome::Applied, Outcome::Refused, Outcome::Indeterminate][self.outcome as usize];
        let output =
            self.output.map(|output| contents(output, 64 * MAX_SAVED_OUTPUT)).transpose()?;
        let account =
            self.status.into_iter().fold(Account::new(&self.id, outcome), Account::status);
        let reported = Session::agent()?
            .call(AgentCall::Report(account.output(output.unwrap_or_default())))?;
        let (text, exit) = match reported {
            Reported::Outcome => ("Recorded.", Exit::Done),
            Reported::Repeated => ("This had been reported already.", Exit::Done),
            Reported::Observation => (
                "This came too late to be the outcome, which stays unknown. It is kept as an observation.",
                Exit::Unknown,
            ),
        };
        out.either(&json!({ "id": self.id, "reported": reported }), text)?;
        Ok(exit)
    }
}

/// Asks for `job` and passes its output on. `applied` gives the exit for an APPLIED outcome.
fn ask(job: Job, out: &mut Output, applied: fn(&Performed) -> Exit) -> Ended {
    let (mut session, is_http, mut told) = (Session::agent()?, matches!(job, Job::Http(_)), false);
    let (mut waiting_until, mut doubt) = (None, None);
    let answer = loop {
        let mut waiting = false;
        let answer = session.call_watching(AgentCall::Effect(Box::new(job.clone())), |progress| {
            (waiting, waiting_until, doubt) = (progress == Progress::Waiting, None, None);
            match progress {
                Progress::Waiting if !std::mem::replace(&mut told, true) => {
                    out.remark("stepin: waiting for a decision")
                }
                Progress::Output(stream, bytes) if !out.json => pass_on(stream, &bytes),
                _ => {}
            }
        });
        waiting_until = waiting_until.or(waiting.then(|| Instant::now() + RECONNECT_TIME));
        match answer {
            Err(refusal) if is_cut_off(&refusal) => {
                // It may have been begun just before the end, which failing to connect cannot undo.
                let refusal = doubt.take().unwrap_or(refusal);
                if waiting_until.is_none_or(|until| Instant::now() >= until) {
                    return Err(refusal.into());
                }
                doubt = (refusal.happened != Happened::Nothing).then_some(refusal);
                // Asking again under the same id joins the same wait, and can run nothing twice.
                std::thread::sleep(RECONNECT_PAUSE);
            }
            answer => break answer?,
        }
    };
    match answer {
        EffectAnswer::GoAhead => {
            out.either(
                &json!({ "go_ahead": true }),
                "Go ahead, once. Then say what became of it, with `stepin report`.",
            )?;
            Ok(Exit::Done)
        }
        EffectAnswer::Reconciled { finding, reason, record } => {
            let record: serde_json::Value = serde_json::from_str(&record.json)?;
            let id = &record["invocation_id"];
            let object =
                json!({ "id": id, "finding": finding, "reason": reason, "reconciliation": record });
            let printed = if out.json { out.object(&object) } else { Ok(()) };
            let reason = reason.map(|reason| format!(": {}", escape(&reason))).unwrap_or_default();
            out.remark(format_args!("stepin: nothing ran now. This id's outcome is unknown, and a person's signed finding is {finding}{reason}"));
            Ok(Exit::Unknown.despite(printed, out))
        }
        EffectAnswer::Done(done) => {
            let exit = match done.outcome {
                Outcome::Applied if done.recorded => applied(&done),
                Outcome::Refused if done.recorded => Exit::Refused,
                _ => Exit::Unknown,
            };
            Ok(exit.despite(print_done(&done, is_http, out), out))
        }
    }
}

fn print_done(done: &Performed, is_http: bool, out: &mut Output) -> io::Result<()> {
    let refusal = done
        .refused_as
        .map(|code| done.cause.iter().fold(Refusal::from(code), Refusal::with_detail));
    if out.json {
        let mut object = json!(done);
        refusal.iter().for_each(|refusal| object["refusal"] = json!(refusal));
        return out.object(&object);
    }
    if done.repeated {
        pass_on(Stream::Stdout, &done.stdout);
        pass_on(Stream::Stderr, &done.stderr);
        let cut = if done.cut { ", whose output is cut" } else { "" };
        let (outcome, status) = (
            done.outcome,
            done.status.map(|status| format!(" with status {status}")).unwrap_or_default(),
        );
        out.remark(format_args!(
            "stepin: nothing ran now. This is the saved result of this id{cut}: {outcome}{status}."
        ));
    }
    refusal.iter().for_each(|refusal| out.refusal(refusal));
    if let Some(status) = done.status.filter(|status| is_http && *status >= 300) {
        out.remark(format_args!("stepin: the response has status {status}"));
    }
    let cause =
        done.cause.as_ref().map(|cause| format!(" ({})", escape(cause))).unwrap_or_default();
    let doubt =
        done.reason.map(|reason| format!("INDETERMINATE: {}{cause}", reason_in_words(reason)));
    if let Some(doubt) =
        doubt.or_else(|| (!done.recorded).then(|| "its outcome could not be recorded".into()))
    {
        out.remark(format_args!(
            "stepin: {doubt}. It will not run again under this id. {}",
            Code::InvocationRequiresReconciliation.advice()
        ));
    }
    Ok(())
}

/// A reader that has gone away does not stop an effect, so errors are of no use here.
fn pass_on(stream: Stream, Bytes(bytes): &Bytes) {
    let _ = match stream {
        Stream::Stdout => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        Stream::Stderr => io::stderr().write_all(bytes),
    };
}
