//! A worker's life: its start, its end, and what outlasts the daemon.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Launch, Terminal, World, block, is_alive, kill, pid, until};

#[test]
fn twenty_agents_work_on_through_a_crash_of_the_daemon() {
    let world = World::new();
    let script = "echo before; until [ -e crashed ]; do sleep 0.1; done
        seq 20000; echo during; echo ok > $STEPIN_WORKER.done
        [ $STEPIN_WORKER = w0 ] && exit 9; read line; echo after $line; cat";
    let names: Vec<_> = (0..20).map(|nth| format!("w{nth}")).collect();
    let started: Vec<_> = names.iter().map(|name| world.start(name, script)).collect();
    world.crash_daemon();
    fs::write(world.path("crashed"), "").unwrap();
    names.iter().for_each(|name| drop(world.file_shows(&format!("{name}.done"), "ok")));
    until("w0 ends", || !is_alive(pid(&started[0]["pid"])));

    world.stepin("wait w0").exits(9);
    let ended = world.json("log --kind worker-ended@1");
    assert_eq!((ended.len(), &ended[0]["end"]), (1, &json!({ "exited": { "code": 9 } })));
    for (name, before) in names.iter().zip(&started).skip(1) {
        let now = world.worker(name);
        assert_eq!((&now["state"], &now["pid"]), (&json!("running"), &before["pid"]));
        world.stepin(&format!("send {name} it --enter")).exits(0);
        assert!(world.shows(name, "after it").contains("19999\n20000\nduring\n"));
    }
}

#[test]
fn a_worker_whose_host_is_gone_is_lost() {
    let world = World::new();
    world.start("killed", "cat");
    world.start("rebooted", "cat");
    world.crash_host("killed");
    world.worker_has("killed", json!({ "state": "lost" }));
    // A reboot leaves the files and no process.
    world.crash_daemon();
    world.processes().into_iter().for_each(kill);
    assert_eq!(world.worker("rebooted")["state"], "lost");
    for name in ["killed", "rebooted"] {
        let waited = world.stepin(&format!("wait {name} --json")).exits(124).object();
        assert_eq!(waited, json!({ "name": name, "state": "lost", "status": null }));
        assert_eq!(world.json(&format!("restart {name}"))[0]["generation"], 2);
    }
}

#[test]
fn the_last_output_and_the_status_always_arrive() {
    let world = World::new();
    let holder = "trap '' HUP; sleep 600 & printf END; exit 7";
    for script in ["printf END; exit 7", holder].repeat(5) {
        let run = || world.script("--name w", script);
        assert!(Terminal::run(run(), 24, 80).exits(7).contains("END"));
        assert_eq!(run().finish().exits(7).stdout, "END");
        world.start("w", script);
        world.stepin("wait w").exits(7);
        assert_eq!(world.stepin("screen w").stdout, "END\n");
        assert!(world.terminal("attach w", 24, 80).exits(7).contains("END"));
    }
}

#[test]
fn a_worker_gets_its_callers_directory_and_environment_and_nothing_of_the_daemons() {
    let world = World::new();
    world.shell("mkdir gone there; cd gone; STALE=1 stepin ls; rmdir ../gone").exits(0);
    let script = "cd there; umask 027; stepin run -- sh -c 'pwd; umask; ls -1 /proc/$$/fd; :'";
    let there = world.path("there").canonicalize().unwrap();
    let expected = format!("{}\r\n0027\r\n0\r\n1\r\n2\r\n", there.display());
    assert_eq!(world.shell(script).exits(0).stdout, expected);

    let lines = |text: String| text.lines().map(String::from).collect::<BTreeSet<_>>();
    let mut expected = lines(world.program("env").env("FRESH", "a b").finish().stdout);
    expected.insert("STEPIN_WORKER=env".into());
    assert_eq!(lines(world.command("run -- env").env("FRESH", "a b").finish().stdout), expected);
}

#[test]
fn arguments_directories_and_environments_need_not_be_utf8() {
    let world = World::new();
    let odd = OsStr::from_bytes(b"caf\xe9\xff");
    fs::create_dir(world.path(odd)).unwrap();
    let in_odd_home = |words| {
        let mut command = world.command(words);
        command.env("STEPIN_HOME", world.path(odd).join("home")).env("ODD", odd).env(odd, "name");
        command
    };
    let script = r#"read -r typed; printf '%s|' "$0" "$ODD" "${PWD##*/}" "$typed" >seen"#;
    let mut run = in_odd_home("run --detach --name w -- sh -c");
    run.arg(script).arg(odd).current_dir(world.path(odd)).finish().exits(0);
    for again in [true, false] {
        in_odd_home("send --enter w").arg(odd).finish().exits(0);
        in_odd_home("wait w").finish().exits(0);
        let seen = world.path(odd).join("seen");
        assert_eq!(fs::read(&seen).unwrap(), b"caf\xe9\xff|".repeat(4));
        fs::remove_file(seen).unwrap();
        if again {
            in_odd_home("restart w").finish().exits(0);
        }
    }
    in_odd_home("status").finish().exits(0);
    in_odd_home("run --json --").arg(odd).finish().refused(125, "program-not-started");
}

#[test]
fn a_restart_whose_program_does_not_start_leaves_the_worker_listed() {
    let world = World::new();
    world
        .shell("cp /bin/sh shell; stepin run --detach --name w -- ./shell -c 'echo last; exit 4'")
        .exits(0);
    world.stepin("wait w").exits(4);
    fs::rename(world.path("shell"), world.path("aside")).unwrap();
    for _ in 0..2 {
        world.stepin("restart w --json").refused(1, "program-not-started");
        world.worker_has("w", json!({ "state": "exited", "status": 4, "generation": 1 }));
        assert_eq!(world.stepin("screen w").stdout, "last\n");
        world.crash_daemon();
    }
    fs::rename(world.path("aside"), world.path("shell")).unwrap();
    assert_eq!(world.json("restart w")[0]["generation"], 4);
    world.stepin("wait w").exits(4);
}

#[test]
fn a_worker_inherits_no_blocked_signal_from_whoever_started_the_daemon() {
    let world = World::new();
    let blocked = |program| block(program, Signal::SIGWINCH).finish().exits(0).stdout;
    let mut status = world.program("cat");
    status.arg("/proc/self/status");
    assert!(blocked(status).contains("SigBlk:\t0000000008000000"));
    blocked(world.command("ls"));
    let mask = world.stepin("run -- grep SigBlk /proc/self/status").exits(0).stdout;
    assert_eq!(mask, "SigBlk:\t0000000000000000\r\n");
}
