//! Checks of what the library answers. Each gives back what it has checked.

use std::fmt::Debug;
use std::path::Path;

use stepin::records::InterventionOutcome;
use stepin::{
    Answer, Code, EffectAnswer, Happened, Outcome, Performed, Refusal, Verification, Verify,
};

#[track_caller]
pub fn settled(answer: Result<Answer, Refusal>, wanted: Outcome) -> InterventionOutcome {
    match answer {
        Ok(Answer::Settled(outcome)) if outcome.outcome == wanted => {
            assert_eq!(outcome.committed, wanted == Outcome::Applied);
            outcome
        }
        other => panic!("{wanted} was expected, not {other:?}"),
    }
}

#[track_caller]
pub fn applied(answer: Result<Answer, Refusal>) -> InterventionOutcome {
    settled(answer, Outcome::Applied)
}

/// Checks a refusal that is in the ledger.
#[track_caller]
pub fn refused_as(answer: Result<Answer, Refusal>, code: Code) -> InterventionOutcome {
    let outcome = settled(answer, Outcome::Refused);
    assert_eq!(outcome.refused_as, Some(code));
    outcome
}

/// Checks a refusal that says that nothing happened.
#[track_caller]
pub fn turned_away<T: Debug>(result: Result<T, Refusal>, code: Code) -> Refusal {
    let refusal = result.unwrap_err();
    assert_eq!((refusal.code, refusal.happened), (code, Happened::Nothing), "{refusal}");
    refusal
}

/// Checks a refusal that leaves open what happened.
#[track_caller]
pub fn left_unknown<T: Debug>(result: Result<T, Refusal>, code: Code) -> Refusal {
    let refusal = result.unwrap_err();
    assert_eq!((refusal.code, refusal.happened), (code, Happened::Unknown), "{refusal}");
    refusal
}

#[track_caller]
pub fn performed(answer: Result<EffectAnswer, Refusal>) -> Performed {
    match answer {
        Ok(EffectAnswer::Done(performed)) => performed,
        other => panic!("a result was expected, not {other:?}"),
    }
}

#[track_caller]
pub fn verifies(directory: &Path) -> Verification {
    let report = Verify::new(directory).run();
    assert_eq!((report.ok, &report.flaw), (true, &None));
    report
}
