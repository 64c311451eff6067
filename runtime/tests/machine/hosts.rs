//! Hosts and their workers, on a machine that hides or refuses something.

use crate::harness::{Program, Test, tests};

pub const TESTS: &[Test] = tests![];

pub const PROGRAMS: &[Program] = &[];
