//! Tests with other people's programs, which `.ci/run` installs: `cargo test --test programs`.
//!
//! A program that is missing fails its tests.

mod agents;
mod completions;
mod confined;
#[allow(dead_code, reason = "each suite uses a part of it")]
#[path = "../machine/harness.rs"]
mod harness;
mod mcp;
mod screens;
mod shells;
#[allow(dead_code, reason = "each suite uses a part of it")]
#[path = "../machine/sites/mod.rs"]
mod sites;
#[allow(dead_code, unused_imports, reason = "each suite uses a part of it")]
#[path = "../cli/support/mod.rs"]
mod support;
mod tmux;
mod words;
mod worktrees;

fn main() -> std::process::ExitCode {
    let mut tests = vec![confined::TESTS, mcp::TESTS, screens::TESTS, shells::TESTS, words::TESTS];
    tests.extend([completions::TESTS, worktrees::TESTS, worktrees::CONFINED]);
    tests.extend(agents::tests());
    harness::main(&tests, &[sites::PROGRAMS, agents::PROGRAMS])
}
