//! Records the deadlines that have passed, when no other command comes to do it.

use crate::model::{Command, Decision, Facts, Refusal, State};

/// Decides nothing itself. Like any command, it follows the records that
/// [`due`](crate::model::time::due) gives.
#[derive(Debug)]
pub struct CatchUp;

impl Command for CatchUp {
    type Answer = ();

    fn decide(self, _: &State, _: &dyn Facts) -> Result<Decision<()>, Refusal> {
        Decision::new([], ())
    }
}
