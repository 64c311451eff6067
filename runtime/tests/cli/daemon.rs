//! The daemon's own life: its start, its home, its stop and its log.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::time::Duration;

use nix::sys::signal::Signal;
use nix::unistd::{Pid, getsid};
use serde_json::json;

use crate::support::{
    Launch, Terminal, World, eventually, is_alive, pid, signal, status_figure, until_shown,
};

#[test]
fn commands_that_race_share_one_daemon() {
    let world = World::new();
    for _ in ["from nothing", "after a crash"] {
        let jobs: Vec<_> = (0..12).map(|_| world.command("status --json").start()).collect();
        let daemons: BTreeSet<_> =
            jobs.into_iter().map(|job| pid(&job.finish().exits(0).object()["pid"])).collect();
        assert_eq!(Vec::from_iter(daemons), world.processes());
        world.crash_daemon();
    }
    assert_eq!(world.json("log").len(), 1);
}

#[test]
fn it_holds_none_of_its_callers_directory_terminal_or_descriptors() {
    let world = World::new();
    let shell = world.sh("exec 7>extra; stepin run --detach --name w -- cat");
    // This waits until nobody holds the terminal.
    Terminal::run(shell, 24, 80).exits(0);
    let daemon = world.daemon_pid();
    let host = pid(&world.worker("w")["host_pid"]);
    for process in [daemon, host] {
        assert_eq!(fs::read_link(format!("/proc/{process}/cwd")).unwrap().as_os_str(), "/");
        let descriptors = fs::read_dir(format!("/proc/{process}/fd")).unwrap().flatten();
        let held: Vec<_> = descriptors.flat_map(|entry| fs::read_link(entry.path())).collect();
        assert!(!held.is_empty() && !held.iter().any(|path| path.ends_with("extra")), "{held:?}");
    }
    let daemon = Pid::from_raw(daemon as i32);
    assert_eq!(getsid(Some(daemon)), Ok(daemon));
}

#[test]
fn stop_and_restart_end_no_worker() {
    let world = World::new();
    assert_eq!(world.json("daemon stop"), [json!({ "stopped": false })]);
    let worker = world.start("w", "read line; exit 5");
    let waiting = world.command("wait w").start();
    let first = world.daemon_pid();
    let second = pid(&world.json("daemon restart")[0]["pid"]);
    assert!(!is_alive(first) && is_alive(second));
    assert_eq!(world.json("daemon stop"), [json!({ "stopped": true })]);
    assert!(!is_alive(second));
    assert_eq!(world.worker("w")["pid"], worker["pid"]);
    world.stepin("send w it --enter").exits(0);
    waiting.finish().exits(5);
}

#[test]
fn it_runs_in_the_foreground_and_only_once() {
    let world = World::new();
    let job = world.command("daemon run").start();
    until_shown("Serving", || job.stdout.so_far());
    world.stepin("daemon run --json").refused(1, "home-locked");
    assert_eq!(world.daemon_pid(), job.child.id());
    signal(job.child.id(), Signal::SIGINT);
    job.finish().exits(0);
    assert!(!world.home().join("daemon.sock").exists());
}

#[test]
fn a_stale_socket_or_a_file_in_its_place_is_replaced() {
    let world = World::new();
    let socket = world.home().join("daemon.sock");
    fs::create_dir(world.home()).unwrap();
    drop(UnixListener::bind(&socket).unwrap());
    world.stepin("ls").exits(0);
    world.stepin("daemon stop").exits(0);
    fs::write(&socket, "junk").unwrap();
    world.stepin("ls").exits(0);
    assert_eq!(fs::metadata(world.home()).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_home_may_be_too_deep_for_a_sockets_address() {
    let world = World::new();
    let home = world.path("deep".repeat(40)).join("home");
    assert_eq!(world.command("run -- echo hi").env("STEPIN_HOME", home).finish().stdout, "hi\r\n");
}

#[test]
fn a_home_that_cannot_be_written_is_refused() {
    let world = World::new();
    fs::write(world.home(), "a file").unwrap();
    world.stepin("ls --json").refused(1, "home-unusable");
    fs::remove_file(world.home()).unwrap();
    fs::create_dir(world.home()).unwrap();
    fs::set_permissions(world.home(), Permissions::from_mode(0o500)).unwrap();
    let told = world.stepin("run -- true").exits(125).stderr;
    assert!(told.contains("read-only") && told.contains(world.home().to_str().unwrap()), "{told}");
    assert!(world.processes().is_empty());
}

#[test]
fn its_log_is_bounded() {
    let world = World::new();
    world.configure("");
    let log = world.home().join("daemon.log");
    for _ in 0..4 {
        fs::write(&log, "x".repeat((1 << 20) - 1) + "\n").unwrap();
        world.stepin("ls").exits(0);
        world.stepin("daemon stop").exits(0);
    }
    let files = fs::read_dir(world.home()).unwrap().flatten();
    let logs = files.filter(|file| file.file_name().to_string_lossy().starts_with("daemon.log"));
    let bytes: u64 = logs.map(|file| file.metadata().unwrap().len()).sum();
    assert!(fs::read_to_string(log).unwrap().contains("stopped"));
    assert!(bytes < 2 << 20, "{bytes} bytes");
}

#[test]
fn an_idle_daemon_its_hosts_and_an_attached_client_never_wake() {
    let world = World::new();
    world.start("attached", "echo ready; cat");
    world.start("detached", "cat");
    world.start("ended", "true");
    let _terminal = world.attach("attached");
    world.stepin("send attached x").exits(0);
    world.worker_has("ended", json!({ "state": "exited" }));
    let processes = world.processes();
    assert!(processes.len() >= 7, "{processes:?}");
    let switches = || -> u64 {
        let threads = processes.iter().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/task")));
        let count = |thread: fs::DirEntry| {
            ["voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"]
                .map(|name| status_figure(thread.path(), name).unwrap_or(0))
        };
        threads.flatten().flatten().flat_map(count).sum()
    };
    eventually(|| {
        let before = switches();
        // This is the time over which it is measured.
        std::thread::sleep(Duration::from_millis(1500));
        (switches() == before).then_some(()).ok_or("something keeps waking".into())
    });
}
