//! Freezing whole process trees, as they and their people see it.

use std::fs;

use serde_json::json;

use crate::support::{Tmux, World, pid, state, until};

/// The state of each of the world's processes, but for the daemon and this worker's host.
fn states(world: &World, worker: &str) -> String {
    let ours = [world.daemon_pid(), pid(&world.worker(worker)["host_pid"])];
    world.processes().into_iter().filter(|pid| !ours.contains(pid)).filter_map(state).collect()
}

#[track_caller]
fn applies(world: &World, words: &str) {
    let [answer] = &world.json(words)[..] else { panic!("{words} did not sweep one worker") };
    assert_eq!(answer["outcome"], "APPLIED", "{answer}");
}

#[test]
fn a_setsid_grandchild_stays_stopped_across_restarts_of_the_daemon() {
    let world = World::new();
    world.start("a", "(setsid sh -c 'echo ready; exec sleep 600' &); exec cat");
    world.shows("a", "ready");
    until("the subshell has ended", || states(&world, "a").len() == 2);
    applies(&world, "freeze");
    assert_eq!(states(&world, "a"), "TT");
    world.stepin("daemon restart").exits(0);
    assert_eq!(states(&world, "a"), "TT");
    world.crash_daemon();
    world.worker_has("a", json!({ "state": "frozen" }));
    assert_eq!(world.json("status")[0]["frozen"], true);
    assert_eq!(states(&world, "a"), "TT");

    world.shows("a", "ready");
    applies(&world, "thaw");
    until("both wait again", || states(&world, "a") == "SS");
    world.stepin("verify").exits(0);
}

#[test]
fn a_tree_that_keeps_forking_is_held() {
    let world = World::new();
    // Each hop starts one successor in a new session and ends, so a chain never grows.
    let hop = "echo >> beats; if [ $1 -gt 0 ]; then setsid sh hop $(($1 - 1)) & fi";
    fs::write(world.path("hop"), hop).unwrap();
    world.start("a", "sh hop 9000; sh hop 9000; for n in $(seq 9000); do sh hop 0; done; cat");
    let beats = || fs::metadata(world.path("beats")).map_or(0, |file| file.len());
    for _ in 0..5 {
        let before = beats();
        until("it forks", || beats() > before + 10);
        applies(&world, "freeze a");
        let (held, states) = (beats(), states(&world, "a"));
        // A parent waits in the kernel for a child that was stopped before its exec.
        assert!(states.len() >= 3 && states.chars().all(|state| "TD".contains(state)), "{states}");
        assert_eq!(beats(), held);
        applies(&world, "thaw a");
    }
    applies(&world, "freeze a");
    applies(&world, "stop a");
    assert_eq!(states(&world, "a"), "");
}

#[test]
fn a_shell_keeps_its_jobs_as_they_were() {
    let world = World::new();
    world.stepin("run --detach --name a -- bash --norc -i").exits(0);
    let types = |line: &str| drop(world.shell(&format!("stepin send a --enter '{line}'")).exits(0));
    types("sleep 600 & kill -STOP $!; wait");
    types("sed s/ping/pong/");
    for round in 0..5 {
        types(&format!("ping{round}"));
        world.shows("a", &format!("pong{round}"));
        applies(&world, "freeze");
        applies(&world, "thaw");
    }
    types("ping.");
    let screen = world.shows("a", "pong.");
    assert!(
        !screen.lines().any(|line| line.contains("Stopped") && line.contains("sed")),
        "{screen}"
    );
    assert_eq!(states(&world, "a").matches('T').count(), 1, "only the job that was stopped is");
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
    let tmux = Tmux::new(&world);
    tmux.open("early", 24, 100, "stepin attach a");
    tmux.shows("early", "ready");
    applies(&world, "freeze");
    tmux.shows("early", "is frozen");
    tmux.open("late", 24, 100, "stepin attach a --read-only");
    tmux.shows("late", "is frozen");
    tmux.press("early", &["ping", "Enter"]);
    world.stepin("send a text --json").exits(1);

    applies(&world, "thaw");
    for pane in ["early", "late"] {
        tmux.shows(pane, "pong");
        until("the notice goes", || !tmux.look(pane).contains("frozen"));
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
