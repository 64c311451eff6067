//! Runs a test in a process of its own, whose network has nothing but loopback.
//!
//! So whatever an agent program tries to reach, it reaches only the test's own servers.

use std::ffi::OsString;
use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use nix::errno::Errno;
use nix::libc;
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getegid, geteuid};

use crate::harness::{Need, Program};

const NAME: &str = "offline";

pub const NAMESPACE: Need = Need {
    what: "a network namespace",
    is_met: || {
        static IS_MET: LazyLock<bool> =
            LazyLock::new(|| this_program().arg("probe").output().unwrap().status.success());
        *IS_MET
    },
};

pub const OFFLINE: Program = Program {
    name: NAME,
    main: |arguments| match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["probe"] => leave_the_network(),
        ["enter", path] => {
            leave_the_network();
            // This sheds the capabilities that come with a new user namespace.
            panic!("{}", this_program().args(["test", path]).exec());
        }
        ["test", path] => (super::tests().flatten().find(|test| test.path == *path).unwrap().run)(),
        other => panic!("no such use: {other:?}"),
    },
};

/// Has the test at `path` run again offline, where this function then calls its `body`.
pub fn run(path: &str, body: fn()) {
    if env::args().next().is_some_and(|name| name == NAME) {
        return body();
    }
    let mut again = this_program();
    again.args(["enter", path]).stdout(Stdio::inherit()).env_clear();
    again.env("PATH", search_path()).envs(env::vars().filter(|(name, _)| name == "RUST_BACKTRACE"));
    // The user's home is made there, and Codex refuses to install its helpers under /tmp.
    let ran = again.env("TMPDIR", "/var/tmp").output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
}

/// Of /tmp a confined worker sees only what is on its PATH. So if the programs are installed there,
/// the directories that hold their libraries are added.
fn search_path() -> OsString {
    let path = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap()));
    let in_tmp = path.iter().filter(|it| it.starts_with("/tmp"));
    let installed = in_tmp.filter(|it| it.ends_with(".bin") || it.join("node").exists());
    let prefixes = installed.filter_map(|it| it.parent());
    env::join_paths(path.iter().map(PathBuf::as_path).chain(prefixes)).unwrap()
}

fn this_program() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.arg0(NAME);
    command
}

fn leave_the_network() {
    if unshare(CloneFlags::CLONE_NEWNET).is_err() {
        let (user, group) = (geteuid(), getegid());
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNET).unwrap();
        fs::write("/proc/self/setgroups", "deny").unwrap();
        fs::write("/proc/self/uid_map", format!("{user} {user} 1")).unwrap();
        fs::write("/proc/self/gid_map", format!("{group} {group} 1")).unwrap();
    }
    start_loopback();
}

#[expect(unsafe_code, reason = "nix cannot set an interface's flags")]
fn start_loopback() {
    let mut request = libc::ifreq {
        ifr_name: [0; libc::IFNAMSIZ],
        ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as _ },
    };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|letter| letter as _));
    let socket = UdpSocket::bind("0.0.0.0:0").unwrap();
    // SAFETY: the call only reads `request`, which is of the type that it expects.
    let result =
        unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) };
    Errno::result(result).unwrap();
}
