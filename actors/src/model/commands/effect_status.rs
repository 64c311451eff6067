//! Where an effect stands at the moment of a decision, which takes more than the state to tell.

use crate::model::records::{EffectAttempt, Lapse};
use crate::model::state::{Effect, Stage};
use crate::model::{Code, EffectRef, Facts, Key, Refusal, State};

/// The request that can still be decided, or what became of it, by its recalled story.
pub(super) fn waiting<'a>(
    reference: EffectRef,
    state: &'a State,
    facts: &dyn Facts,
) -> Result<&'a Effect, Refusal> {
    let (code, what) = match (
        state.effects.waiting_for(reference),
        Effect::of(facts.recalled(&Key::Ref(reference.into()))).map(|effect| effect.stage),
    ) {
        (Some(effect), _) if !effect.has_expired(facts.now()) => return Ok(effect),
        (Some(_), _) | (_, Some(Stage::Lapsed(Lapse::Expired))) => {
            (Code::ApprovalExpired, "has expired")
        }
        (_, Some(Stage::Lapsed(Lapse::Withdrawn))) => {
            (Code::RequestWithdrawn, "was withdrawn: its agent gave it up, or is gone")
        }
        (_, Some(Stage::Pending | Stage::Approved(_) | Stage::Lapsed(_))) => {
            (Code::ApprovalVoided, "was voided")
        }
        (_, Some(Stage::Denied(_))) => (Code::RequestDecided, "has been denied"),
        (_, Some(_)) => (Code::RequestDecided, "has been approved and spent"),
        (_, None) => (Code::ReferenceUnknown, "is no request in this ledger"),
    };
    Err(Refusal::new(code, format!("{reference} {what}")))
}

/// Whether an effect's executor is alive, or its report is not yet due.
pub(super) fn is_running(effect: &Effect, state: &State, facts: &dyn Facts) -> bool {
    let of = &effect.request.of;
    let in_host = |(seq, _): &(u64, EffectAttempt)| {
        facts.terminal(&of.actor).is_some_and(|host| host.commands.contains(seq))
    };
    let is_under_way =
        |open: &Effect| open.awaits_report(facts.now()) || facts.is_in_flight(of.effect_ref.into());
    state.effects.open_for(of.effect_ref).is_some_and(is_under_way)
        || effect.attempt.as_ref().is_some_and(in_host)
}
