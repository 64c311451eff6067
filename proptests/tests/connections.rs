//! The one workload that needs a confined worker.

mod harness;

use libtest_mimic::{Arguments, Trial};
use stepin::{Confinement, Support};

fn main() -> std::process::ExitCode {
    let trial = Trial::test("no_byte_leaves_before_its_record", || {
        let (_, count) = harness::harness("connections");
        assert!(count("kills") >= 28);
        Ok(())
    });
    let trial = match Support::at_best().level {
        Confinement::None => {
            trial.with_kind("needs a level of confinement").with_ignored_flag(true)
        }
        _ => trial,
    };
    libtest_mimic::run(&Arguments::from_args(), vec![trial]).exit_code()
}
