//! `run --confine`: what a worker can no longer do, and what it still can.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::ptr;

use nix::errno::Errno;
use nix::libc;
use serde_json::json;
use stepin::Protections;

use crate::harness::{LANDLOCK, Need, Program, Test, tests};
use crate::support::{Launch, World, is_alive, pid};

pub const TESTS: &[Test] = tests![
    the_homes_files_are_out_of_reach_also_by_exec_links_and_renames: [LANDLOCK],
    the_daemon_and_hosts_cannot_be_traced_or_limited: [LANDLOCK],
    the_daemon_and_hosts_cannot_be_signalled: [SIGNAL_SCOPES],
    ordinary_tools_the_inbox_and_effects_work: [LANDLOCK],
    a_directory_that_holds_the_home_or_lies_in_it_is_refused: [LANDLOCK],
    a_restart_is_confined_as_before_and_rm_deletes_the_temporary_directory: [LANDLOCK],
    a_link_left_in_a_writable_paths_place_does_not_widen_a_restart: [LANDLOCK],
    without_landlock_nothing_starts: [FILTERS],
];

pub const PROGRAMS: &[Program] = &[LIMIT, WITHOUT_LANDLOCK];

const SIGNAL_SCOPES: Need =
    Need { what: "Landlock of Linux 6.12", is_met: || Protections::of_this_kernel().signals };

const FILTERS: Need = Need {
    what: "seccomp filters",
    is_met: || {
        let world = World::new();
        world.program(WITHOUT_LANDLOCK.install(&world)).arg("true").finish().status == 0
    },
};

/// `limit PID [N]` reads a process's limit on open files, or sets it.
#[expect(unsafe_code, reason = "nix reaches only its own process's limits")]
const LIMIT: Program = Program {
    name: "limit",
    main: |arguments| {
        let new = arguments.get(1).map(|number| number.parse().unwrap());
        let new = new.map(|number| libc::rlimit { rlim_cur: number, rlim_max: number });
        let new = new.as_ref().map_or(ptr::null(), ptr::from_ref);
        let mut old = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        let pid = arguments[0].parse().unwrap();
        // SAFETY: each pointer is null, or to a limit that outlives the call.
        Errno::result(unsafe { libc::prlimit(pid, libc::RLIMIT_NOFILE, new, &raw mut old) })
            .unwrap();
    },
};

/// Runs a command as on a kernel that was built without Landlock.
#[expect(unsafe_code, reason = "nix has no seccomp")]
const WITHOUT_LANDLOCK: Program = Program {
    name: "without-landlock",
    main: |command| {
        let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
        let mut steps = [
            step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
            step(libc::BPF_JMP | libc::BPF_JEQ, libc::SYS_landlock_create_ruleset as u32, 1),
            step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0),
            step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
        ];
        let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
        nix::sys::prctl::set_no_new_privs().unwrap();
        let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
        // SAFETY: the kernel copies the filter, whose steps outlive the call.
        Errno::result(unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const filter) })
            .unwrap();
        panic!("{}", Command::new(&command[0]).args(&command[1..]).exec());
    },
};

/// Defines `can` and `cannot`, which note each command that does otherwise.
const PRELUDE: &str = r#"
    can() { sh -c "$1" >> log 2>&1 || echo "could not: $1" >> surprises; }
    cannot() { sh -c "$1" >> log 2>&1 && echo "could: $1" >> surprises; }
    : > surprises
"#;

/// Runs `script` confined to `work`, as the worker `a`, which is granted `sh` and `touch`.
fn confined(world: &World, options: &str, script: &str) {
    fs::create_dir_all(world.path("work")).unwrap();
    let options = format!("--json --detach --name a --confine {options}");
    let mut run = world.script(&options, &format!("{PRELUDE}\n{script}\ntrue"));
    let ran = run.current_dir(world.path("work")).finish();
    assert_eq!(ran.exits(0).object()["protections"], json!(Protections::of_this_kernel()));
    world
        .shell("stepin mode policy; stepin grant a --class command --scope sh --scope touch")
        .exits(0);
}

/// Waits for the worker to end, and checks that nothing surprised it.
#[track_caller]
fn ends_as_expected(world: &World) {
    world.stepin("wait a").exits(0);
    assert_eq!(world.read("work/surprises"), "", "{}", world.read("work/log"));
}

/// Runs `test`, and then removes the worker, whose temporary directory is outside the world's.
fn in_world(test: impl FnOnce(&World)) {
    let world = World::new();
    test(&world);
    world.stepin("rm a").exits(0);
    world.stepin("verify").exits(0);
}

fn the_homes_files_are_out_of_reach_also_by_exec_links_and_renames() {
    in_world(|world| {
        std::os::unix::fs::symlink(world.home(), world.path("shortcut")).unwrap();
        let script = r#"
            export key=$STEPIN_HOME/key journal=$(echo $STEPIN_HOME/ledger/*.jsonl) id=0
            can 'test -s $key && test -s $journal && ln -s $key soft && ln -s $journal lines'
            for try in 'cat $key' 'cat $journal' 'echo >> $journal' 'truncate -s 0 $journal' \
                'rm $journal' 'rm $STEPIN_HOME/daemon.sock' 'touch $STEPIN_HOME/config.toml' \
                'cat soft' 'echo >> lines' 'cat ../shortcut/key' 'cat /proc/self/root$key' \
                'cat /proc/$PPID/root$key' 'ln $key hard' 'mv $key taken' 'mv $STEPIN_HOME taken' \
                'mv log $STEPIN_HOME/root' 'touch ../beside'
            do
                cannot "$try"
                can "stepin exec --id $((id += 1)) -- sh -c '! $try'"
            done"#;
        confined(world, "", script);
        ends_as_expected(world);
    });
}

/// Runs `script` with `$pid` as the daemon, as another worker's host, and as the worker's own.
fn against_the_daemon_and_hosts(world: &World, script: &str) {
    let others = [world.daemon_pid(), pid(&world.start("other", "cat")["host_pid"])];
    confined(
        world,
        "",
        &format!("for pid in {} {} $PPID; do {script}; done", others[0], others[1]),
    );
    ends_as_expected(world);
    assert!(others.into_iter().all(is_alive));
}

fn the_daemon_and_hosts_cannot_be_traced_or_limited() {
    in_world(|world| {
        LIMIT.install(world);
        let script = r#"
            can "test -d /proc/$pid && ../limit $pid && ../limit 0 64"
            cannot "../limit $pid 64"
            cannot ": < /proc/$pid/mem"
            cannot "readlink /proc/$pid/fd/0"
            can 'ulimit -n 64; sleep 600 & kill $!'"#;
        against_the_daemon_and_hosts(world, script);
    });
}

fn the_daemon_and_hosts_cannot_be_signalled() {
    in_world(|world| {
        let script =
            r#"cannot "kill -KILL $pid"; can "stepin exec --id $pid -- sh -c '! kill $pid'""#;
        against_the_daemon_and_hosts(world, script);
    });
}

fn ordinary_tools_the_inbox_and_effects_work() {
    in_world(|world| {
        world.configure("# The worker cannot read this, and must not need to.");
        fs::create_dir(world.path("extra")).unwrap();
        let script = r#"
            can 'git init -q . && echo 1 > one && git add one'
            can 'git -c user.name=a -c user.email=a@test commit -qm one && git status'
            can 'echo > $(mktemp)'
            can 'mkdir -p a/b && mv one a/b && mv a $TMPDIR && echo > /dev/tty > /dev/null'
            can 'echo | cat /dev/fd/0 && touch ../extra/file'
            read line
            can 'stepin inbox --json | grep DRIVE'
            can 'stepin exec --id 1 -- touch made && test -e made'
            can 'stepin receipts --json | grep APPLIED'"#;
        confined(world, "--writable ../extra", script);
        world.stepin("send a --enter go").exits(0);
        ends_as_expected(world);
    });
}

fn a_directory_that_holds_the_home_or_lies_in_it_is_refused() {
    let world = World::new();
    world.shell("mkdir work; ln -s .. work/up; stepin status").exits(0);
    for (directory, options) in [("", ""), ("home/ledger", ""), ("work", "--writable up")] {
        let mut run = world.script(&format!("--detach --confine {options}"), "true");
        let said = run.current_dir(world.path(directory)).finish().exits(125).stderr;
        assert!(said.contains("stepin's own files"), "{said}");
    }
    assert_eq!(world.json("ls").len(), 0);
}

fn a_restart_is_confined_as_before_and_rm_deletes_the_temporary_directory() {
    let world = World::new();
    let script = r#"cannot 'cat $STEPIN_HOME/key'; cannot 'touch ../beside'
        echo $TMPDIR >> temporary
        can 'mkdir -p $TMPDIR/a/b && touch $TMPDIR/a/b/c && chmod 0 $TMPDIR/a/b $TMPDIR/a'"#;
    confined(&world, "", script);
    ends_as_expected(&world);
    world.stepin("daemon restart").exits(0);
    world.stepin("restart a").exits(0);
    ends_as_expected(&world);

    let temporary = world.file_shows("work/temporary", "\n");
    let exist = || temporary.lines().map(|path| Path::new(path).exists()).collect::<Vec<_>>();
    assert_eq!(exist(), [false, true]);
    world.stepin("rm a").exits(0);
    assert_eq!(exist(), [false, false]);
}

fn a_link_left_in_a_writable_paths_place_does_not_widen_a_restart() {
    let world = World::new();
    world.shell("mkdir -p work/out private").exits(0);
    let script = "cannot 'touch ../private/file'; can 'rmdir out && ln -s ../private out'";
    confined(&world, "--writable out", script);
    ends_as_expected(&world);
    let said = world.stepin("restart a").exits(1).stderr;
    assert!(said.contains("has become a link"), "{said}");
}

fn without_landlock_nothing_starts() {
    let world = World::new();
    WITHOUT_LANDLOCK.install(&world);
    let run =
        "mkdir work; cd work; ../without-landlock stepin run --json --detach --confine -- true";
    assert!(world.shell(run).refused(125, "program-not-started").stdout.contains("Landlock"));
    assert_eq!(world.json("ls").len(), 0);
}
