//! Processes that `/proc` does not show, or not where one would look.

use std::process::Command;

use nix::errno::Errno;
use nix::libc;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, clone, unshare};
use nix::sys::prctl;
use stepin::{Outcome, Run};

use super::{exec, works};
use crate::harness::{Need, Program};
use crate::support::{Launch, World, is_alive, pid, state, until, until_shown};

pub const HIDEPID: Need = Need { what: "a /proc of its own", is_met: || works(&HIDING, &[]) };
pub const NAMESPACES: Need = Need { what: "process namespaces", is_met: || works(&APART, &[]) };

/// Runs a command from which `/proc` hides what it may not trace.
pub const HIDING: Program = Program { name: "hiding", main: hide };

/// Makes itself undumpable, writes its pid to a file, and waits.
pub const UNDUMPABLE: Program = Program {
    name: "undumpable",
    main: |arguments| {
        prctl::set_dumpable(false).unwrap();
        std::fs::write(&arguments[0], format!("{}\n", std::process::id())).unwrap();
        loop {
            std::thread::park();
        }
    },
};

/// Starts a child of its own parent's, as container runtimes do, and writes its pid to a file.
#[expect(unsafe_code, reason = "std has no such fork")]
pub const SIBLING: Program = Program {
    name: "sibling",
    main: |arguments| {
        let wait = || loop {
            nix::unistd::pause();
        };
        let (mut stack, flags) = (vec![0; 1 << 16], CloneFlags::CLONE_PARENT);
        // SAFETY: the child has a copy of this memory, and only waits.
        let sibling = unsafe { clone(Box::new(wait), &mut stack, flags, Some(libc::SIGCHLD)) };
        std::fs::write(&arguments[0], format!("{}\n", sibling.unwrap())).unwrap();
        wait();
    },
};

/// Runs a command as the first process of a new namespace.
pub const APART: Program = Program {
    name: "apart",
    main: |command| {
        if command[0] == "inside" {
            mount_proc("");
            return exec(&command[1..]);
        }
        unshare(CloneFlags::CLONE_NEWPID).unwrap();
        assert!(Command::new("./apart").arg("inside").args(command).status().unwrap().success());
    },
};

/// Freezes and stops a hidden worker whose host is a task of its own.
pub const EMBEDDER: Program = Program {
    name: "embedder",
    main: |_| {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let world = stepin::World::builder("embedded").confine(false).start().await.unwrap();
            let person = world.person();
            let worker = person.run(Run::new(["./undumpable", "pid"])).await.unwrap();
            until("it is hidden", || state(worker.pid.unwrap()).is_none());
            let frozen = person.freeze(None).await.unwrap().remove(0).answer.unwrap();
            assert_eq!(frozen.outcome(), Outcome::Indeterminate);
            let stopped = person.stop(worker.aim()).await.unwrap();
            assert_eq!(stopped.outcome(), Outcome::Indeterminate);
            let exit = person.wait(worker.name.as_str()).await.unwrap();
            assert_eq!(exit, Some(stepin::Exit::Signal(9)));
            world.shutdown().await;
        });
    },
};

fn mount_proc(options: &str) {
    unshare(CloneFlags::CLONE_NEWNS).unwrap();
    mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_PRIVATE, None::<&str>)
        .unwrap();
    mount(Some("proc"), "/proc", Some("proc"), MsFlags::empty(), Some(options)).unwrap();
}

#[expect(unsafe_code, reason = "nix cannot drop a capability")]
fn hide(command: &[String]) {
    const CAP_SYS_PTRACE: libc::c_ulong = 19;
    // Root would see everything, both by its group and by that capability.
    mount_proc("hidepid=2,gid=1");
    // SAFETY: the call takes no pointer.
    Errno::result(unsafe { libc::prctl(libc::PR_CAPBSET_DROP, CAP_SYS_PTRACE) }).unwrap();
    exec(command);
}

pub fn a_hidden_program_is_frozen_thawed_and_stopped_and_only_what_was_seen_is_claimed() {
    let world = World::new();
    HIDING.install(&world);
    UNDUMPABLE.install(&world);
    let stepin = |words: &str| world.shell(&format!("./hiding stepin --json {words}"));
    let outcome = |words| stepin(words).objects().pop().unwrap()["outcome"].take();
    let plain = pid(&stepin("run -d -n plain -- cat").exits(0).object()["pid"]);
    assert_eq!((outcome("freeze plain"), state(plain)), ("APPLIED".into(), Some('T')));

    stepin("run -d -n w -- sh -c './undumpable child & exec ./undumpable parent'").exits(0);
    let read = |file| world.file_shows(file, "\n").trim().parse::<u32>().unwrap();
    let hidden = ["parent", "child"].map(read);
    assert_eq!(outcome("freeze w"), "INDETERMINATE");
    until("both stand still", || hidden.map(state) == [Some('T'); 2]);
    assert_eq!(outcome("thaw w"), "INDETERMINATE");
    until("both go on", || hidden.map(state) == [Some('S'); 2]);
    assert_eq!(outcome("stop w"), "APPLIED");
    assert_eq!(hidden.map(is_alive), [false; 2]);
}

pub fn an_embedded_host_claims_nothing_of_processes_that_may_be_hidden() {
    let world = World::new();
    [HIDING, UNDUMPABLE, EMBEDDER].iter().for_each(|program| drop(program.install(&world)));
    world.shell("./hiding ./embedder").exits(0);
}

pub fn a_process_that_makes_itself_the_hosts_child_is_frozen_too() {
    let world = World::new();
    SIBLING.install(&world);
    world.start("w", "exec ./sibling pid");
    let sibling = world.file_shows("pid", "\n").trim().parse().unwrap();
    world.stepin("freeze w").exits(0);
    assert_eq!(state(sibling), Some('T'));
}

pub fn a_caller_outside_the_daemons_process_namespace_is_told_so() {
    let world = World::new();
    APART.install(&world);
    let daemon = world.sh("./apart stepin daemon run").start();
    until_shown("Serving", || daemon.stdout.so_far());
    let told = world.stepin("--json ls").refused(1, "caller-unidentified").stdout;
    assert!(told.contains("process namespace"), "{told}");
}
