//! A daemon that does not answer, and one that a service manager keeps.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use nix::fcntl::OFlag;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{
    Inside, Job, Launch, World, is_alive, kill, pid, signal, state, until, until_shown,
};

/// Stops a process, and waits until it stands still.
fn suspend(pid: u32) -> u32 {
    signal(pid, Signal::SIGSTOP);
    until("it stands still", || state(pid) == Some('T'));
    pid
}

/// Starts a command whose remarks can be read as they come, from the file `name`.
fn watched(world: &World, name: &str, words: &str) -> Job {
    world.sh(&format!("exec stepin {words} 2>{name}")).start()
}

fn in_foreground(world: &World) -> Job {
    let job = world.command("daemon run").start();
    until_shown("Serving", || job.stdout.so_far());
    job
}

#[test]
fn every_command_says_that_the_daemon_does_not_answer_and_goes_on_when_it_does() {
    let world = World::new();
    let agent = Inside::start(&world);
    world.start("w", "cat");
    fs::write(world.path("long"), "a line\n".repeat(100_000)).unwrap();
    world.start("sink", "stty -echo; cat >/dev/null");
    let daemon = suspend(world.daemon_pid());
    let commands = ["ls", "--json status", "freeze w", "send sink <long", "export bundle"];
    let jobs: Vec<_> = (0..)
        .zip(commands)
        .map(|(nth, words)| watched(&world, &format!("told{nth}"), words))
        .collect();
    let inbox = agent.begin("stepin inbox");

    let word = format!("the daemon, process {daemon}, is stopped");
    inbox.warns(&word);
    for nth in 0..commands.len() {
        world.file_shows(&format!("told{nth}"), &word);
    }
    world.file_shows("told2", "--unrecorded");
    signal(daemon, Signal::SIGCONT);
    inbox.finish().exits(0);
    jobs.into_iter().for_each(|job| drop(job.finish().exits(0)));
}

#[test]
fn a_person_and_no_worker_can_freeze_and_stop_without_the_daemon_and_then_end_it() {
    let world = World::new();
    let agent = Inside::start(&world);
    let [a, b] = ["a", "b"].map(|name| pid(&world.start(name, "exec cat")["pid"]));
    let daemon = suspend(world.daemon_pid());
    let tries = ["freeze --unrecorded", "stop a --unrecorded", "daemon stop"]
        .map(|words| agent.begin(&format!("unset STEPIN_WORKER; stepin --json {words}")));
    let unknown = world.command("--json stop c --unrecorded").start();
    for tried in tries {
        tried.finish().refused(1, "human-consent-required");
    }
    unknown.finish().refused(1, "worker-unknown");
    assert_eq!([a, b, daemon].map(state), [Some('S'), Some('S'), Some('T')]);

    let [stop, freeze] = ["stop a", "freeze b"]
        .map(|words| world.command(&format!("--json {words} --unrecorded")).start());
    for job in [stop, freeze] {
        let answer = job.finish().exits(3).object();
        assert_eq!((&answer["outcome"], &answer["recorded"]), (&json!("APPLIED"), &json!(false)));
    }
    assert!(!is_alive(a) && state(b) == Some('T'));

    world.stepin("daemon restart").exits(0);
    assert!(!is_alive(daemon));
    world.worker_has("a", json!({ "state": "exited" }));
    world.worker_has("b", json!({ "state": "frozen" }));
    world.stepin("thaw").exits(0);
    world.worker_has("b", json!({ "state": "running" }));
    world.stepin("verify").exits(0);
}

#[test]
fn freeze_and_stop_name_a_host_that_is_stopped_and_a_wait_that_was_asked_for_says_nothing() {
    let world = World::new();
    let host = suspend(pid(&world.start("w", "cat")["host_pid"]));
    let waiting = world.command("wait w").start();
    let jobs = ["freeze", "stop w"].map(|words| watched(&world, &words[..4], words));
    for name in ["free", "stop"] {
        world.file_shows(name, &format!("the host of w, process {host}, is stopped"));
    }
    signal(host, Signal::SIGCONT);
    drop(jobs.map(Job::finish));
    assert_eq!(waiting.finish().stderr, "");
}

#[test]
fn a_daemon_that_holds_the_home_with_no_socket_is_found_and_stopped() {
    let world = World::new();
    let daemon = suspend(world.daemon_pid());
    fs::remove_file(world.home().join("daemon.sock")).unwrap();
    assert_eq!(world.json("daemon stop"), [json!({ "stopped": true })]);
    assert!(!is_alive(daemon));
}

#[test]
fn a_home_that_another_program_holds_is_not_called_free() {
    let world = World::new();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let embedded =
        runtime.block_on(stepin::World::builder(world.home()).confine(false).start()).unwrap();
    world.stepin("--json daemon stop").refused(1, "home-locked");
    runtime.block_on(embedded.shutdown());
    assert_eq!(world.json("daemon stop"), [json!({ "stopped": false })]);
}

#[test]
fn a_command_says_that_it_waits_for_a_daemon_to_start() {
    let world = World::new();
    world.configure("");
    world.shell("rm home/config.toml; mkfifo home/config.toml").exits(0);
    let jobs = ["first", "second"].map(|name| watched(&world, name, "ls"));
    for name in ["first", "second"] {
        world.file_shows(name, "waiting for the daemon to start");
    }
    drop(File::create(world.home().join("config.toml")).unwrap());
    drop(jobs.map(|job| job.finish().exits(0)));
}

#[test]
fn a_service_that_is_started_again_gets_its_home_back() {
    let world = World::new();
    let first = in_foreground(&world);
    world.start("w", "echo ready; cat");
    let terminal = world.attach("w");
    kill(first.child.id());
    first.finish();
    // The manager is slow, so the attached client has a daemon stand in.
    terminal.press("before\r");
    world.shows("w", "before");
    let stand_in = world.daemon_pid();

    let second = in_foreground(&world);
    terminal.press("after\r");
    world.shows("w", "after");
    assert!(!is_alive(stand_in));
    assert_eq!(world.daemon_pid(), second.child.id());
}

#[test]
fn only_a_service_takes_the_home_from_a_daemon_that_a_command_started() {
    let world = World::new();
    let started = world.daemon_pid();
    world.stepin("--json daemon run").refused(1, "home-locked");
    let unit = world.sh("SYSTEMD_EXEC_PID=$$ exec stepin daemon run").start();
    until_shown("Serving", || unit.stdout.so_far());
    assert!(!is_alive(started));
}

#[test]
fn a_log_that_takes_nothing_holds_nothing_up() {
    let world = World::new();
    world.configure("");
    world.shell("mkfifo home/daemon.log").exits(0);
    let mut options = File::options();
    options.read(true).write(true).custom_flags(OFlag::O_NONBLOCK.bits());
    let mut full = options.open(world.home().join("daemon.log")).unwrap();
    while full.write(&[0; 4096]).is_ok() {}
    world.start("w", "cat");
    world.stepin("freeze").exits(0);
    world.stepin("daemon stop").exits(0);
}

#[test]
fn the_log_follows_a_home_that_is_renamed() {
    let world = World::new();
    world.configure("");
    // Its first line fills it, so its second begins a new file.
    fs::write(world.home().join("daemon.log"), "x".repeat((1 << 20) - 1) + "\n").unwrap();
    let daemon = world.daemon_pid();
    world.file_shows("home/daemon.log", "serving");
    fs::rename(world.home(), world.path("moved")).unwrap();
    signal(daemon, Signal::SIGTERM);
    until("it has ended", || !is_alive(daemon));
    assert!(!world.home().join("daemon.log").exists());
    assert!(world.read("moved/daemon.log").contains("stopped"));
}

#[test]
fn a_daemon_whose_home_is_deleted_ends() {
    let world = World::new();
    let daemon = world.daemon_pid();
    world.shell("rm -r home").exits(0);
    until("it has ended", || !is_alive(daemon));
    assert!(!world.home().exists());
}

/// Makes it seem to one program that the machine has slept for an hour, once `slept` exists.
const SLEEPER: &str = r#"
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *now) {
    int failed = syscall(SYS_clock_gettime, clock, now);
    if ((clock == CLOCK_BOOTTIME || clock == CLOCK_REALTIME) && !access("slept", F_OK))
        now->tv_sec += 3600;
    return failed;
}"#;

#[test]
fn a_hooks_deadline_counts_the_time_that_the_machine_slept() {
    let world = World::new();
    fs::write(world.path("sleeper.c"), SLEEPER).unwrap();
    world.shell("cc -shared -fPIC -o sleeper.so sleeper.c").exits(0);
    let event = json!({
        "hook_event_name": "PreToolUse", "tool_use_id": "a",
        "tool_name": "Bash", "tool_input": { "command": "make deploy" },
    });
    let hook = format!("echo '{event}' | LD_PRELOAD=./sleeper.so stepin hook claude-code --gate");
    let (task, request) = Inside::start(&world).ask(&hook);
    fs::write(world.path("slept"), "").unwrap();
    world.approve(&request);
    let reply = task.finish().exits(0).stdout;
    assert!(reply.contains("\"deny\"") && reply.contains("stepin: expired"), "{reply}");
}
