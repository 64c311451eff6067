//! A world seals only if its home was tampered with, and then stays sealed until a repair.

use stepin::Code;

use super::Breaches;
use crate::accounts::Evidence;
use crate::accounts::call::Heard;
use crate::accounts::diary::{Condition, History};

/// No mere crash seals a world.
pub fn never_sealed(Evidence { history, .. }: &Evidence, breaches: &mut Breaches) {
    let (mut is_tampered, mut is_repairing) = (false, false);
    for condition in story(history) {
        match condition {
            Told::Of(Condition::Tampered) => is_tampered = true,
            Told::Of(Condition::Repairing) => is_repairing = true,
            Told::Of(Condition::Whole) if is_repairing => {
                (is_tampered, is_repairing) = (false, false);
            }
            Told::Of(Condition::Sealed(why)) => breaches.require(is_tampered, || why.clone()),
            Told::To(number, heard) if heard.code() == Some(Code::WorldSealed) => {
                breaches.require(is_tampered, || format!("call {number} heard {heard:?}"));
            }
            _ => {}
        }
    }
}

/// Between a seal and a repair, no world starts whole, and no call gets anything done.
pub fn stands(Evidence { history, .. }: &Evidence, breaches: &mut Breaches) {
    let mut is_sealed = false;
    for condition in story(history) {
        match condition {
            Told::Of(Condition::Sealed(_)) => is_sealed = true,
            Told::Of(Condition::Repairing) => is_sealed = false,
            Told::Of(Condition::Whole) => {
                breaches.require(!is_sealed, || "a sealed world started whole, unrepaired".into());
            }
            Told::Of(Condition::Tampered) => {}
            Told::To(number, heard) => breaches.require(!is_sealed || heard.is_nothing(), || {
                format!("call {number} heard \"{}\" from a sealed world", heard.brief())
            }),
        }
    }
}

enum Told<'a> {
    Of(&'a Condition),
    To(u64, &'a Heard),
}

/// The conditions and the answers, in the order in which they were found and asked for.
fn story(history: &History) -> impl Iterator<Item = Told<'_>> {
    let conditions = history.conditions.iter().map(|(next, found)| (*next, Told::Of(found)));
    let answers = history.heard.iter().map(|(number, heard)| (*number, Told::To(*number, heard)));
    let mut all: Vec<_> = conditions.chain(answers).collect();
    all.sort_by_key(|(number, _)| *number);
    all.into_iter().map(|(_, told)| told)
}
