//! Tests that need something of the machine, or a small program of their own.
//!
//! A test whose need is not met is listed as ignored, with that need.

mod commands;
mod confining;
mod disks;
mod harness;
mod hosts;
mod identity;
mod sites;
mod strays;
#[allow(dead_code, unused_imports, reason = "each suite uses a part of it")]
#[path = "../cli/support/mod.rs"]
mod support;
mod users;

fn main() -> std::process::ExitCode {
    harness::main(
        &[
            commands::TESTS,
            confining::cannot::TESTS,
            confining::can::TESTS,
            confining::protected::TESTS,
            confining::git::TESTS,
            confining::network::TESTS,
            confining::outside::TESTS,
            confining::terms::TESTS,
            confining::embedded::TESTS,
            disks::TESTS,
            hosts::TESTS,
            identity::TESTS,
            strays::TESTS,
            users::TESTS,
        ],
        &[
            commands::PROGRAMS,
            sites::PROGRAMS,
            confining::PROGRAMS,
            disks::PROGRAMS,
            hosts::PROGRAMS,
            identity::PROGRAMS,
            strays::PROGRAMS,
        ],
    )
}
