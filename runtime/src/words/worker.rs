//! Plain words for a worker.

use std::path::Path;

use super::phrases::{counted, need_in_words};
use crate::{Bytes, Need, WorkerInfo, WorkerState, escape};

/// What a worker wants of a person, most urgent first. What holds it up comes before what is over.
pub fn wants(worker: &WorkerInfo) -> Vec<String> {
    let failure = worker.status.filter(|status| *status != 0 && !worker.stopped);
    let wants = [
        worker.protected_path_changed.then(|| "a look".into()),
        (worker.pending > 0).then(|| counted(worker.pending, "approval")),
        worker.waiting_for.filter(|it| *it != Need::Approval).map(|it| need_in_words(it).into()),
        (worker.state == WorkerState::Lost).then(|| "a restart".into()),
        failure.map(|_| "a look at its failure".into()),
        (worker.unknown > 0).then(|| counted(worker.unknown, "unknown outcome")),
        worker.bell.then(|| "bell".into()),
    ];
    wants.into_iter().flatten().collect()
}

/// A path that is safe for a terminal, with `~` for this user's home.
pub fn short_path(path: &Bytes) -> String {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    // A confined worker's directory has its links resolved.
    let below = home.and_then(|home| {
        let below = |home: &Path| path.as_path().strip_prefix(home).ok();
        below(&home).or_else(|| below(&home.canonicalize().ok()?))
    });
    escape(&match below {
        Some(below) if below.as_os_str().is_empty() => "~".into(),
        Some(below) => format!("~/{}", below.display()),
        None => path.as_path().display().to_string(),
    })
}
