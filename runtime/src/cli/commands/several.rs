//! What `stop`, `rm` and `restart` share when they are given several workers.

use std::collections::HashSet;
use std::io::Write;

use serde_json::json;
use stepin::{Happened, Refusal, WorkerInfo, escape};

use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::{BAD, Output};

pub fn names_of(workers: &[WorkerInfo]) -> Vec<String> {
    workers.iter().map(|worker| worker.name.to_string()).collect()
}

pub fn each_once(mut names: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    names
}

/// Does `act` for each name, whatever became of the others, and ends as the worst of them.
pub fn for_each(
    names: &[String],
    out: &mut Output,
    mut act: impl FnMut(&str, &mut Output) -> Ended,
) -> ExitAs {
    let mut worst = ExitAs::Done;
    for name in names {
        let exit = act(name, out).unwrap_or_else(|error| match error.downcast() {
            Ok(refusal) => report(name, &refusal, out),
            // The output has failed, which it remembers for the command's end.
            Err(_) => ExitAs::Done,
        });
        if exit != ExitAs::Done && worst != ExitAs::Unknown {
            worst = exit;
        }
        let _ = out.flush();
    }
    worst
}

/// Unlike a whole command's refusal, this cannot say that nothing was done.
fn report(name: &str, refusal: &Refusal, out: &mut Output) -> ExitAs {
    let (exit, verdict) = match refusal.happened {
        Happened::Nothing => (ExitAs::Refused, "was left alone"),
        Happened::Unknown => (ExitAs::Unknown, "is in doubt"),
    };
    let Refusal { code, message, detail, .. } = refusal;
    if out.json {
        let mut object = json!({ "name": name, "refusal": refusal });
        object["refusal"]["advice"] = code.advice().into();
        let _ = out.object(&object);
    } else {
        let detail = detail.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        let words = format!("{name} {verdict}: {code}: {message}{detail}. {}", code.advice());
        let _ = writeln!(anstream::stderr(), "{BAD}stepin:{BAD:#} {}", escape(words.trim_end()));
    }
    exit
}
