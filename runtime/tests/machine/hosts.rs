//! Hosts and their workers, on a machine that hides or refuses something.

mod hidden;
mod refused;
mod stalled;

use std::os::unix::process::CommandExt;
use std::process::Command;

use self::hidden::*;
use self::refused::*;
use self::stalled::*;
use crate::harness::{Program, Test, tests};
use crate::support::{Launch, World};

pub const TESTS: &[Test] = tests![
    a_hidden_program_is_frozen_thawed_and_stopped_and_only_what_was_seen_is_claimed: [HIDEPID],
    an_embedded_host_claims_nothing_of_processes_that_may_be_hidden: [HIDEPID],
    a_process_that_makes_itself_the_hosts_child_is_frozen_too: [],
    a_caller_outside_the_daemons_process_namespace_is_told_so: [NAMESPACES],
    a_person_under_a_lowered_limit_on_locks_is_told_so: [],
    a_worker_is_no_person_in_a_world_that_was_made_with_no_locks: [],
    what_has_started_is_followed_to_its_end_without_a_pidfd: [FILTERS],
    a_run_that_cannot_be_marked_says_why: [FILTERS],
    a_slow_start_does_not_delay_the_freeze_of_another_embedded_worker: [LEASES],
    a_command_that_is_slow_to_start_delays_no_freeze_and_is_then_held_too: [LEASES],
];

pub const PROGRAMS: &[Program] = &[HIDING, UNDUMPABLE, SIBLING, EMBEDDER, APART, LOCKS, REFUSING];

/// Becomes the command that a program was given to run.
fn exec(command: &[String]) {
    panic!("{}", Command::new(&command[0]).args(&command[1..]).exec());
}

/// Whether `program` can run a command here, given these first arguments.
fn works(program: &Program, arguments: &[&str]) -> bool {
    let world = World::new();
    world.program(program.install(&world)).args(arguments).arg("true").finish().status == 0
}
