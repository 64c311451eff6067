//! `run --confine`: what a worker can no longer do, and what it still can.

use std::fs;
use std::path::Path;

use serde_json::json;
use stepin::Protections;

use crate::support::{Launch, World, is_alive, pid};

/// Defines `can` and `cannot`, which note each command that does otherwise.
const PRELUDE: &str = r#"
    can() { sh -c "$1" >> log 2>&1 || echo "could not: $1" >> surprises; }
    cannot() { sh -c "$1" >> log 2>&1 && echo "could: $1" >> surprises; }
    : > surprises
"#;

/// Runs `script` confined to `work`, as the worker `a`. Without Landlock that must be refused.
fn confined(world: &World, options: &str, script: &str) -> Option<()> {
    fs::create_dir_all(world.path("work")).unwrap();
    let options = format!("--json --detach --name a --confine {options}");
    let mut run = world.script(&options, &format!("{PRELUDE}\n{script}\ntrue"));
    let ran = run.current_dir(world.path("work")).finish();
    let kernel = Protections::of_this_kernel();
    if !kernel.files {
        assert!(ran.refused(125, "program-not-started").stdout.contains("Landlock"));
        return None;
    }
    assert_eq!(ran.exits(0).object()["protections"], json!(kernel));
    Some(())
}

/// Waits for the worker to end, and checks that nothing surprised it.
#[track_caller]
fn ends_as_expected(world: &World) {
    world.stepin("wait a").exits(0);
    assert_eq!(world.read("work/surprises"), "", "{}", world.read("work/log"));
}

/// Runs `test`, and then removes the worker, whose temporary directory is outside the world's.
fn in_world(test: impl FnOnce(&World) -> Option<()>) {
    let world = World::new();
    if test(&world).is_some() {
        world.stepin("rm a").exits(0);
        world.stepin("verify").exits(0);
    }
}

#[test]
fn the_homes_files_are_out_of_reach_also_by_exec_links_and_renames() {
    in_world(|world| {
        world.shell("stepin mode policy; stepin grant a --class command --scope sh").exits(0);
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
        confined(world, "", script)?;
        ends_as_expected(world);
        Some(())
    });
}

#[test]
fn the_daemon_and_hosts_cannot_be_signalled_traced_or_limited() {
    in_world(|world| {
        world.shell("stepin mode policy; stepin grant a --class command --scope sh").exits(0);
        let others = [world.daemon_pid(), pid(&world.start("other", "cat")["host_pid"])];
        // Where the kernel cannot keep signals in, `run` has said so, and a null one is sent.
        let signal = if Protections::of_this_kernel().signals {
            r#"cannot "kill -KILL $pid"; can "stepin exec --id $pid -- sh -c '! kill $pid'""#
        } else {
            r#"can "kill -0 $pid""#
        };
        let script = format!(
            r#"for pid in {} {} $PPID; do
                {signal}
                can "test -d /proc/$pid && prlimit --pid $pid"
                cannot "prlimit --pid $pid --nofile=64:"
                cannot ": < /proc/$pid/mem"
                cannot "readlink /proc/$pid/fd/0"
            done
            can 'ulimit -n 64; sleep 600 & kill $!'"#,
            others[0], others[1]
        );
        confined(world, "", &script)?;
        ends_as_expected(world);
        assert!(others.into_iter().all(is_alive));
        Some(())
    });
}

#[test]
fn ordinary_tools_the_inbox_and_effects_work() {
    in_world(|world| {
        world.configure("# The worker cannot read this, and must not need to.");
        world
            .shell("mkdir extra; stepin mode policy; stepin grant a --class command --scope touch")
            .exits(0);
        let script = r#"
            can 'git init -q . && echo 1 > one && git add one'
            can 'git -c user.name=a -c user.email=a@test commit -qm one && git status'
            can 'python3 -c "import tempfile; tempfile.TemporaryFile().write(bytes(1))"'
            can 'mkdir -p a/b && mv one a/b && mv a $TMPDIR && echo > /dev/tty > /dev/null'
            can 'bash -c "cat <(echo) <<< text" && touch ../extra/file'
            read line
            can 'stepin inbox --json | grep DRIVE'
            can 'stepin exec --id 1 -- touch made && test -e made'
            can 'stepin receipts --json | grep APPLIED'"#;
        confined(world, "--writable ../extra", script)?;
        world.stepin("send a --enter go").exits(0);
        ends_as_expected(world);
        Some(())
    });
}

#[test]
fn a_directory_that_holds_the_home_or_lies_in_it_is_refused() {
    let world = World::new();
    world.shell("mkdir work; ln -s .. work/up; stepin status").exits(0);
    let why = if Protections::of_this_kernel().files { "stepin's own files" } else { "Landlock" };
    for (directory, options) in [("", ""), ("home/ledger", ""), ("work", "--writable up")] {
        let mut run = world.script(&format!("--detach --confine {options}"), "true");
        let said = run.current_dir(world.path(directory)).finish().exits(125).stderr;
        assert!(said.contains(why), "{said}");
    }
    assert_eq!(world.json("ls").len(), 0);
}

#[test]
fn a_restart_is_confined_as_before_and_rm_deletes_the_temporary_directory() {
    let world = World::new();
    let script = r#"cannot 'cat $STEPIN_HOME/key'; cannot 'touch ../beside'
        echo $TMPDIR >> temporary
        can 'mkdir -p $TMPDIR/a/b && touch $TMPDIR/a/b/c && chmod 0 $TMPDIR/a/b $TMPDIR/a'"#;
    let Some(()) = confined(&world, "", script) else { return };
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

#[test]
fn a_link_left_in_a_writable_paths_place_does_not_widen_a_restart() {
    let world = World::new();
    world.shell("mkdir -p work/out private").exits(0);
    let script = "cannot 'touch ../private/file'; can 'rmdir out && ln -s ../private out'";
    let Some(()) = confined(&world, "--writable out", script) else { return };
    ends_as_expected(&world);
    let said = world.stepin("restart a").exits(1).stderr;
    assert!(said.contains("has become a link"), "{said}");
}
