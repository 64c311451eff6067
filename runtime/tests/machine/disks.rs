//! Real file systems that fill up or turn read-only.

use crate::harness::{Program, Test, tests};

pub const TESTS: &[Test] = tests![];

pub const PROGRAMS: &[Program] = &[];
