//! Commands that are interrupted, or whose output cannot be written.

use std::fs;

use nix::sys::signal::Signal;

use crate::support::{Inside, Job, Launch, World, kill, signal, state, until};

/// Runs `stepin` with nobody to read its output, and gives its status.
fn unread(world: &World, words: &str) -> i32 {
    let (_, closed) = std::io::pipe().unwrap();
    world.command(words).stdout(closed).output().unwrap().status.code().unwrap()
}

fn left_in_out(world: &World) -> String {
    world.shell("find out -mindepth 1").stdout
}

/// An export into `out/bundle` that has copied the journal, and cannot read its one payload.
fn stuck_export(world: &World) -> Job {
    world.start("w", "cat");
    world.shell("mkdir out; cd home/payloads; p=$(ls); rm $p; mkfifo $p").exits(0);
    let export = world.command("--json export out/bundle").start();
    until("it has begun", || left_in_out(world).contains(".jsonl"));
    export
}

#[test]
fn an_export_whose_daemon_dies_is_unknown_and_leaves_nothing() {
    let world = World::new();
    let export = stuck_export(&world);
    world.crash_daemon();
    assert_eq!(export.finish().exits(3).object()["refusal"]["happened"], "unknown");
    assert_eq!(left_in_out(&world), "");
}

#[test]
fn an_interrupted_export_ends_and_leaves_nothing() {
    let world = World::new();
    let export = stuck_export(&world);
    // Tests that run as a shell's background job inherit an ignored SIGINT.
    signal(export.child.id(), Signal::SIGTERM);
    export.finish().exits(143);
    until("nothing is left", || left_in_out(&world).is_empty());
}

#[test]
fn the_next_daemon_clears_what_an_export_left_when_everything_died() {
    let world = World::new();
    let export = stuck_export(&world);
    let daemon = world.daemon_pid();
    signal(daemon, Signal::SIGSTOP);
    until("it stands still", || state(daemon) == Some('T'));
    kill(export.child.id());
    kill(daemon);
    export.finish();
    assert!(!world.path("out/bundle").exists() && !left_in_out(&world).is_empty());
    world.stepin("ls").exits(0);
    until("nothing is left", || left_in_out(&world).is_empty());
}

#[test]
fn a_commands_output_that_cannot_be_written_is_an_error() {
    let world = World::new();
    let agent = Inside::start(&world);
    let call = "stepin exec --id a -- echo hi >/dev/full";
    let json = "stepin --json exec --id a -- echo hi >/dev/full";
    for ran in [agent.allowed(call), agent.run(call), agent.run(json)] {
        let told = ran.exits(124).stderr;
        assert!(told.contains("could not be written: No space left"), "{told}");
    }
    assert_eq!(agent.run("stepin exec --id a -- echo hi").exits(0).stdout, "hi\n");
    agent.allowed("stepin exec --id b -- sh -c 'echo oh >&2' 2>/dev/full").exits(124);
}

#[test]
fn a_workers_output_that_cannot_be_written_is_an_error() {
    let told = World::new().shell("stepin run -- echo hi >/dev/full").exits(124).stderr;
    assert!(told.contains("could not be written: No space left"), "{told}");
}

#[test]
fn a_command_whose_reader_has_gone_ends() {
    let world = World::new();
    let agent = Inside::start(&world);
    let ran = agent.allowed("(stepin exec --id a -- yes; echo status $? >&2) | head -1").exits(0);
    assert!(ran.stdout == "y\n" && ran.stderr.ends_with("status 124\n"), "{ran:?}");
    // The command has ended too, as it would in a shell.
    assert!(ran.stderr.contains("signal 13"), "{ran:?}");
    agent
        .run("stepin --json exec --id a -- yes")
        .refused(124, "invocation-requires-reconciliation");

    let brief = "(stepin exec --id b -- sh -c 'seq 20000; exit 7'; echo status $? >&2) | head -1";
    assert!(agent.allowed(brief).stderr.ends_with("status 7\n"));
}

#[test]
fn help_that_cannot_be_written_is_an_error() {
    let world = World::new();
    for words in ["--help", "--version", "exec --help"] {
        world.shell(&format!("stepin {words} >/dev/full")).exits(3);
        assert_eq!(unread(&world, words), 0);
    }
}

#[test]
fn a_repair_whose_plan_nobody_reads_is_not_made_and_does_not_pass_for_made() {
    let world = World::new();
    world.shell("stepin ls && stepin daemon stop && rm home/root").exits(0);
    assert_eq!(unread(&world, "repair"), 1);
    assert_eq!(world.json("status")[0]["sealed"], true);
}

#[test]
fn a_command_that_fails_after_its_first_step_does_not_say_that_nothing_was_done() {
    let world = World::new();
    world.stepin("ls").exits(0);
    world.configure("root_assurance = \"protected\"");
    fs::create_dir_all(world.path("pages/stepin.1")).unwrap();
    for words in ["daemon restart", "man pages"] {
        let told = world.stepin(words).exits(3).stderr;
        assert!(told.contains(", but ") && !told.contains("Nothing was done"), "{told}");
    }
    // Now there is no first step to take.
    world.stepin("--json daemon restart").refused(1, "root-assurance-insufficient");
}

#[test]
fn a_file_that_cannot_be_written_leaves_nothing_behind() {
    let world = World::new();
    for words in ["keygen key", "hook install claude-code"] {
        let ran = world.shell(&format!("trap '' XFSZ; ulimit -f 0; stepin {words}")).exits(1);
        assert!(ran.stderr.contains("Nothing was done"), "{ran:?}");
        assert_eq!(world.shell("ls -A").stdout, "", "{words}");
    }
}
