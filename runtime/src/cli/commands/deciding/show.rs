//! `show`: a request's exact text, and what became of it.

use clap::Args;
use serde_json::{Value, json};
use stepin::records::Body;
use stepin::requests::{ShowCall, ShowEffect};
use stepin::words::describe;
use stepin::{CallRef, Code, EffectState, Ref, Shown, escape};

use crate::cli::client::references::resolve;
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::{BOLD, Cell, DIM, DOUBT, Output, PLAIN, time_left};
use crate::cli::print::request::warnings;

#[derive(Args)]
pub struct ShowArgs {
    /// The effect or tool call, as `stepin pending` or `stepin log` gives it
    #[arg(value_name = "REF")]
    reference: String,
}

impl ShowArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        let reference: Ref = resolve(&self.reference, &mut session)?;
        if let Ok(reference) = reference.try_into() {
            return show_call(reference, &mut session, out);
        }
        let shown = session.call(ShowEffect { reference: reference.try_into()? })?;
        print_shown(&shown, out)?;
        let reference = shown.request.reference;
        match shown.state {
            EffectState::Pending => out.remark(format_args!(
                "stepin approve {reference} --hash {:.8}",
                shown.request.display_hash
            )),
            EffectState::Indeterminate if shown.story.lead().body.is_tool_call() => {
                out.remark(format_args!("stepin ack {reference}"));
            }
            EffectState::Indeterminate => out.remark(format_args!(
                "stepin reconcile {reference} --snapshot {} \
                 --finding completed|failed|no-effects --reason WHY",
                shown.snapshot
            )),
            _ => {}
        }
        Ok(ExitAs::Done)
    }
}

fn show_call(reference: CallRef, session: &mut Session, out: &mut Output) -> Ended {
    let shown = session.call(ShowCall { reference })?;
    let (line, payload) = (describe(&shown.story), shown.payload().ok());
    let text = payload.as_ref().map(|payload| payload.text());
    if out.json {
        let end = shown.story.records.iter().find_map(|record| match &*record.body {
            Body::CallEnded(ended) => Some(ended),
            _ => None,
        });
        out.object(&json!({
            "ref": reference, "actor": line.worker, "class": line.what,
            "outcome": end.map(|it| it.outcome), "status": end.and_then(|it| it.status),
            "payload": payload.as_ref().map(|payload| payload.value()), "text": text,
        }))?;
        return Ok(ExitAs::Done);
    }
    out.fields(vec![
        ("tool call", (PLAIN, format!("{reference}, of {}, which nobody decided", line.worker))),
        ("state", (BOLD, line.verdict)),
        ("", (DIM, line.note)),
    ])?;
    out.line("")?;
    out.line(text.as_deref().map_or("Its payload is not kept.", str::trim_end))?;
    Ok(ExitAs::Done)
}

pub fn print_shown(shown: &Shown, out: &mut Output) -> anyhow::Result<()> {
    let text = match shown.text() {
        Err(refusal) if refusal.code == Code::PayloadMissing => None,
        text => Some(text?),
    };
    if out.json {
        return Ok(out.object(&object(shown, text))?);
    }
    out.fields(heading(shown))?;
    out.line("")?;
    out.line(text.as_deref().map_or("Its payload has been deleted.", str::trim_end))?;
    out.line("")?;
    Ok(out.fields(vec![
        ("display hash", (PLAIN, shown.request.display_hash.to_string())),
        ("snapshot", (DIM, shown.snapshot.to_string())),
    ])?)
}

fn object(shown: &Shown, text: Option<String>) -> Value {
    let mut object = json!(shown.request);
    object["text"] = text.into();
    object["state"] = json!(shown.state);
    object["snapshot"] = json!(shown.snapshot);
    object["claim"] = json!(shown.claim);
    object["reason"] = json!(shown.reason);
    object["result"] = json!(shown.result);
    object
}

/// What stands above the text. None of it is what is approved.
fn heading(shown: &Shown) -> Vec<(&'static str, Cell)> {
    let request = &shown.request;
    let effect = format!("{}, the id {} of {}", request.reference, request.id, request.actor);
    let progress = match shown.state {
        EffectState::Pending | EffectState::Approved => {
            ("expires", (PLAIN, format!("in {}", time_left(request.expires_at))))
        }
        _ => ("", (DIM, describe(&shown.story).note)),
    };
    let mut fields =
        vec![("effect", (PLAIN, effect)), ("state", (BOLD, shown.state.to_string())), progress];
    fields.extend(warnings(request).into_iter().map(|warning| ("beware", (DOUBT, warning))));
    for (label, words) in [
        ("agent's summary", &shown.claim.summary),
        ("agent's reason", &shown.claim.reason),
        ("person's reason", &shown.reason),
    ] {
        fields.extend(words.as_deref().map(|words| (label, (DIM, escape(words)))));
    }
    fields
}
