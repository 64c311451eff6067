//! Freezing whole process trees, as they and their people see it.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Launch, Window, World, applies, keeps_its_jobs, pid, signal, states, until};

#[test]
fn a_shell_keeps_its_jobs_as_they_were() {
    keeps_its_jobs("sh -i");
}

#[test]
fn a_lost_worker_is_never_said_to_be_stopped() {
    let world = World::new();
    for (name, script) in [("ended", "true"), ("live", "cat"), ("lost", "cat")] {
        world.start(name, script);
    }
    world.stepin("wait ended").exits(0);
    world.crash_host("lost");
    world.worker_has("lost", json!({ "state": "lost" }));
    let said = world.stepin("freeze").exits(1).stderr;
    assert!(said.contains("may still be running: lost."), "{said}");
    let outcomes = world.interventions("FREEZE");
    let applied = outcomes.iter().filter(|(_, outcome)| outcome["outcome"] == "APPLIED");
    assert_eq!(applied.map(|(it, _)| &it["target_actor"]).collect::<Vec<_>>(), ["live"]);
    assert_eq!(outcomes.len(), 3);

    world.stepin("restart lost --json").refused(1, "worker-frozen");
    applies(&world, "thaw");
    world.stepin("restart lost").exits(0);
    world.stepin("verify").exits(0);
}

#[test]
fn an_attached_person_sees_the_freeze_and_their_keys_wait() {
    let world = World::new();
    world.start("a", "echo ready; sed s/ping/pong/");
    let early = Window::open(&world, 24, 100, "stepin attach a");
    early.shows("ready");
    applies(&world, "freeze");
    early.shows("is frozen");
    let late = Window::open(&world, 24, 100, "stepin attach a --read-only");
    late.shows("is frozen");
    early.press("ping\r");
    world.stepin("send a text --json").exits(1);

    applies(&world, "thaw");
    for window in [early, late] {
        window.shows("pong");
        until("the notice goes", || !window.text().contains("frozen"));
    }
}

#[test]
fn a_sealed_world_is_frozen_unrecorded_and_stays_so_through_its_repair() {
    let world = World::new();
    world.start("a", "exec cat");
    world.stepin("freeze --unrecorded --json").refused(1, "ledger-writable");
    world.stepin("daemon stop").exits(0);
    fs::remove_file(world.home().join("root")).unwrap();
    world.shows("a", "");
    world.stepin("freeze --json").refused(1, "world-sealed");
    world.stepin("freeze --unrecorded").exits(3);
    world.stepin("thaw --json").refused(1, "world-sealed");
    assert_eq!(states(&world, "a"), "T");

    world.stepin("repair --yes").exits(0);
    assert_eq!(world.json("status")[0]["frozen"], true);
    assert_eq!(states(&world, "a"), "T");
    applies(&world, "thaw");
    until("it reads again", || states(&world, "a") == "S");
    world.stepin("verify").exits(0);
}

#[test]
fn a_thaw_finds_what_was_frozen_behind_the_daemons_back() {
    let world = World::new();
    world.start("a", "exec cat");
    world.stepin("grant a --class command --scope echo").exits(0);
    let daemon = world.daemon_pid();
    signal(daemon, Signal::SIGSTOP);
    world.stepin("freeze --unrecorded").exits(3);
    // It is waiting by the time that the daemon wakes.
    let thaw = world.command("thaw").start();
    signal(daemon, Signal::SIGCONT);
    assert!(thaw.finish().exits(0).stdout.contains("APPLIED"));
    until("it reads again", || states(&world, "a") == "S");
    assert!(world.json("grants").is_empty());
}

#[test]
fn status_names_a_worker_that_is_held_under_no_latch() {
    let world = World::new();
    world.start("a", "exec cat");
    let daemon = world.daemon_pid();
    signal(daemon, Signal::SIGSTOP);
    world.stepin("freeze --unrecorded").exits(3);
    signal(daemon, Signal::SIGCONT);
    until("it is named", || world.json("status")[0]["held_workers"][0] == "a");
}

#[test]
fn a_thaw_claims_nothing_of_a_host_that_does_not_answer() {
    let world = World::new();
    let host = pid(&world.start("a", "exec cat")["host_pid"]);
    signal(host, Signal::SIGSTOP);
    let thaw = world.stepin("thaw");
    signal(host, Signal::SIGCONT);
    let told = thaw.exits(1).stderr;
    assert!(told.contains("another thaw: a") && !told.contains("Nothing is frozen"), "{told}");
}
