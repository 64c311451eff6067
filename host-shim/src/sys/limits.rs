//! The limits and the priority that a process hands down to those that it starts.

use std::collections::BTreeMap;
use std::ptr;

use nix::libc;
use nix::sys::resource::{Resource, setrlimit};
use rustix::process::{Pid, getpriority_process, setpriority_process};
use serde::{Deserialize, Serialize};

/// Each by the name that `prlimit` gives it. That on locks is left out, since it marks a worker.
const RESOURCES: [(&str, Resource); 15] = [
    ("as", Resource::RLIMIT_AS),
    ("core", Resource::RLIMIT_CORE),
    ("cpu", Resource::RLIMIT_CPU),
    ("data", Resource::RLIMIT_DATA),
    ("fsize", Resource::RLIMIT_FSIZE),
    ("memlock", Resource::RLIMIT_MEMLOCK),
    ("msgqueue", Resource::RLIMIT_MSGQUEUE),
    ("nice", Resource::RLIMIT_NICE),
    ("nofile", Resource::RLIMIT_NOFILE),
    ("nproc", Resource::RLIMIT_NPROC),
    ("rss", Resource::RLIMIT_RSS),
    ("rtprio", Resource::RLIMIT_RTPRIO),
    ("rttime", Resource::RLIMIT_RTTIME),
    ("sigpending", Resource::RLIMIT_SIGPENDING),
    ("stack", Resource::RLIMIT_STACK),
];

/// One process's limits and priority. The default names none, and so changes none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProcessLimits {
    niceness: Option<i32>,
    resources: BTreeMap<String, Limit>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Limit {
    soft: u64,
    hard: u64,
}

impl ProcessLimits {
    /// Those of this process.
    pub fn current() -> Self {
        Self::of(0)
    }

    /// In words, each of these that a program lacks because its host could not give it.
    pub fn not_given(&self, host: u32, program: u32) -> Vec<String> {
        // A privileged host gives more than it has, and a program may lower its own.
        let (host, program) = (Self::of(host), Self::of(program));
        let niceness = [host.niceness, program.niceness].into_iter().flatten().min();
        let lower_priority = (niceness.zip(self.niceness).filter(|(got, own)| got > own))
            .map(|(got, own)| format!("niceness {got} (yours is {own})"));
        let in_words = |n| if n == u64::MAX { "unlimited".into() } else { format!("{n}") };
        let lower_limits = self.resources.iter().filter_map(|(name, own)| {
            let both = [&host, &program].into_iter().filter_map(|it| it.resources.get(name));
            let got = both.map(|it| it.hard).max().filter(|got| *got < own.hard)?;
            Some(format!("a {name} limit of {got} (yours is {})", in_words(own.hard)))
        });
        lower_priority.into_iter().chain(lower_limits).collect()
    }

    /// Gives this process as much of them as it may have. It is safe between `fork` and `exec`.
    pub(super) fn take(&self) {
        for (name, resource) in RESOURCES {
            if let Some(&Limit { soft, hard }) = self.resources.get(name)
                && setrlimit(resource, soft, hard).is_err()
                && let Some(own) = limit(0, resource)
            {
                let _ = setrlimit(resource, soft.min(own.hard), own.hard);
            }
        }
        if let Some(niceness) = self.niceness {
            let _ = setpriority_process(None, niceness);
        }
    }

    /// As far as they can be read. 0 is this process.
    fn of(pid: u32) -> Self {
        let named = |(name, resource): (&str, _)| Some((name.into(), limit(pid, resource)?));
        Self {
            niceness: getpriority_process(Pid::from_raw(pid as i32)).ok(),
            resources: RESOURCES.into_iter().filter_map(named).collect(),
        }
    }
}

fn limit(pid: u32, resource: Resource) -> Option<Limit> {
    let mut found = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call writes only to `found`. The libraries can read no other process's limit
    // without setting it.
    let failed = unsafe { libc::prlimit64(pid as i32, resource as _, ptr::null(), &raw mut found) };
    (failed == 0).then_some(Limit { soft: found.rlim_cur, hard: found.rlim_max })
}
