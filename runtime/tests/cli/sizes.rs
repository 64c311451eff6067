//! Who decides a terminal's size, and what is recorded of it.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Terminal, World, block};

const TELLS_SIZE: &str = "echo ready; while read line; do echo $line $(stty size); done";

fn requested(world: &World) -> Vec<Value> {
    world.interventions("SHAPE").iter().map(|(attempt, _)| attempt["request"].clone()).collect()
}

fn size(rows: u32, cols: u32) -> Value {
    json!({ "rows": rows, "cols": cols })
}

#[test]
fn the_size_is_set_before_the_program_starts() {
    let world = World::new();
    for _ in 0..8 {
        assert_eq!(world.stepin("run --size 41x97 -- stty size").exits(0).stdout, "41 97\r\n");
        world.terminal("run -- stty size", 41, 97).shows("41 97\r\n");
    }
    assert_eq!(world.stepin("run -- stty size").exits(0).stdout, "24 80\r\n");
}

#[test]
fn an_unsized_client_leaves_the_size_alone() {
    let world = World::new();
    let run = world.script("--name w --size 41x97", TELLS_SIZE);
    let mut first = Terminal::run(run, 0, 0);
    first.shows("ready");
    first.detach();
    let mut second = world.terminal("attach w", 0, 0);
    second.shows("ready");
    second.press("now\r");
    second.shows("now 41 97");
    second.detach();
    assert_eq!(world.interventions("DRIVE").len(), 1);
    assert!(requested(&world).is_empty());
}

#[test]
fn a_storm_of_window_changes_is_merged_and_the_last_wins() {
    let world = World::new();
    world.start("w", "echo ready; cat");
    let terminal = world.attach("w");
    terminal.resize(30, 100);
    world.worker_has("w", size(30, 100));
    let began = std::time::Instant::now();
    for step in 1..=500 {
        terminal.resize(30, 100 + step);
        // This is the pace of a drag, not a wait.
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    world.worker_has("w", size(30, 600));
    let allowed = 12 + began.elapsed().as_millis() as usize / 50;
    let recorded = requested(&world);
    assert_eq!((recorded.first(), recorded.last()), (Some(&size(30, 100)), Some(&size(30, 600))));
    assert!(recorded.len() <= allowed, "{} resizes were recorded", recorded.len());
}

#[test]
fn the_writer_who_last_attached_or_typed_owns_the_size() {
    let world = World::new();
    world.start("w", "echo ready; cat");
    let mut first = world.terminal("attach w", 50, 200);
    first.shows("ready");
    let watcher = world.terminal("attach w --read-only", 10, 40);
    watcher.shows("ready");
    watcher.resize(11, 41);
    watcher.press("unheard\r");
    let second = world.terminal("attach w", 30, 90);
    second.shows("ready");
    world.worker_has("w", size(30, 90));
    first.press("heard\r");
    world.worker_has("w", size(50, 200));
    assert!(!watcher.shows("heard").contains("unheard"));
    first.detach();
    world.worker_has("w", size(30, 90));
    assert_eq!(requested(&world), [size(50, 200), size(30, 90), size(50, 200), size(30, 90)]);
}

#[test]
fn a_client_that_was_started_with_sigwinch_blocked_still_follows_its_window() {
    let world = World::new();
    world.start("w", "trap 'stty size' WINCH; echo ready; while :; do sleep 0.05; done");
    let terminal = Terminal::run(block(world.command("attach"), Signal::SIGWINCH), 24, 80);
    terminal.shows("ready");
    // Once a key has gone through, the client has made its first look at the window.
    terminal.press("typed");
    terminal.shows("typed");
    terminal.resize(31, 101);
    terminal.shows("31 101");
}

#[test]
fn a_size_that_was_asked_for_stays_until_the_window_changes() {
    let world = World::new();
    let run = world.script("--name w --size 30x70", TELLS_SIZE);
    let terminal = Terminal::run(run, 24, 80);
    terminal.shows("ready");
    terminal.press("first\r");
    terminal.shows("first 30 70");
    terminal.resize(25, 81);
    world.worker_has("w", size(25, 81));
    assert_eq!(requested(&world), [size(25, 81)]);
}

#[test]
fn a_writers_keys_arrive_at_that_writers_size() {
    let world = World::new();
    world.start("w", TELLS_SIZE);
    let writers = [(24, 80), (35, 120)].map(|(rows, cols)| {
        let terminal = world.terminal("attach w", rows, cols);
        terminal.shows("ready");
        world.worker_has("w", size(rows, cols));
        (terminal, format!("{rows} {cols}"))
    });
    for (turn, (terminal, size)) in writers.iter().cycle().take(6).enumerate() {
        terminal.press(format!("turn{turn}\r"));
        terminal.shows(&format!("turn{turn} {size}"));
    }
}

#[test]
fn a_window_that_changed_while_the_world_was_sealed_is_followed_after_the_repair() {
    let world = World::new();
    world.start("w", TELLS_SIZE);
    world.stepin("daemon stop").exits(0);
    std::fs::remove_file(world.home().join("root")).unwrap();
    let terminal = world.terminal("attach w", 30, 100);
    terminal.press("x");
    terminal.shows("world-sealed");
    world.stepin("repair --yes").exits(0);
    world.worker_has("w", size(30, 100));
}
