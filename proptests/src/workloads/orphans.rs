//! Keeps the hosts of killed runtimes from outliving the harness.

use std::fs;

use anyhow::Result;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;

/// Makes the hosts of killed runtimes this process's children, and ends them when dropped.
pub struct Orphans;

impl Orphans {
    pub fn adopt() -> Result<Self> {
        nix::sys::prctl::set_child_subreaper(true)?;
        Ok(Self)
    }

    fn children() -> Vec<Pid> {
        let own = std::process::id().to_string();
        let child = |entry: fs::DirEntry| {
            let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
            let parent = stat.rsplit_once(") ")?.1.split(' ').nth(1)?;
            let pid = entry.file_name().to_str()?.parse().ok()?;
            (parent == own).then(|| Pid::from_raw(pid))
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
    }
}

impl Drop for Orphans {
    fn drop(&mut self) {
        // A host's own children come here when it dies, so this takes several rounds.
        while let children @ [_, ..] = &Self::children()[..] {
            for &child in children {
                let _ = kill(child, Signal::SIGKILL).and_then(|()| waitpid(child, None));
            }
        }
    }
}
