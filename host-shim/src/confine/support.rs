//! How far this machine can confine a worker, and what would take it further.

use std::fs;
use std::io;
use std::path::Path;
use std::sync::OnceLock;

use nix::libc;
use procfs::KernelVersion;
use serde::Serialize;

use super::ruleset::FILES_SINCE;
use super::{filter, view};
use crate::protocol::Confinement;
use crate::sys::keeper::Keeper;
use crate::sys::mounts::Mount;
use crate::sys::notification::can_take_descriptors;
use crate::sys::restrictions::{apply_filter, landlock_version};

/// What was found by trying each level.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Support {
    /// The highest level that works.
    pub level: Confinement,
    /// The version of Landlock's interface, or 0 without Landlock.
    pub landlock: u32,
    /// What keeps the machine from each higher level, the highest first.
    pub obstacles: Vec<Obstacle>,
}

/// Why one level cannot be had.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Obstacle {
    /// The level.
    pub level: Confinement,
    /// What was refused.
    pub cause: String,
    /// The step that removes it. It may have several lines, with commands among them.
    pub remedy: String,
}

type Hindrance = (String, String);

impl Support {
    /// Tries each level in this process. It blocks for a few milliseconds.
    pub fn of_this_machine() -> Self {
        let (mut level, mut obstacles) = (Confinement::None, Vec::new());
        let supervision = try_supervision();
        let tries: [(_, fn() -> _); 2] =
            [(Confinement::Full, try_full), (Confinement::Basic, try_basic)];
        for (tried, try_it) in tries {
            match supervision.clone().and_then(|()| try_it()) {
                Ok(()) => {
                    level = tried;
                    break;
                }
                Err((cause, remedy)) => obstacles.push(Obstacle { level: tried, cause, remedy }),
            }
        }
        Self { level, landlock: landlock_version(), obstacles }
    }

    /// The same, but once `full` has been found it is not tried again. So a later failure of that
    /// level starts nothing, and never lowers the level unseen.
    pub fn at_best() -> Self {
        static FULL: OnceLock<Support> = OnceLock::new();
        let support = FULL.get().cloned().unwrap_or_else(Self::of_this_machine);
        if support.level == Confinement::Full {
            let _ = FULL.set(support.clone());
        }
        support
    }
}

fn try_supervision() -> Result<(), Hindrance> {
    if KernelVersion::current().is_ok_and(|it| it < KernelVersion::new(5, 14, 0)) {
        return Err(("Linux is older than 5.14".into(), "Use Linux 6.2 or later.".into()));
    }
    // A filter holds only the thread that takes it.
    let filtered = || {
        nix::sys::prctl::set_no_new_privs()?;
        apply_filter(&filter::compile(Confinement::Full, true).map_err(io::Error::other)?).map(drop)
    };
    let tried = std::thread::Builder::new().spawn(filtered);
    match tried.and_then(|it| it.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into()))) {
        Ok(()) => check_tracing(2),
        Err(error) if error.raw_os_error() == Some(libc::EBUSY) => Err((
            "another program supervises this one's system calls, and Linux allows only one".into(),
            "Run stepin outside that sandbox. Under WSL, turn mirrored networking off.".into(),
        )),
        Err(error) => Err((
            format!("a seccomp filter was refused: {error}"),
            "Use a 64-bit kernel with CONFIG_SECCOMP_FILTER, outside any sandbox that forbids seccomp.".into(),
        )),
    }
}

fn try_full() -> Result<(), Hindrance> {
    let tried = || {
        let keeper = Keeper::start()?;
        keeper.run(|| Mount::root()?.isolate().and_then(|()| view::processes()).map(drop))?;
        can_take_descriptors()
    };
    tried().map_err(|error| (format!("namespaces were refused: {error}"), remedy_for_namespaces()))
}

fn try_basic() -> Result<(), Hindrance> {
    match landlock_version() {
        FILES_SINCE.. => check_tracing(1),
        0 => Err((
            "the kernel has no Landlock, or has it turned off".into(),
            "Use Linux 6.2 or later, with `landlock` in the kernel's `lsm=` option.".into(),
        )),
        version => {
            Err((format!("Landlock has only version {version}"), "Use Linux 6.2 or later.".into()))
        }
    }
}

/// A host reads the arguments of its worker's calls, which takes the right to trace it.
fn check_tracing(strictest: u32) -> Result<(), Hindrance> {
    let strictest = if nix::unistd::geteuid().is_root() { 2 } else { strictest };
    match setting("kernel.yama.ptrace_scope") {
        Some(scope) if scope > strictest => Err((
            format!(
                "kernel.yama.ptrace_scope is {scope}, so a host cannot read its worker's calls"
            ),
            format!(
                "{}\nFrom 3, that takes a restart of the machine.",
                set("kernel.yama.ptrace_scope", 1)
            ),
        )),
        _ => Ok(()),
    }
}

fn remedy_for_namespaces() -> String {
    let is_container =
        ["/.dockerenv", "/run/.containerenv"].iter().any(|it| Path::new(it).exists());
    let program = std::env::current_exe().unwrap_or_default();
    remedy(setting, is_container, &program)
}

fn remedy(setting: impl Fn(&str) -> Option<u32>, is_container: bool, program: &Path) -> String {
    let limits = ["user", "mnt", "pid", "net", "ipc", "cgroup"]
        .map(|it| format!("user.max_{it}_namespaces"));
    if let Some(limit) = limits.iter().find(|it| setting(it) == Some(0)) {
        set(limit, 16384)
    } else if setting("kernel.unprivileged_userns_clone") == Some(0) {
        set("kernel.unprivileged_userns_clone", 1)
    } else if is_container {
        "Start the container with these options. With Podman, `unmask=ALL` stands for the last.\n    \
         --security-opt seccomp=unconfined --security-opt apparmor=unconfined \\\n    \
         --security-opt systempaths=unconfined"
            .into()
    } else if setting("kernel.apparmor_restrict_unprivileged_userns") == Some(1) {
        format!(
            "AppArmor allows them only to programs with a profile. Put this in /etc/apparmor.d/stepin:\n    \
             abi <abi/4.0>,\n    profile stepin {program:?} flags=(unconfined) {{\n      userns,\n    }}\n\
             Then run:\n    sudo apparmor_parser --replace /etc/apparmor.d/stepin"
        )
    } else {
        "Run stepin outside any chroot, and outside any unit with RestrictNamespaces= or ProtectProc=, \
         on a kernel with CONFIG_USER_NS."
            .into()
    }
}

fn set(name: &str, value: u32) -> String {
    format!(
        "Run:\n    echo '{name} = {value}' | sudo tee -a /etc/sysctl.d/60-stepin.conf\n    sudo sysctl --system"
    )
}

fn setting(name: &str) -> Option<u32> {
    fs::read_to_string(Path::new("/proc/sys").join(name.replace('.', "/")))
        .ok()?
        .trim()
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_refuse_namespaces_has_its_own_step() {
        for (name, value, is_container, step) in [
            ("user.max_net_namespaces", 0, false, "'user.max_net_namespaces = 16384'"),
            ("kernel.unprivileged_userns_clone", 0, true, "userns_clone = 1"),
            ("kernel.apparmor_restrict_unprivileged_userns", 1, false, "\"/opt/a b/stepin\" flags"),
            ("kernel.apparmor_restrict_unprivileged_userns", 1, true, "seccomp=unconfined"),
        ] {
            let said = remedy(
                |it| (it == name).then_some(value),
                is_container,
                Path::new("/opt/a b/stepin"),
            );
            assert!(said.contains(step), "{said}");
        }
    }
}
