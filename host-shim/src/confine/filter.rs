//! The seccomp filter: which calls are refused, and which are handed to the supervisor.

use std::collections::BTreeMap;

use nix::errno::Errno;
use nix::libc::{self, c_long};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

use crate::protocol::Confinement;

/// seccompiler has no action for a listener, so this one stands for it.
const SUPERVISE: SeccompAction = SeccompAction::Trace(0);
/// Set in the number of a call from a program for x32, which otherwise passes for a 64-bit one.
const X32: u32 = 0x4000_0000;
pub(super) const SOCKET_TYPE: i32 = 0xf;
const SET_OWNER_EXTENDED: i32 = 15;
const NEW_LISTENER: i32 = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as _;
/// `FIOSETOWN` and `SIOCSPGRP`.
const SET_OWNER_BY_IOCTL: [i32; 2] = [0x8901, 0x8902];

/// The calls that send a signal to the process in their first argument.
pub(super) const SIGNALLING: [c_long; 5] = [
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
];
/// The calls that open a file, each with the place of its path. The flags follow that.
pub(super) const OPENING: &[(c_long, u8)] = &[
    (libc::SYS_openat, 1),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 0),
];

/// A test of the argument at some place.
type Test = (u8, SeccompCmpArgLen, SeccompCmpOp, u64);
/// What happens to a call whose arguments pass all of these tests.
type Rule = (SeccompAction, c_long, Vec<Test>);

/// `scopes_signals` says whether Landlock keeps them within the worker.
pub(super) fn compile(
    level: Confinement,
    scopes_signals: bool,
) -> Result<BpfProgram, BackendError> {
    let mut rules = for_both_levels();
    if level == Confinement::Basic {
        rules.extend(for_basic());
        rules.extend(for_signals().into_iter().filter(|_| !scopes_signals));
    }
    let mut by_action = BTreeMap::<u32, (_, BTreeMap<i64, Vec<_>>)>::new();
    for (action, call, tests) in rules {
        let (_, calls) =
            by_action.entry(action.clone().into()).or_insert((action, BTreeMap::new()));
        let tests = tests
            .into_iter()
            .map(|(at, width, how, value)| SeccompCondition::new(at, width, how, value));
        let (cases, tests) =
            (calls.entry(call).or_default(), tests.collect::<Result<Vec<_>, _>>()?);
        if !tests.is_empty() {
            cases.push(SeccompRule::new(tests)?);
        }
    }
    let step = |code: u32, k, jf| sock_filter { code: code as u16, k, jt: 0, jf };
    let mut program = vec![
        step(libc::BPF_LD | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE, X32, 1),
        step(libc::BPF_RET, fail(Errno::ENOSYS).into(), 0),
    ];
    // A filter of seccompiler's has one action. They are joined: what one allows goes to the next.
    // Each kills a program of another architecture, whose calls have other numbers.
    for (action, calls) in by_action.into_values() {
        let architecture = std::env::consts::ARCH.try_into()?;
        let part: BpfProgram =
            SeccompFilter::new(calls, SeccompAction::Allow, action, architecture)?.try_into()?;
        let lefts = (0..part.len() as u32).rev();
        program.extend(part.into_iter().zip(lefts).map(|(it, left)| {
            match (it.code.into(), it.k) {
                (libc::BPF_RET, libc::SECCOMP_RET_ALLOW) => {
                    step(libc::BPF_JMP | libc::BPF_JA, left, 0)
                }
                (libc::BPF_RET, libc::SECCOMP_RET_TRACE) => {
                    step(libc::BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0)
                }
                _ => it,
            }
        }));
    }
    program.push(step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0));
    Ok(program)
}

fn for_both_levels() -> Vec<Rule> {
    let families = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let gives_a_limit = (2, SeccompCmpArgLen::Qword, SeccompCmpOp::Ne, 0);
    let mut rules = vec![
        (SUPERVISE, libc::SYS_connect, vec![]),
        (SUPERVISE, libc::SYS_listen, vec![]),
        // No namespace holds some families, such as the one that leads to a hypervisor.
        (fail(Errno::EAFNOSUPPORT), libc::SYS_socket, families.map(|it| is_not(0, it)).into()),
        (fail(Errno::EAFNOSUPPORT), libc::SYS_socketpair, vec![is_not(0, libc::AF_UNIX)]),
        // Once its host had died, a process could otherwise answer its own calls.
        (fail(Errno::EBUSY), libc::SYS_seccomp, vec![has(1, NEW_LISTENER, NEW_LISTENER)]),
        // A CPU limit of zero kills another process as surely as a signal.
        (fail(Errno::EPERM), libc::SYS_prlimit64, vec![is_not(0, 0), gives_a_limit]),
    ];
    // No filter sees what a ring does, and the kernel's keyring holds the person's credentials.
    let absent =
        [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];
    rules.extend(absent.map(|call| (fail(Errno::ENOSYS), call, vec![])));
    // A datagram can be sent to any path, with no `connect`.
    for call in [libc::SYS_socket, libc::SYS_socketpair] {
        let datagrams = |sort| vec![is(0, libc::AF_UNIX), has(1, SOCKET_TYPE, sort)];
        rules.extend([libc::SOCK_DGRAM, libc::SOCK_RAW].map(|it| (SUPERVISE, call, datagrams(it))));
    }
    rules
}

fn for_basic() -> Vec<Rule> {
    let mut rules = vec![
        (SUPERVISE, libc::SYS_socket, vec![is(0, libc::AF_INET)]),
        (SUPERVISE, libc::SYS_socket, vec![is(0, libc::AF_INET6)]),
        (SUPERVISE, libc::SYS_bind, vec![]),
        (
            fail(Errno::EACCES),
            libc::SYS_socket,
            vec![is(0, libc::AF_NETLINK), is_not(2, libc::NETLINK_ROUTE)],
        ),
        // The supervisor could not read the calls of a process that had done this.
        (SeccompAction::Errno(0), libc::SYS_prctl, vec![is(0, libc::PR_SET_DUMPABLE), is(1, 0)]),
    ];
    // This flag connects as it sends.
    let sending = [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)];
    let fast_open = |at| vec![has(at, libc::MSG_FASTOPEN, libc::MSG_FASTOPEN)];
    rules.extend(sending.map(|(call, at)| (fail(Errno::EOPNOTSUPP), call, fast_open(at))));
    // Terminals are opened so, and hardly anything else is.
    let as_a_terminal =
        |at| vec![has(at, libc::O_ACCMODE | libc::O_NOCTTY, libc::O_RDWR | libc::O_NOCTTY)];
    rules.extend(OPENING.iter().map(|(call, path)| (SUPERVISE, *call, as_a_terminal(path + 1))));
    rules
}

fn for_signals() -> Vec<Rule> {
    let mut rules = vec![
        (SUPERVISE, libc::SYS_fcntl, vec![is(1, libc::F_SETOWN)]),
        // These name their process where another thread could change it. Callers fall back on
        // `kill`.
        (fail(Errno::ENOSYS), libc::SYS_pidfd_send_signal, vec![]),
        (fail(Errno::EPERM), libc::SYS_fcntl, vec![is(1, SET_OWNER_EXTENDED)]),
    ];
    rules.extend(
        SET_OWNER_BY_IOCTL.map(|it| (fail(Errno::EPERM), libc::SYS_ioctl, vec![is(1, it)])),
    );
    rules.extend(SIGNALLING.map(|call| (SUPERVISE, call, vec![])));
    rules
}

fn fail(error: Errno) -> SeccompAction {
    SeccompAction::Errno(error as u32)
}

// The kernel ignores the upper half of an `int`, so these must too.

fn is(at: u8, value: i32) -> Test {
    (at, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, value as u64)
}

fn is_not(at: u8, value: i32) -> Test {
    (at, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, value as u64)
}

fn has(at: u8, mask: i32, value: i32) -> Test {
    (at, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(mask as u64), value as u64)
}
