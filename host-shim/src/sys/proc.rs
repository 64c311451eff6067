//! Processes, as `/proc` shows them. Each connection and each round of a freeze comes here, so it
//! makes few system calls.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use procfs::FromRead;
use procfs::process::{Process, Stat};

/// Whether `/proc` numbers processes as this one does. That of another namespace does not.
pub(super) static IS_OURS: LazyLock<bool> = LazyLock::new(|| {
    fs::read_link("/proc/self").is_ok_and(|pid| pid.as_os_str() == &*std::process::id().to_string())
});

/// Whether `/proc` may leave out a process of this user, as it does an undumpable one.
pub(super) static HIDES: LazyLock<bool> = LazyLock::new(|| hides().unwrap_or(true));

/// The kernel lists a process's children only if it was built to.
pub(super) static LISTS_CHILDREN: LazyLock<bool> =
    LazyLock::new(|| *IS_OURS && fs::exists("/proc/thread-self/children").unwrap_or(false));

/// One process's `stat` file. It stays that process's, whatever becomes of its pid.
pub(super) struct StatFile(File);

impl StatFile {
    pub fn open(pid: i32) -> io::Result<Self> {
        if !*IS_OURS {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        File::open(format!("/proc/{pid}/stat")).map(Self)
    }

    pub fn read(&self) -> io::Result<Stat> {
        let mut line = [0; 2048];
        let length = self.0.read_at(&mut line, 0)?;
        Stat::from_read(&line[..length]).map_err(io::Error::other)
    }
}

pub(super) fn stat(pid: i32) -> io::Result<Stat> {
    StatFile::open(pid)?.read()
}

/// The processes, or the threads, that `directory` lists.
pub(super) fn numbered(directory: &str) -> io::Result<Vec<i32>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(directory)? {
        found.extend(entry?.file_name().to_str().and_then(|name| name.parse::<i32>().ok()));
    }
    Ok(found)
}

pub(super) fn threads(pid: i32) -> io::Result<Vec<i32>> {
    numbered(&format!("/proc/{pid}/task"))
}

pub(super) fn thread_state(pid: i32, thread: i32) -> io::Result<char> {
    Ok(StatFile(File::open(format!("/proc/{pid}/task/{thread}/stat"))?).read()?.state)
}

/// The children of one thread. Those that `/proc` hides are listed too.
pub(super) fn children(pid: i32, thread: i32) -> io::Result<Vec<i32>> {
    let mut listed = String::new();
    // Through `take`, the file is not first asked for a length that it does not have.
    let file = File::open(format!("/proc/{pid}/task/{thread}/children"))?;
    file.take(u64::MAX).read_to_string(&mut listed)?;
    Ok(listed.split_whitespace().filter_map(|pid| pid.parse().ok()).collect())
}

fn hides() -> Option<bool> {
    const CAP_SYS_PTRACE: u64 = 1 << 19;
    let myself = Process::myself().ok().filter(|_| *IS_OURS)?;
    let mounts = myself.mountinfo().ok()?.0;
    let mount = mounts.iter().rfind(|mount| mount.mount_point.as_os_str() == "/proc")?;
    let sees_all = myself.status().ok()?.capeff & CAP_SYS_PTRACE != 0;
    Some(mount.super_options.contains_key("hidepid") && !sees_all)
}
