//! Processes, as `/proc` shows them. Each connection and each round of a freeze comes here, so it
//! makes few system calls.

use std::fs::File;
use std::io::Read;
use std::sync::LazyLock;

use procfs::FromRead;
use procfs::process::{Process, Stat, Task, all_processes};

/// The kernel lists a process's children only if it was built to.
static LISTS_CHILDREN: LazyLock<bool> =
    LazyLock::new(|| std::fs::exists("/proc/thread-self/children").unwrap_or(false));

pub(super) fn stat(pid: i32) -> Option<Stat> {
    let mut line = [0; 2048];
    let length =
        File::open(format!("/proc/{pid}/stat")).and_then(|mut file| file.read(&mut line)).ok()?;
    Stat::from_read(&line[..length]).ok()
}

pub(super) fn threads(pid: i32) -> impl Iterator<Item = Task> {
    Process::new(pid).and_then(|process| process.tasks()).into_iter().flatten().flatten()
}

/// Every descendant of this process, which must have one thread, parents first.
pub(super) fn descendants() -> Vec<Stat> {
    let mut found = children(std::process::id() as i32, 1);
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        found.extend(children(parent.pid, parent.num_threads));
        next += 1;
    }
    found
}

/// The live processes that `wanted` picks, oldest first. It reads all of `/proc`.
pub(super) fn scan(wanted: impl Fn(&Stat) -> bool) -> Vec<Stat> {
    let all = all_processes().into_iter().flatten().flatten().flat_map(|process| process.stat());
    // A zombie with threads is a process whose first thread has ended.
    let mut found: Vec<_> =
        all.filter(|stat| (stat.state != 'Z' || stat.num_threads > 1) && wanted(stat)).collect();
    found.sort_by_key(|stat| stat.starttime);
    found
}

fn children(parent: i32, thread_count: i64) -> Vec<Stat> {
    if !*LISTS_CHILDREN {
        return scan(|stat| stat.ppid == parent);
    }
    let of_thread = |thread: i32| {
        let mut listed = String::new();
        // Through `take`, the file is not first asked for a length that it does not have.
        let _ = File::open(format!("/proc/{parent}/task/{thread}/children"))
            .and_then(|file| file.take(u64::MAX).read_to_string(&mut listed));
        listed.split_whitespace().filter_map(|pid| stat(pid.parse().ok()?)).collect::<Vec<_>>()
    };
    match thread_count {
        1 => of_thread(parent),
        _ => threads(parent).flat_map(|thread| of_thread(thread.tid)).collect(),
    }
}
