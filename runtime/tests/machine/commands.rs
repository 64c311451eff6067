//! Commands and the daemon, in unusual surroundings.

use crate::harness::{Program, Test, tests};

pub const TESTS: &[Test] = tests![];

pub const PROGRAMS: &[Program] = &[];
