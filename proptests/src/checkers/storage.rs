//! What the disk must hold after any crash.

use std::collections::HashSet;
use std::path::Path;

use ed25519_dalek::SigningKey;

use super::Breaches;
use super::signature::is_signed;
use crate::accounts::Evidence;
use crate::accounts::journal::{self, OUTCOME, START, sha256};

/// A recovered journal is one unbroken chain.
pub fn chain(Evidence { journal, .. }: &Evidence, breaches: &mut Breaches) {
    breaches.require(!journal.entries.is_empty(), || "the journal is empty".into());
    breaches.0.extend(journal.flaw.iter().map(|place| format!("the chain breaks in {place}")));
}

/// Whatever anyone was told is durable is still there, unchanged.
pub fn nothing_lost(evidence: &Evidence, breaches: &mut Breaches) {
    let Evidence { journal, history, files, .. } = evidence;
    for (seq, text) in &history.shown {
        let kept = journal.get(*seq).is_some_and(|entry| entry.line.contains(text));
        breaches.require(kept, || format!("record {seq} was acknowledged, and is gone or changed"));
    }
    let outcomes: HashSet<_> =
        journal.of_kind(OUTCOME).map(|entry| entry.text("/intervention_ref")).collect();
    for outcome in history.heard.values().filter_map(|heard| heard.recorded()) {
        let reference = outcome.intervention_ref.to_string();
        breaches.require(outcomes.contains(&*reference), || {
            format!("the outcome of {reference} was acknowledged, and is gone")
        });
    }
    let commands = journal.of_kind(START).map(|s| s.text("/command_hash"));
    for hash in history.stored.iter().map(String::as_str).chain(commands) {
        let stored = files.get(&Path::new("payloads").join(hash));
        let forgotten =
            || journal.of_kind("payloads-forgotten@1").any(|entry| entry.line.contains(hash));
        breaches.require(stored.is_some_and(|bytes| sha256(bytes) == hash) || forgotten(), || {
            format!("the payload {hash} is gone or changed")
        });
    }
}

/// The root signs a record of this journal with this world's key, only moves forward, is never
/// ahead of the journal, and held each caller's id before anything went ahead on it.
pub fn root(evidence: &Evidence, breaches: &mut Breaches) {
    breaches.require(signature_holds(evidence).is_some(), || {
        "the root, the key and the journal do not fit each other".into()
    });
    let history = &evidence.history;
    let last = journal::root(&evidence.files)["seq"].as_u64();
    let roots: Vec<_> = history.deaths.iter().map(|death| death.root).chain(last).collect();
    breaches.require(roots.is_sorted(), || format!("the root moved back: {roots:?}"));
    for death in &history.deaths {
        breaches.require(death.root <= death.journal, || format!("the root was ahead: {death:?}"));
    }
    let mut anchored = history.anchored.clone();
    for case in evidence.cases().0.values().filter(|case| case.call.request.id.is_some()) {
        let text = case.call.text();
        let arrived = || evidence.testimonies.iter().any(|witness| witness.lines.contains(&text));
        let went_ahead = case.acts.iter().filter(|act| act.outcome() == "APPLIED" || arrived());
        let deaths = history.deaths.partition_point(|death| death.calls <= case.call.number);
        anchored.extend(went_ahead.map(|act| (act.attempt.seq, deaths)));
    }
    for (seq, deaths_before) in anchored {
        breaches.require(roots.get(deaths_before).is_some_and(|root| *root >= seq), || {
            format!("record {seq} binds an id, and went ahead without the root")
        });
    }
}

fn signature_holds(Evidence { files, journal, .. }: &Evidence) -> Option<()> {
    let root = journal::root(files);
    let seed = files.get(Path::new("key"))?.trim_ascii();
    let key = SigningKey::from_bytes(&const_hex::decode_to_array(seed).ok()?).verifying_key();
    let seq = root["seq"].as_u64()?;
    let world = journal.get(1)?.text("/world_ref");
    let hash = journal.get(seq)?.text("/hash");
    let generation = &root["world_generation"];
    let message = format!("stepin-checkpoint-v1\n{world}\n{generation}\n{seq}\n{hash}\n");
    let named = journal.entries.iter().rfind(|entry| {
        entry.kind().starts_with("world-") && !entry.text("/public_key").is_empty()
    })?;
    (named.text("/public_key") == const_hex::encode(key) && root["hash"] == hash).then_some(())?;
    is_signed(&const_hex::encode(key), &message, root["signature"].as_str()?)
}
