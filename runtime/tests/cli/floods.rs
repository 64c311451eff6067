//! Output in bulk: who waits for whom, and what it costs a host.

use std::fs;

use serde_json::Value;

use crate::support::{Puppet, Terminal, World, status_figure, until};

/// The most that a worker's host has held in memory, in MiB.
fn peak(worker: &Value) -> u64 {
    status_figure(format!("/proc/{}", worker["host_pid"]), "VmHWM").unwrap() >> 10
}

/// How much a host's peak grows while it shows `output` and repaints it.
fn growth(size: &str, output: &[u8]) -> u64 {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let worker = world.worker("w");
    let before = peak(&worker);
    world.stepin(&format!("resize w {size}")).exits(0);
    puppet.say(output);
    puppet.say("\x18\r\nready again");
    world.shows("w", "ready again");
    world.attach("w --read-only").shows("ready again");
    peak(&worker) - before
}

#[test]
fn a_viewer_that_stops_reading_is_skipped_and_repainted() {
    let world = World::new();
    let script = r#"stty -opost; echo ready; until [ -e go ]; do sleep 0.05; done
        yes "$(printf '%078d\r' 0)" | head -c 100000000; printf 'the end'; echo ok >done; cat"#;
    let worker = world.start("w", script);
    let terminal = world.attach("w");
    let (before, stalled) = (peak(&worker), terminal.stall());
    fs::write(world.path("go"), "").unwrap();
    world.file_shows("done", "ok");
    drop(stalled);
    assert!(terminal.shows("the end").len() < 1 << 20);
    assert!(peak(&worker) - before < 16, "{before} MiB became {}", peak(&worker));
}

#[test]
fn a_pipe_that_was_skipped_is_told() {
    let world = World::new();
    let reader = "until [ -e done ]; do sleep 0.05; done; cat";
    let ran = world.shell(&format!("stepin run -- sh -c 'seq 200000; touch done' | ({reader})"));
    assert!(ran.stdout.contains("200000") && !ran.stdout.contains("100000"));
    assert!(ran.stderr.contains("output was skipped"), "{}", ran.stderr);
}

#[test]
fn a_viewer_that_keeps_up_gets_every_byte() {
    let world = World::new();
    let shown = world.terminal("run -- seq 300000", 24, 80).exits(0);
    let expected: String = (1..=300_000).map(|nth| format!("{nth}\r\n")).collect();
    assert!(shown.contains(&expected), "{} of {} bytes", shown.len(), expected.len());
}

#[test]
fn what_a_program_leaves_behind_cannot_keep_a_viewer_from_its_end() {
    let world = World::new();
    let script = "trap '' HUP; yes a line & read line; exit 7";
    let mut terminal = Terminal::run(world.script("", script), 24, 80);
    terminal.read_slowly();
    until("it is far behind", || terminal.shows("a line").len() > 200_000);
    terminal.press("\r");
    terminal.exits(7);
}

#[test]
fn a_sequence_that_never_ends_costs_no_memory() {
    for start in ["\x1b]0;", "\x1bP", "\x1b["] {
        let grown = growth("24 80", &[start.as_bytes(), &vec![b'1'; 16 << 20]].concat());
        assert!(grown < 8, "{grown} MiB after {start:?}");
    }
}

#[test]
fn endless_combining_marks_cost_bounded_memory() {
    let marks = "\u{301}".repeat(1 << 17);
    let plain = format!("e{}", marks.repeat(96));
    let repeated = format!("e\u{301}{}", "\x1b[65535b".repeat(300));
    // The query has the model catch up, each time while the marks are covered.
    let hidden = format!("\x1b[?1049le{marks}\x1b[?1049h\x1b[5n").repeat(96);
    for (sort, output) in [("plain", plain), ("repeated", repeated), ("hidden", hidden)] {
        let grown = growth("24 80", output.as_bytes());
        assert!(grown < 24, "{grown} MiB for {sort} marks");
    }
}

#[test]
fn the_largest_terminal_costs_bounded_memory() {
    let line = "x".repeat(1999) + "\r\n";
    let grown = growth("2000 2000", format!("{}\x1b[?1049h{line}", line.repeat(50)).as_bytes());
    assert!(grown < 220, "{grown} MiB");
}
