//! Limits that have been lowered, and system calls that are refused.

use nix::errno::Errno;
use nix::libc;
use nix::sys::prctl;
use nix::sys::resource::{Resource, setrlimit};

use super::{exec, works};
use crate::harness::{Need, Program};
use crate::support::{Inside, World};

pub const FILTERS: Need =
    Need { what: "seccomp filters", is_met: || works(&REFUSING, &["pidfd_open"]) };

/// Runs a command under a hard limit on locks, which not every shell can set.
pub const LOCKS: Program = Program {
    name: "locks",
    main: |arguments| {
        let limit = arguments[0].parse().unwrap();
        setrlimit(Resource::RLIMIT_LOCKS, limit, limit).unwrap();
        exec(&arguments[1..]);
    },
};

/// Runs a command to which `pidfd_open`, or setting the limit on locks, is refused.
pub const REFUSING: Program = Program { name: "refusing", main: refuse };

#[expect(unsafe_code, reason = "nix has no seccomp")]
fn refuse(arguments: &[String]) {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};
    let op = |code: u32, k, jt, jf| libc::sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| op(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let skip_if = |value, equal, other| op(BPF_JMP | BPF_JEQ, value, equal, other);
    let argument = |nth: u32| load(16 + 8 * nth + if cfg!(target_endian = "big") { 4 } else { 0 });
    let mut filter = match arguments[0].as_str() {
        "pidfd_open" => vec![load(0), skip_if(libc::SYS_pidfd_open as u32, 0, 1)],
        _ => vec![
            load(0),
            skip_if(libc::SYS_prlimit64 as u32, 0, 5),
            argument(1),
            skip_if(Resource::RLIMIT_LOCKS as u32, 0, 3),
            argument(2),
            skip_if(0, 1, 0),
        ],
    };
    filter.push(op(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0, 0));
    filter.push(op(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0));
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    prctl::set_no_new_privs().unwrap();
    let mode = libc::SECCOMP_MODE_FILTER;
    // SAFETY: the kernel copies the program, which outlives the call.
    Errno::result(unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) }).unwrap();
    exec(&arguments[1..]);
}

pub fn a_person_under_a_lowered_limit_on_locks_is_told_so() {
    let world = World::new();
    LOCKS.install(&world);
    let inside = Inside::start(&world);
    let lowered = "./locks 100 stepin --json ls";
    let told = world.shell(lowered).refused(1, "caller-unidentified").stdout;
    assert!(told.contains("limit on file locks is 100") && told.contains("raise"), "{told}");
    inside.run(lowered).refused(1, "human-consent-required");
    world.stepin("daemon stop").exits(0);
    world.shell(lowered).refused(1, "caller-unidentified");
}

pub fn a_worker_is_no_person_in_a_world_that_was_made_with_no_locks() {
    let world = World::new();
    LOCKS.install(&world);
    // No limit is lower than this, so no daemon that has it can mark a worker.
    world.shell("./locks 0 stepin --json ls").refused(1, "caller-unidentified");
    Inside::start(&world).run("stepin --json ls").refused(1, "human-consent-required");
}

pub fn what_has_started_is_followed_to_its_end_without_a_pidfd() {
    let world = World::new();
    REFUSING.install(&world);
    world.shell("./refusing pidfd_open stepin run -- sh -c 'exit 7'").exits(7);
    let ran = Inside::start(&world).allowed("stepin exec --id one -- sh -c 'echo ran; exit 3'");
    assert_eq!(ran.exits(3).stdout, "ran\n");
}

pub fn a_run_that_cannot_be_marked_says_why() {
    let world = World::new();
    REFUSING.install(&world);
    let told = world.shell("./refusing setrlimit stepin run -- touch ran").exits(125).stderr;
    assert!(told.contains("RLIMIT_LOCKS") && told.contains("Nothing was done"), "{told}");
    assert!(told.contains("caller-unidentified"), "{told}");
    assert!(!world.path("ran").exists());
}
