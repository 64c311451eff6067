//! The laws of authority: only a person adds to it, and a sentinel can only freeze.

use super::breach::{Breach, require};
use crate::model::State;
use crate::model::commands::{Green, Red};
use crate::model::records::{AuthorityRecord, Initiator, InitiatorKind, Latch, Role};

pub(super) fn check(record: AuthorityRecord<'_>, state: &State) -> Result<(), Breach> {
    let now = &state.authority;
    let (epoch, initiator) = match record {
        AuthorityRecord::Frozen(Latch { red: Some(red), authority_epoch, initiator, .. }) => {
            let sentinel = Red(red.clone()).news(state).ok().flatten();
            return require(
                sentinel.as_ref() == Some(initiator) && *authority_epoch == now.epoch + 1,
                "a RED is not its sentinel's",
            );
        }
        AuthorityRecord::Frozen(Latch { worker, authority_epoch, initiator, .. })
            if *initiator == Initiator::BOUNDARY =>
        {
            let worker = worker.as_ref().and_then(|name| state.workers.get(name));
            return require(
                worker.is_some() && state.format() > 1 && *authority_epoch == now.epoch + 1,
                "the boundary freezes only one listed worker",
            );
        }
        AuthorityRecord::Green(green) => {
            return Green(green.clone())
                .check(state)
                .map_err(|_| "a GREEN is not its sentinel's, for its RED");
        }
        AuthorityRecord::ModeSet(set) => {
            require(
                !now.frozen && set.mode as u8 <= now.mode as u8 + 1,
                "the mode rose by two steps, or while frozen",
            )?;
            (set.authority_epoch, &set.initiator)
        }
        AuthorityRecord::Thawed(latch) => {
            require(
                now.sentinels.values().all(|sentinel| sentinel.red.is_none()),
                "a thaw came while a RED stood",
            )?;
            (latch.authority_epoch, &latch.initiator)
        }
        AuthorityRecord::Enrolment(enrolment) => {
            let key = enrolment
                .member
                .as_ref()
                .filter(|_| enrolment.role == Role::Seat)
                .map(|member| member.public_key);
            require(
                now.seats.values().all(|seat| Some(seat.public_key) != key),
                "one key has two seats",
            )?;
            (enrolment.authority_epoch, &enrolment.initiator)
        }
        AuthorityRecord::Frozen(latch) => (latch.authority_epoch, &latch.initiator),
        AuthorityRecord::Granted(grant) => (now.epoch + 1, &grant.initiator),
        AuthorityRecord::Revoked(_) | AuthorityRecord::GrantExpired(_) => return Ok(()),
    };
    require(initiator.kind == InitiatorKind::HumanControl, "only a person changes authority")?;
    require(epoch == now.epoch + 1, "the authority epoch does not rise by one")
}
