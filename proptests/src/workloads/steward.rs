//! Random choices for those who decide: a person, the seats and a sentinel.

use fastrand::Rng;
use stepin::records::{Mode, Stance};
use stepin::{Query, Reader};

use crate::accounts::call::{Intent, Verb};
use crate::accounts::id::subject;
use crate::accounts::rule::{Rule, SEATS, release};

/// What to do about `effect`, which awaits a decision. The first comes first.
pub async fn decide(reader: &Reader, effect: &Intent, rng: &mut Rng) -> Vec<Rule> {
    let pending = reader.pending().await.unwrap_or_default();
    let authority = reader.authority().await.unwrap();
    let own = pending.iter().rfind(|it| subject(it.id.as_str()) == subject(effect.id()));
    let (Some(own), Verb::Effect { way, .. }) = (own, effect.verb) else { return Vec::new() };
    let (reference, hash) = (own.reference, own.display_hash);
    let mut rules = match (authority.mode, rng.u8(..10)) {
        (_, 0) => vec![Rule::Approve(reference, hash), Rule::Deny(reference)],
        (Mode::Quorum, 1..=4 | 8) => {
            let (absent, objector) = (rng.usize(..6), rng.usize(..20));
            let vote = |seat| {
                let objection = [Stance::Dissent, Stance::Abstain][seat % 2];
                let stance = if seat == objector { objection } else { Stance::Approve };
                Rule::Vote(seat, reference, hash, stance)
            };
            (0..SEATS.len()).filter(|seat| *seat != absent).map(vote).collect()
        }
        (_, 1 | 5..=7) => {
            let millis = if rng.u8(..5) == 0 { rng.u64(1..30) } else { 600_000 };
            vec![Rule::Grant { way, budget: rng.u64(1..3), millis, shadow: rng.u8(..8) == 0 }]
        }
        _ => vec![Rule::Approve(reference, hash)],
    };
    // Authority is taken back where that matters most: just after it was given.
    match rng.u8(..24) {
        0 => rules.push(Rule::Freeze { all: false }),
        1 => rules.extend([Rule::Freeze { all: false }, Rule::Thaw { all: false }]),
        2 | 3 => rules.push(Rule::Revoke),
        _ => {}
    }
    rules
}

/// Mostly builds authority up, and now and then takes it away or reconciles an effect.
pub async fn govern(reader: &Reader, rng: &mut Rng) -> Vec<Rule> {
    let now = reader.authority().await.unwrap();
    let seat = |seat, held| Rule::Seat { seat, held };
    match rng.u8(..24) {
        _ if now.frozen || !now.frozen_workers.is_empty() => release(reader).await,
        0 => vec![Rule::Freeze { all: true }],
        1 if now.sentinels.is_empty() => vec![Rule::Sentinel, Rule::Red],
        1 => vec![Rule::Red, Rule::Thaw { all: true }],
        2 => vec![Rule::Mode([Mode::HumanGated, Mode::Quorum][rng.usize(..2)], now.epoch)],
        3 => vec![seat(0, rng.bool())],
        _ if now.mode == Mode::HumanGated => {
            vec![Rule::Mode(Mode::Policy, now.epoch), Rule::Mode(Mode::Quorum, now.epoch + 1)]
        }
        _ if now.mode == Mode::Policy => vec![Rule::Mode(Mode::Quorum, now.epoch)],
        _ if now.seats.len() < SEATS.len() => (0..SEATS.len()).map(|n| seat(n, false)).collect(),
        _ => reconciliation(reader).await.into_iter().collect(),
    }
}

/// A finding about the latest effect whose outcome is unknown.
pub async fn reconciliation(reader: &Reader) -> Option<Rule> {
    let stories = reader.unresolved(Query::newest()).await.ok()?.items;
    let reference = stories.iter().rev().find_map(|story| {
        let lead: serde_json::Value = story.lead().line.parse().ok()?;
        lead["effect_ref"].as_str()?.parse().ok()
    })?;
    Some(Rule::Reconcile(reference, reader.show(reference).await.ok()?.snapshot))
}
