//! The hosts that a home has sockets for, found with no daemon.

use std::fs;
use std::path::PathBuf;

use stepin::records::Launch;
use stepin::{Code, Home, Name, Refusal};

use crate::cli::processes::{Process, silence_of};

pub struct FoundHost {
    pub worker: Name,
    pub socket: PathBuf,
}

/// Names each of these hosts whose own process is stopped, in words that can end a sentence.
pub fn stopped(home: &Home, worker: Option<&str>) -> String {
    let stopped: Vec<_> =
        Process::all_with(&["stepin", "host"]).filter(|process| process.is_stopped()).collect();
    let words = |host: FoundHost| {
        let name = host.socket.file_name()?.to_str()?;
        let process = stopped.iter().find(|process| process.has_socket(name))?;
        let who = format!("the host of {}", host.worker);
        Some(format!("; {}", silence_of(&who, Some(process.0))))
    };
    chosen(home, worker).unwrap_or_default().into_iter().filter_map(words).collect()
}

/// Their workers, each once.
pub fn names(home: &Home) -> Result<Vec<String>, Refusal> {
    let mut names = Vec::from_iter(chosen(home, None)?.iter().map(|host| host.worker.to_string()));
    names.dedup();
    Ok(names)
}

/// The hosts that the home has sockets for: all, or the latest of one worker.
pub fn chosen(home: &Home, worker: Option<&str>) -> Result<Vec<FoundHost>, Refusal> {
    let entries = fs::read_dir(home.hosts()).map_err(|error| home.unusable(&error))?;
    let paths = entries.flatten().map(|entry| entry.path());
    let mut hosts = Vec::new();
    for socket in paths.filter(|path| path.extension().is_some_and(|end| end == "sock")) {
        let tag = fs::read(socket.with_extension("json")).unwrap_or_default();
        let launch = serde_json::from_slice::<Launch>(&tag).ok();
        let generation = launch.as_ref().map(|launch| launch.worker_generation);
        // One that was started on a full disk has no tag, and must be frozen all the same.
        let untagged = || Name::new(socket.file_stem()?.to_str()?).ok();
        if let Some(worker) = launch.map(|launch| launch.worker).or_else(untagged) {
            hosts.push((generation, FoundHost { worker, socket }));
        }
    }
    hosts.sort_by_key(|(generation, host)| (host.worker.clone(), *generation));
    let mut hosts = hosts.into_iter().map(|(_, host)| host);
    let Some(worker) = worker.map(Name::new).transpose()? else { return Ok(hosts.collect()) };
    let unknown = || Refusal::new(Code::WorkerUnknown, format!("no host has the worker {worker}"));
    Ok(vec![hosts.rfind(|host| host.worker == worker).ok_or_else(unknown)?])
}
