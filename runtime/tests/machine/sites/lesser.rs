//! `lesser MACHINE COMMAND…` runs a command as on a machine that can do less than this one.

use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::libc;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::harness::Program;
use crate::support::{Launch, World};

pub const LESSER: Program = Program {
    name: "lesser",
    main: |arguments| {
        let (machine, mut command) = (&*arguments[0], Command::new(&arguments[1]));
        command.args(&arguments[2..]);
        let refuse = |error: i32| SeccompAction::Errno(error as u32);
        if machine != "full" {
            for call in [libc::SYS_clone, libc::SYS_unshare] {
                filter(call, Some((0, libc::CLONE_NEWUSER as u64)), refuse(libc::EPERM));
            }
        }
        match machine {
            "neither" => filter(libc::SYS_landlock_create_ruleset, None, refuse(libc::ENOSYS)),
            "old" => {
                filter(libc::SYS_pidfd_getfd, None, refuse(libc::EPERM));
                filter(libc::SYS_landlock_create_ruleset, Some((2, 1)), SeccompAction::Trace(0));
                return answer_for_landlock(command);
            }
            _ => {}
        }
        panic!("{}", command.exec());
    },
};

pub fn can_pass_for(machine: &str) -> bool {
    let world = World::new();
    world.program(LESSER.install(&world)).args([machine, "true"]).finish().status == 0
}

/// Gives `action` to a call, or only if it has this flag in the argument at this place.
fn filter(call: i64, flag: Option<(u8, u64)>, action: SeccompAction) {
    let has = |(at, flag)| {
        SeccompCondition::new(at, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(flag), flag)
            .unwrap()
    };
    let rules = Vec::from_iter(flag.map(|it| SeccompRule::new(vec![has(it)]).unwrap()));
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter =
        SeccompFilter::new([(call, rules)].into(), SeccompAction::Allow, action, architecture);
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

/// Traces `command` and the daemon and hosts that it starts, and tells each that Landlock has
/// version 4. Workers are let go.
#[cfg(target_arch = "x86_64")]
#[expect(
    unsafe_code,
    clippy::zombie_processes,
    reason = "a child must ask to be traced, and is waited for as such"
)]
fn answer_for_landlock(mut command: Command) {
    use nix::sys::ptrace::{self, Options};
    use nix::sys::signal::Signal;
    use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};

    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(|| Ok(ptrace::traceme()?)) }.spawn().unwrap();
    let follow =
        Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK | Options::PTRACE_O_TRACECLONE;
    while let Ok(status) = waitpid(None, Some(WaitPidFlag::__WALL)) {
        let is_a_worker = |pid| {
            std::fs::read_to_string(format!("/proc/{pid}/environ"))
                .is_ok_and(|it| it.contains("STEPIN_WORKER="))
        };
        let _ = match status {
            WaitStatus::Stopped(pid, Signal::SIGTRAP) => {
                ptrace::setoptions(
                    pid,
                    follow | Options::PTRACE_O_TRACESECCOMP | Options::PTRACE_O_TRACEEXEC,
                )
                .unwrap();
                ptrace::cont(pid, None)
            }
            WaitStatus::Stopped(pid, signal) => {
                ptrace::cont(pid, Some(signal).filter(|it| *it != Signal::SIGSTOP))
            }
            WaitStatus::PtraceEvent(pid, _, libc::PTRACE_EVENT_EXEC) if is_a_worker(pid) => {
                ptrace::detach(pid, None)
            }
            WaitStatus::PtraceEvent(pid, _, libc::PTRACE_EVENT_SECCOMP) => ptrace::getregs(pid)
                .and_then(|all| {
                    ptrace::setregs(
                        pid,
                        libc::user_regs_struct { orig_rax: u64::MAX, rax: 4, ..all },
                    )
                })
                .and_then(|()| ptrace::cont(pid, None)),
            WaitStatus::PtraceEvent(pid, ..) => ptrace::cont(pid, None),
            _ => Ok(()),
        };
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn answer_for_landlock(_: Command) {
    std::process::exit(1);
}
