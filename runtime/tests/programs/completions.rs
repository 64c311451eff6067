//! Each shell's completions, at its own prompt.

use crate::harness::{Test, tests};
use crate::support::{Terminal, World};

pub const TESTS: &[Test] =
    tests![bash_offers_workers: [], zsh_offers_workers: [], fish_offers_workers: []];

fn offers_workers(shell: &str, load: &str) {
    let world = World::new();
    world
        .shell("stepin run --name alpha true; stepin run --name beta true; stepin daemon stop")
        .exits(0);
    let terminal = Terminal::run(world.sh(&format!("TERM=vt100 exec {shell}")), 24, 200);
    let show = "alias show='printf \"<%s>\"'";
    terminal.press(format!("{load}; {show}\r"));
    terminal.press("show again\r");
    terminal.shows("<again>");
    for (typed, completed) in [
        ("attach al\t", "<attach><alpha>"),
        ("stop alpha be\t", "<stop><alpha><beta>"),
        ("diff --stat be\t", "<--stat><beta>"),
        ("log --worker al\t", "<--worker><alpha>"),
    ] {
        terminal.press(format!("stepin {typed}\x01show \r"));
        terminal.shows(completed);
    }
    assert!(!world.home().join("daemon.sock").exists());
}

fn bash_offers_workers() {
    offers_workers("bash --norc -i", "source <(stepin completions bash)");
}

fn zsh_offers_workers() {
    offers_workers(
        "zsh -fi",
        "bindkey -e; autoload compinit; compinit -uD; source <(stepin completions zsh)",
    );
}

fn fish_offers_workers() {
    let world = World::new();
    world.shell("stepin run --name alpha true; stepin run --name beta true").exits(0);
    let script = "stepin completions fish | source; complete -C 'stepin rm alpha be'; complete -C 'stepin log -w al'";
    assert_eq!(
        world.shell(&format!("fish --no-config -c \"{script}\" | cut -f1")).stdout,
        "beta\nalpha\n"
    );
}
