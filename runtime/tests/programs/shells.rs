//! Shells, frozen and stopped.

use crate::harness::{Test, tests};
use crate::support::{Launch, World, keeps_its_jobs};

pub const TESTS: &[Test] = tests![
    bash_keeps_its_jobs_through_a_freeze: [],
    a_shell_that_is_stopped_saves_its_history: [],
];

fn bash_keeps_its_jobs_through_a_freeze() {
    keeps_its_jobs("bash --norc -i");
}

fn a_shell_that_is_stopped_saves_its_history() {
    let world = World::new();
    std::fs::write(world.path(".zshrc"), "HISTFILE=~/.zsh_history SAVEHIST=9").unwrap();
    for shell in ["bash", "zsh"] {
        world.stepin(&format!("run --detach -- {shell}")).exits(0);
        world.command(&format!("send {shell} --enter")).arg("echo $((6 * 7))th").finish().exits(0);
        world.shows(shell, "42th");
        world.stepin(&format!("stop {shell}")).exits(0);
        assert_ne!(world.stepin(&format!("wait {shell}")).status, 137);
        assert!(world.read(&format!(".{shell}_history")).contains("6 * 7"));
    }
}
