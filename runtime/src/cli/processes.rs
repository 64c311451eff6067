//! What /proc shows of this process, and of a daemon or a host that does not answer.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use stepin_host::sys::identity;

#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    /// Every process that has each of these among its arguments.
    pub fn all_with(words: &[&str]) -> impl Iterator<Item = Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let all = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Self));
        all.filter(|process| process.has_arguments(words))
    }

    /// The program that runs this process as its hook, and then that one's ancestors.
    pub fn callers() -> Vec<u32> {
        let with_name = |pid: u32| {
            let stat = Self(pid).read("stat");
            let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
            let parent = rest.split_whitespace().nth(1)?.parse::<u32>().ok()?;
            Some((pid, ["sh", "dash", "bash", "zsh", "fish"].contains(&name), parent))
        };
        let first = with_name(std::os::unix::process::parent_id());
        let all = std::iter::successors(first, |(.., parent)| with_name(*parent));
        all.skip_while(|(_, is_shell, _)| *is_shell).map(|(pid, ..)| pid).collect()
    }

    pub fn has_arguments(self, words: &[&str]) -> bool {
        let line = self.read("cmdline");
        words.iter().all(|word| line.split('\0').any(|argument| argument == *word))
    }

    /// Whether a signal or a debugger has stopped it.
    pub fn is_stopped(self) -> bool {
        let status = self.read("status");
        status.contains("\nState:\tT") || status.contains("\nState:\tt")
    }

    /// Its hard limit on file locks, which is lower in a worker than in its daemon.
    pub fn lock_limit(self) -> Option<u64> {
        let limits = self.read("limits");
        let row = limits.lines().find_map(|row| row.strip_prefix("Max file locks"))?;
        row.split_whitespace().nth(1).map(|hard| hard.parse().unwrap_or(u64::MAX))
    }

    /// Whether it holds a lock on this file, or on one that was deleted from there.
    pub fn has_locked(self, file: &Path) -> bool {
        let deleted = OsString::from_iter([file.as_os_str(), " (deleted)".as_ref()]);
        self.descriptors().any(|(number, open)| {
            (open == file || open == deleted)
                && self.read(&format!("fdinfo/{number}")).contains("\nlock:")
        })
    }

    /// Whether it has a socket that was bound under this name, in whichever directory.
    pub fn has_socket(self, name: &str) -> bool {
        let (table, end) = (self.read("net/unix"), format!("/{name}"));
        let bound = table.lines().filter(|row| row.ends_with(&end));
        bound.filter_map(|row| row.split_whitespace().nth(6)).any(|inode| {
            self.descriptors().any(|(_, open)| open == Path::new(&format!("socket:[{inode}]")))
        })
    }

    fn descriptors(self) -> impl Iterator<Item = (String, PathBuf)> {
        let entries = fs::read_dir(format!("/proc/{}/fd", self.0)).into_iter().flatten().flatten();
        entries.filter_map(|entry| {
            Some((entry.file_name().into_string().ok()?, fs::read_link(entry.path()).ok()?))
        })
    }

    fn read(self, file: &str) -> String {
        let bytes = fs::read(format!("/proc/{}/{file}", self.0)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// That `who` does not answer, with what the kernel shows of its process.
pub fn silence_of(who: &str, pid: Option<u32>) -> String {
    match pid.filter(|pid| *pid != 0) {
        Some(pid) if Process(pid).is_stopped() => {
            format!("{who}, process {pid}, is stopped, until `kill -CONT {pid}`")
        }
        Some(pid) => format!("{who}, process {pid}, does not answer"),
        None => format!("{who} does not answer"),
    }
}

/// Whether this process runs inside a worker, as far as it can tell with no daemon to ask.
pub fn is_in_a_worker() -> bool {
    std::env::var_os("STEPIN_WORKER").is_some() || identity::is_in_a_worker()
}
