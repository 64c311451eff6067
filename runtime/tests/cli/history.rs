//! Reading the record: `log` for a person, and `inbox` for an agent.

use std::fs;

use serde_json::Value;
use stepin::requests::Resize;
use stepin::rpc::BlockingClient;
use stepin::{Aim, Home, Outcome, Size};

use crate::support::{Launch, World, until_shown};

/// Resizes `worker` to each of these widths, faster than a command for each would.
fn resize(world: &World, worker: &str, widths: std::ops::Range<u32>) {
    let mut client = BlockingClient::connect(&Home::new(world.home())).unwrap();
    for cols in widths {
        let aim = Aim::current(worker).with_id(format!("by-person-{cols}"));
        assert_eq!(
            client.call(&Resize { aim, size: Size::new(24, cols) }).unwrap().outcome(),
            Outcome::Applied
        );
    }
}

#[test]
fn log_gives_the_stored_lines_that_its_options_pick() {
    let world = World::new();
    world.start("a", "cat");
    world.start("b", "cat");
    resize(&world, "a", 1..221);
    resize(&world, "b", 1..3);
    let all = world.json("log --all");
    let stored = fs::read_to_string(world.home().join("ledger/000000000001.jsonl")).unwrap();
    assert!(world.stepin("log --all --json").stdout.trim_end() == stored.trim_end());
    assert_eq!(all.len(), 5 + 2 * 222);
    assert_eq!(world.json("log"), all[all.len() - 50..]);
    assert_eq!(world.json("log --limit 333"), all[all.len() - 333..]);
    let before = all[300]["id"].as_str().unwrap();
    assert_eq!(world.json(&format!("log --before {before} --limit 7")), all[293..300]);
    assert_eq!(world.json(&format!("log --before {before} --all")), all[..300]);
    assert_eq!(world.json("log --worker b"), [&all[3..5], &all[445..]].concat());
    let outcomes = world.json("log --worker b --kind terminal-intervention-outcome@1");
    assert_eq!(outcomes, [all[446].clone(), all[448].clone()]);

    let timeline = world.stepin("log --all").stdout;
    assert_eq!(timeline.matches("APPLIED").count(), 222);
    let last: Vec<_> = timeline.lines().last().unwrap().split_whitespace().skip(1).collect();
    assert_eq!(last, ["b", "SHAPE", "24x2", "APPLIED", "id", "by-person-2"]);
    assert!(world.stepin("log").stderr.contains("--all"));

    let cut = world.shell("(stepin log --all --json; echo $? >&2) | head -n 1");
    assert_eq!((cut.objects(), cut.stderr.as_str()), (all[..1].to_vec(), "0\n"));
}

#[test]
fn log_follows_through_a_crash_without_a_gap_or_a_repeat() {
    let world = World::new();
    world.start("w", "cat");
    let lines = world.command("log -f --json").start();
    let timeline = world.command("log -f").start();
    until_shown("worker-started", || lines.stdout.so_far());
    until_shown("started", || timeline.stdout.so_far());
    resize(&world, "w", 1..4);
    world.crash_daemon();
    world.stepin("resize w 77 77").exits(0);
    let stored = world.stepin("log --json").stdout;
    assert_eq!(
        until_shown(stored.lines().last().unwrap(), || lines.stdout.so_far()).trim(),
        stored.trim()
    );
    let squeezed = || timeline.stdout.so_far().replace(' ', "");
    assert_eq!(until_shown("77x77APPLIED", squeezed).matches("APPLIED").count(), 4);
}

#[test]
fn following_ends_when_its_reader_does() {
    let world = World::new();
    let cut = world.shell("(stepin log --follow --json; echo $? >&2) | head -n 1");
    assert_eq!((cut.objects().len(), cut.stderr.as_str()), (1, "0\n"));
}

#[test]
fn an_agent_that_follows_sees_what_one_that_pages_does() {
    let world = World::new();
    let script = "stepin inbox --json --all --follow >followed & read id
        stepin inbox --json --all >all; stepin inbox --json >newest
        stepin inbox --json --after $id >after; stepin inbox >words; echo read; cat";
    world.start("w", script);
    world.start("other", "cat");
    resize(&world, "w", 1..60);
    resize(&world, "other", 1..3);
    world.stepin("daemon restart").exits(0);
    resize(&world, "w", 60..111);
    let first = &world.interventions("SHAPE")[0].0["id"];
    world.stepin(&format!("send w {} --enter", first.as_str().unwrap())).exits(0);
    world.shows("w", "read");

    // The outcome of the last `send` may be recorded between one reading and the next.
    let followed = world.file_shows("followed", "bytes_at_most");
    let [all, newest, after] = ["all", "newest", "after"].map(|file| world.read(file));
    assert!(all.lines().count() > 220 && followed.starts_with(&all));
    assert!(newest.lines().count() == 50 && followed.contains(&newest));
    assert!(
        after.lines().count() >= 220 && followed.split_once('\n').unwrap().1.starts_with(&after)
    );
    assert!(world.read("words").contains("SHAPE  24x110"));
    for line in followed.lines() {
        assert_eq!(serde_json::from_str::<Value>(line).unwrap()["target_actor"], "w");
        for hidden in ["pc-", "wk_", "by-person", "_epoch", "\"hash\"", "\"prev\""] {
            assert!(!line.contains(hidden), "{hidden} in {line}");
        }
    }
}
