//! The model-based property test: random steps, taken by a real world and by a small model of it.

mod reference;
mod steps;
mod subject;

use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};
use tokio::runtime::Runtime;

use crate::checkers::Violation;
use crate::tally::Tally;

/// Tries `cases` lists of steps. The first that fails is shrunk, and printed with the seed.
pub fn run(runtime: &Runtime, cases: u32, seed: u64) -> Tally {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 300,
        max_shrink_time: 60_000,
        ..Config::default()
    };
    let tally = std::cell::RefCell::new(Tally::default());
    let result = TestRunner::new(config).run(&steps::strategy(), |steps| {
        let tally = &mut *tally.borrow_mut();
        tally.add("cases", 1);
        tally.add("steps", steps.len());
        let played = runtime.block_on(subject::play(&steps, tally));
        if let Err(error) = &played {
            eprintln!("{} steps fail: {error:#}", steps.len());
        } else if tally.count("cases").is_multiple_of(100) {
            eprintln!("{} of {cases} cases", tally.count("cases"));
        }
        played.map_err(|error| TestCaseError::fail(format!("{error:#}")))
    });
    let mut tally = tally.into_inner();
    let what = match result {
        Ok(()) => return tally,
        Err(TestError::Abort(why)) => why.to_string(),
        Err(TestError::Fail(why, steps)) => {
            steps.iter().fold(format!("{why}, after"), |all, step| format!("{all}\n  {step:?}"))
        }
    };
    tally.judge(&format!("the model of seed {seed}"), Ok(vec![Violation { check: "model", what }]));
    tally
}
