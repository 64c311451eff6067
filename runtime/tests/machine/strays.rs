//! Processes that leave their worker's session, and are frozen and stopped with it all the same.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::json;

use crate::harness::{Program, Test, tests};
use crate::support::{World, applies, is_alive, states, until};

pub const TESTS: &[Test] = tests![
    a_setsid_grandchild_stays_stopped_across_restarts_of_the_daemon: [],
    a_tree_that_keeps_forking_is_held: [],
    stop_ends_a_tree_that_ignores_term_and_has_left_its_session: [],
];

pub const PROGRAMS: &[Program] = &[SETSID];

/// Runs a command in a new session.
pub const SETSID: Program = Program {
    name: "setsid",
    main: |command| {
        nix::unistd::setsid().unwrap();
        panic!("{}", Command::new(&command[0]).args(&command[1..]).exec());
    },
};

fn a_setsid_grandchild_stays_stopped_across_restarts_of_the_daemon() {
    let world = World::new();
    SETSID.install(&world);
    world.start("a", "(./setsid sh -c 'echo ready; exec sleep 600' &); exec cat");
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

fn a_tree_that_keeps_forking_is_held() {
    let world = World::new();
    SETSID.install(&world);
    // Each hop starts one successor in a new session and ends, so a chain never grows.
    let hop = "echo >> beats; if [ $1 -gt 0 ]; then ./setsid sh hop $(($1 - 1)) & fi";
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

fn stop_ends_a_tree_that_ignores_term_and_has_left_its_session() {
    let world = World::new();
    SETSID.install(&world);
    world.start("w", "trap '' TERM HUP; (./setsid sh -c 'echo $$ strayed; exec sleep 600' &); cat");
    let stray = world.shows("w", "strayed").split(' ').next().unwrap().parse().unwrap();
    assert!(is_alive(stray));
    let stopped = &world.json("stop w")[0];
    assert_eq!((&stopped["outcome"], &stopped["reach"]), (&json!("APPLIED"), &json!("tree")));
    assert!(!is_alive(stray));
    world.stepin("wait w").exits(137);
}
