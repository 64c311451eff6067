//! The line that says why keys are held, as a real terminal shows it.

use crate::support::{Window, World, until};

const NOTICE: &str = "input blocked";

/// The rows that show the notice, from 1.
fn rows_of_notice(window: &Window) -> Vec<u16> {
    let screen = window.text();
    screen.lines().zip(1..).filter(|(line, _)| line.contains(NOTICE)).map(|(_, row)| row).collect()
}

#[test]
fn the_notice_keeps_to_the_bottom_row_through_output_and_resizes() {
    let world = World::new();
    world.start("w", "mkfifo go; echo ready; while read word; do seq -f $word%g 30; done <>go");
    world.shows("w", "ready");
    let window = Window::open(&world, 10, 80, "stepin attach w");
    window.shows("ready");
    world.stepin("daemon stop").exits(0);
    window.press("x");
    window.shows(NOTICE);
    for (word, rows) in [("same", 10), ("taller", 14), ("shorter", 8)] {
        window.resize(rows, 80);
        until("the notice follows the window", || rows_of_notice(&window) == [rows]);
        world.shell(&format!("echo {word} >go")).exits(0);
        window.shows(&format!("{word}30"));
        until("the notice is back below the output", || rows_of_notice(&window) == [rows]);
    }
}

#[test]
fn the_notice_goes_when_the_sitting_ends_and_lost_keys_are_told_of() {
    let world = World::new();
    world.start("w", "seq 100; echo ready; cat");
    let window = Window::open(&world, 10, 80, "stepin attach w; echo gone; cat");
    window.shows("ready");
    world.stepin("freeze").exits(0);
    window.shows(NOTICE);
    window.press("x");
    world.stepin("stop w").exits(0);
    let screen = window.shows("gone");
    assert!(screen.contains("ready") && screen.contains("never reached the program"), "{screen}");
    assert!(rows_of_notice(&window).is_empty(), "{screen}");
}
