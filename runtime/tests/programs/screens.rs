//! Real programs, beside the same programs run directly, as tmux sees both.

use std::fs;

use crate::harness::{Test, tests};
use crate::support::{World, eventually};
use crate::tmux::Tmux;

pub const TESTS: &[Test] = tests![
    vim: [],
    less: [],
    a_shell_whose_output_has_scrolled: [],
    a_title_for_screen_or_tmux_is_not_text: [],
    scrollback_is_there_after_an_attach: [],
];

/// Runs `command` both ways, and presses each step's keys once its text shows.
/// The two must look alike then, after a detach and an attach, and after another at a new size.
fn compare(command: &str, steps: &[(&str, &[&str])], last: &str) {
    let world = World::new();
    let line = |nth: usize| format!("{nth} 日本語 🙂 e\u{301} {}|\n", "長".repeat(nth % 50));
    fs::write(world.path("wide.txt"), (0..200).map(line).collect::<String>()).unwrap();
    let tmux = Tmux::new(&world);
    tmux.open("direct", 24, 80, command);
    tmux.open("first", 24, 80, &format!("stepin run --unconfined --name w -- {command}"));
    for pane in ["direct", "first"] {
        for (shown, keys) in steps {
            tmux.shows(pane, shown);
            tmux.press(pane, keys);
        }
        tmux.shows(pane, last);
    }
    let agree_and_detach = |pane| {
        eventually(|| match (tmux.look("direct"), tmux.look(pane)) {
            (direct, through) if direct == through => Ok(()),
            (direct, through) => Err(format!("directly:\n{direct}\nin {pane}:\n{through}")),
        });
        tmux.press(pane, &["C-\\"]);
    };
    agree_and_detach("first");
    tmux.open("second", 24, 80, "stepin attach w");
    agree_and_detach("second");
    tmux.run(&["resize-window", "-t", "direct", "-y", "30", "-x", "61"]);
    tmux.open("third", 30, 61, "stepin attach w");
    agree_and_detach("third");
}

fn vim() {
    let vim = "vim -u NONE -N -n -i NONE -c 'set number mouse=a' wide.txt";
    compare(vim, &[("日本語", &["45G", "ohello"])], "hello");
}

fn less() {
    compare("less wide.txt", &[("wide.txt", &["/^42", "Enter"])], "50 日本語");
}

fn a_shell_whose_output_has_scrolled() {
    let steps: [(_, &[_]); 2] =
        [("go:", &["head -45 wide.txt; echo do''ne", "Enter"]), ("done", &["half typed"])];
    compare("env PS1=go: sh", &steps, "go:half typed");
}

fn a_title_for_screen_or_tmux_is_not_text() {
    compare(r#"sh -c 'printf "a\033ktitle\033\\\\b|"; cat'"#, &[], "ab|");
}

fn scrollback_is_there_after_an_attach() {
    let world = World::new();
    world.start("w", "seq 500; cat");
    world.shows("w", "500");
    let tmux = Tmux::new(&world);
    tmux.open("pane", 24, 80, "echo earlier; stepin attach w");
    tmux.shows("pane", "500");
    let all = tmux.run(&["capture-pane", "-pt", "pane", "-S", "-"]);
    let numbers: String = (1..=500).map(|nth| format!("{nth}\n")).collect();
    assert!(all.starts_with("earlier\n") && all.contains(&numbers), "{all}");
}
