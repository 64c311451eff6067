//! The line that says why keys are held, as a real terminal shows it.

use crate::support::{Tmux, World, until};

const NOTICE: &str = "input blocked";

/// The rows that show the notice, from 1.
fn rows_of_notice(tmux: &Tmux) -> Vec<usize> {
    let screen = tmux.run(&["capture-pane", "-p", "-t", "pane"]);
    screen.lines().zip(1..).filter(|(line, _)| line.contains(NOTICE)).map(|(_, row)| row).collect()
}

#[test]
fn the_notice_keeps_to_the_bottom_row_through_output_and_resizes() {
    let world = World::new();
    world.start("w", "mkfifo go; echo ready; while read word <go; do seq -f $word%g 30; done");
    world.shows("w", "ready");
    let tmux = Tmux::new(&world);
    tmux.open("pane", 10, 80, "stepin attach w");
    tmux.shows("pane", "ready");
    world.stepin("daemon stop").exits(0);
    tmux.press("pane", &["x"]);
    tmux.shows("pane", NOTICE);
    for (word, rows) in [("same", 10), ("taller", 14), ("shorter", 8)] {
        tmux.run(&["resize-window", "-t", "pane", "-y", &rows.to_string()]);
        until("the notice follows the window", || rows_of_notice(&tmux) == [rows]);
        world.shell(&format!("echo {word} >go")).exits(0);
        tmux.shows("pane", &format!("{word}30"));
        until("the notice is back below the output", || rows_of_notice(&tmux) == [rows]);
    }
}

#[test]
fn the_notice_goes_when_the_sitting_ends_and_lost_keys_are_told_of() {
    let world = World::new();
    world.start("w", "seq 100; echo ready; cat");
    let tmux = Tmux::new(&world);
    tmux.open("pane", 10, 80, "sh -c 'stepin attach w; echo gone; cat'");
    tmux.shows("pane", "ready");
    world.stepin("freeze").exits(0);
    tmux.shows("pane", NOTICE);
    tmux.press("pane", &["x"]);
    world.stepin("stop w").exits(0);
    let screen = tmux.shows("pane", "gone");
    assert!(screen.contains("ready") && screen.contains("never reached the program"), "{screen}");
    assert!(rows_of_notice(&tmux).is_empty(), "{screen}");
}
