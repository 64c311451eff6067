//! A worker's life: its start, its end, and what outlasts the daemon.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{World, is_alive, signal, until};

#[test]
fn twenty_agents_work_on_through_a_crash_of_the_daemon() {
    let world = World::new();
    let script = "echo before; until [ -e crashed ]; do sleep 0.1; done
        seq 20000; echo during; echo ok > $STEPIN_WORKER.done
        [ $STEPIN_WORKER = w0 ] && exit 9; read line; echo after $line; cat";
    let names: Vec<_> = (0..20).map(|nth| format!("w{nth}")).collect();
    let started: Vec<_> = names.iter().map(|name| world.start(name, script)).collect();
    world.crash_daemon();
    std::fs::write(world.path("crashed"), "").unwrap();
    names.iter().for_each(|name| drop(world.file_shows(&format!("{name}.done"), "ok")));
    until("w0 ends", || !is_alive(started[0]["pid"].as_u64().unwrap() as u32));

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
    for pid in [world.daemon_pid()].into_iter().chain(world.processes()) {
        signal(pid, Signal::SIGKILL);
    }
    until("all have ended", || world.processes().is_empty());
    assert_eq!(world.worker("rebooted")["state"], "lost");
    for name in ["killed", "rebooted"] {
        let waited = world.stepin(&format!("wait {name} --json")).exits(124).object();
        assert_eq!(waited, json!({ "name": name, "state": "lost", "status": null }));
        assert_eq!(world.json(&format!("restart {name}"))[0]["generation"], 2);
    }
}
