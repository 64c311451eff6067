//! Three of exactly four seats, from at least three failure domains.

use std::collections::{BTreeMap, BTreeSet};

use super::Effect;
use crate::model::Name;
use crate::model::records::{Decider, Member};

const SEATS: usize = 4;
const NEEDED: usize = 3;

/// The quorum of `seats` that approves an uncontested request in `epoch`, if there is one.
pub(super) fn approving(
    seats: &BTreeMap<Name, Member>,
    epoch: u64,
    effect: &Effect,
) -> Option<Decider> {
    let actor = &effect.request.of.actor;
    let is_seated =
        seats.iter().any(|(name, seat)| name == actor || seat.holder.as_ref() == Some(actor));
    let in_favour = || seats.iter().filter(|(name, _)| effect.approvals.get(*name) == Some(&epoch));
    let domains: BTreeSet<_> = in_favour().map(|(_, seat)| &seat.domain).collect();
    (seats.len() == SEATS && !is_seated && domains.len() >= NEEDED)
        .then(|| Decider::Quorum { seats: in_favour().map(|(name, _)| name.clone()).collect() })
}
