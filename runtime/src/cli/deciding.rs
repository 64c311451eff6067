//! Looking at requests, deciding them, and reconciling effects whose outcome is unknown.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, ValueEnum};
use jiff::Timestamp;
use serde_json::json;
use sha2::{Digest as _, Sha256};
use stepin::records::{EffectReconciliation, Finding};
use stepin::server::{PersonCall, Reading};
use stepin::{Code, Digest, EffectState, Findings, Hex, RequestInfo, Shown, escape};

use super::output::{BOLD, Cell, DIM, DOUBT, Output, PLAIN, roughly};
use super::session::Session;
use super::timeline::describe;
use super::{Ended, Exit};

pub fn pending(out: &mut Output) -> Ended {
    print_requests(&Session::person()?.call::<Vec<_>>(Reading::Pending)?, out)?;
    Ok(Exit::Done)
}

pub fn print_requests(requests: &[RequestInfo], out: &mut Output) -> io::Result<()> {
    if out.json {
        return requests.iter().try_for_each(|request| out.object(request));
    } else if requests.is_empty() {
        out.remark("No request is pending.");
        return Ok(());
    }
    let row = |request: &RequestInfo| {
        vec![
            (PLAIN, request.reference.to_string()),
            (BOLD, request.actor.to_string()),
            (PLAIN, request.id.to_string()),
            (PLAIN, request.class.to_string()),
            (PLAIN, time_left(request.expires_at)),
            (DOUBT, warnings(request).join(", ")),
            (PLAIN, request.summary.clone()),
        ]
    };
    out.table(
        &["REF", "AGENT", "ID", "CLASS", "LEFT", "", "WHAT"],
        &requests.iter().map(row).collect::<Vec<_>>(),
    )
}

pub fn time_left(until: Timestamp) -> String {
    roughly(until.duration_since(Timestamp::now()).as_secs().try_into().unwrap_or(0))
}

/// What a person must know of a request besides its text.
pub fn warnings(request: &RequestInfo) -> Vec<&'static str> {
    let all = [
        (request.may_have_run, "may already have run"),
        (request.contested, "a seat did not approve"),
    ];
    all.into_iter().filter_map(|(holds, warning)| holds.then_some(warning)).collect()
}

#[derive(Args)]
pub struct Show {
    /// The effect, as `stepin pending` or `stepin log` gives it
    #[arg(value_name = "REF")]
    reference: String,
}

impl Show {
    pub fn run(self, out: &mut Output) -> Ended {
        let shown: Shown = Session::person()?.call(Reading::Show(self.reference.parse()?))?;
        print_shown(&shown, out)?;
        let reference = shown.request.reference;
        match shown.state {
            EffectState::Pending => out.remark(format_args!(
                "stepin approve {reference} --hash {:.8}",
                shown.request.display_hash
            )),
            EffectState::Indeterminate => {
                out.remark(format_args!("stepin reconcile {reference} --snapshot {} --finding completed|failed|no-effects --reason WHY", shown.snapshot));
            }
            _ => {}
        }
        Ok(Exit::Done)
    }
}

pub fn print_shown(shown: &Shown, out: &mut Output) -> anyhow::Result<()> {
    let (request, text) = (
        &shown.request,
        shown.text().map(Some).or_else(|refusal| {
            if refusal.code == Code::PayloadMissing { Ok(None) } else { Err(refusal) }
        })?,
    );
    if out.json {
        let mut object = json!(request);
        let more = json!({
            "text": text, "state": shown.state, "snapshot": shown.snapshot,
            "claim": shown.claim, "reason": shown.reason, "result": shown.result,
        });
        more.as_object().into_iter().flatten().for_each(|(key, value)| object[key] = value.clone());
        return Ok(out.object(&object)?);
    }
    let note = describe(&shown.story).note;
    let mut rows: Vec<(&str, Cell)> = vec![
        (
            "effect",
            (PLAIN, format!("{}, the id {} of {}", request.reference, request.id, request.actor)),
        ),
        ("state", (BOLD, shown.state.to_string())),
    ];
    match shown.state {
        EffectState::Pending | EffectState::Approved => {
            rows.push(("expires", (PLAIN, format!("in {}", time_left(request.expires_at)))))
        }
        _ => rows.push(("", (DIM, note))),
    }
    rows.extend(warnings(request).into_iter().map(|warning| ("beware", (DOUBT, warning.into()))));
    let words = [
        ("agent's summary", &shown.claim.summary),
        ("agent's reason", &shown.claim.reason),
        ("person's reason", &shown.reason),
    ];
    rows.extend(
        words
            .into_iter()
            .filter_map(|(label, words)| Some((label, (DIM, escape(words.as_ref()?))))),
    );
    out.fields(rows)?;
    out.line("")?;
    out.line(text.as_deref().map_or("Its payload has been deleted.", str::trim_end))?;
    out.line("")?;
    Ok(out.fields(vec![
        ("display hash", (PLAIN, request.display_hash.to_string())),
        ("snapshot", (DIM, shown.snapshot.to_string())),
    ])?)
}

#[derive(Args)]
pub struct Approve {
    /// The request
    #[arg(value_name = "REF")]
    reference: String,
    /// The display hash that `stepin show` gives, or at least its first 8 digits
    #[arg(long, value_name = "H")]
    hash: String,
}

impl Approve {
    pub fn run(self, out: &mut Output) -> Ended {
        let reference = self.reference.parse()?;
        Session::person()?.call::<()>(PersonCall::Approve { reference, hash: self.hash })?;
        out.either(
            &json!({ "ref": reference, "decision": "approved" }),
            format_args!("Approved {reference}."),
        )?;
        Ok(Exit::Done)
    }
}

#[derive(Args)]
pub struct Deny {
    /// The request
    #[arg(value_name = "REF")]
    reference: String,
    /// What the agent is told
    #[arg(long, value_name = "R")]
    reason: Option<String>,
}

impl Deny {
    pub fn run(self, out: &mut Output) -> Ended {
        let reference = self.reference.parse()?;
        Session::person()?.call::<()>(PersonCall::Deny { reference, reason: self.reason })?;
        out.either(
            &json!({ "ref": reference, "decision": "denied" }),
            format_args!("Denied {reference}."),
        )?;
        Ok(Exit::Done)
    }
}

#[derive(Args)]
pub struct Reconcile {
    /// The effect
    #[arg(value_name = "REF")]
    reference: String,
    /// The snapshot that `stepin show` gave when you looked
    #[arg(long, value_name = "S")]
    snapshot: String,
    /// What you found
    #[arg(long, value_enum, value_name = "F")]
    finding: Found,
    /// Why you think so. The agent is told
    #[arg(long, value_name = "R")]
    reason: String,
    /// Files that show it. Only their hashes are kept
    #[arg(long, value_name = "FILE", num_args = 1..)]
    evidence: Vec<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Found {
    /// It took place in full
    Completed,
    /// It failed, perhaps after a part
    Failed,
    /// Nothing came of it
    NoEffects,
}

impl Reconcile {
    pub fn run(self, out: &mut Output) -> Ended {
        let hash = |path: &PathBuf| {
            hash_file(path).with_context(|| format!("cannot read {}", path.display()))
        };
        let not_a_snapshot =
            |_| stepin::Refusal::new(Code::SnapshotStale, "a snapshot is 64 hex digits");
        let findings = Findings {
            snapshot: self.snapshot.to_ascii_lowercase().parse().map_err(not_a_snapshot)?,
            finding: [Finding::Completed, Finding::Failed, Finding::NoEffects]
                [self.finding as usize],
            reason: self.reason,
            evidence: self.evidence.iter().map(hash).collect::<Result<_, _>>()?,
        };
        let reference = self.reference.parse()?;
        let signed: EffectReconciliation =
            Session::person()?.call(PersonCall::Reconcile { reference, findings })?;
        out.either(
            &signed,
            format_args!(
                "Signed the finding for {reference}: {}. Its id stays spent.",
                signed.finding
            ),
        )?;
        Ok(Exit::Done)
    }
}

fn hash_file(path: &PathBuf) -> io::Result<Digest> {
    let (mut file, mut hash, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    while let length @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..length]);
    }
    Ok(Hex(hash.finalize().into()))
}
