//! How a broken law is told, and the law that every outcome keeps.

use crate::model::records::Outcome;

/// A law that a record breaks.
pub type Breach = &'static str;

pub(super) fn check_claim(
    outcome: Outcome,
    committed: bool,
    names_refusal: bool,
) -> Result<(), Breach> {
    require(committed == (outcome == Outcome::Applied), "only an APPLIED outcome is committed")?;
    require(
        names_refusal == (outcome == Outcome::Refused),
        "only a REFUSED outcome names a refusal",
    )
}

pub(super) fn require(holds: bool, breach: Breach) -> Result<(), Breach> {
    if holds { Ok(()) } else { Err(breach) }
}
