//! Shells, frozen.

use crate::harness::{Test, tests};
use crate::support::keeps_its_jobs;

pub const TESTS: &[Test] = tests![
    bash_keeps_its_jobs_through_a_freeze: [],

];

fn bash_keeps_its_jobs_through_a_freeze() {
    keeps_its_jobs("bash --norc -i");
}
