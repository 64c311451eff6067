//! A seat's objection holds for the agent's payload, under whichever id it is asked for again.

use std::collections::HashMap;

use super::Breaches;
use crate::accounts::journal::{EFFECT_ATTEMPT, REQUEST, RawRecord, VOTE};
use crate::accounts::{Evidence, Tenures};

/// After a dissent or an abstention, a request of that payload says so, and only a person decides.
pub fn stands(evidence: &Evidence, breaches: &mut Breaches) {
    fn payload(entry: &RawRecord) -> (&str, &str) {
        (entry.text("/actor"), entry.text("/payload_hash"))
    }
    let (tenures, mut requests, mut objections) =
        (Tenures::of(evidence), HashMap::new(), HashMap::new());
    for entry in &evidence.journal.entries {
        let (seq, reference) = (entry.seq, entry.text("/effect_ref"));
        let objection = objections.get(&payload(entry));
        let is_contested =
            objection.is_some_and(|at| *at > tenures.changed(entry.text("/actor"), seq));
        match entry.kind() {
            REQUEST => {
                requests.insert(reference, payload(entry));
                breaches.require(is_contested == (entry.json["contested"] == true), || {
                    format!("record {seq} does not say truly whether a seat has objected")
                });
            }
            VOTE if entry.text("/verdict") != "approve" => {
                objections.extend(requests.get(reference).map(|payload| (*payload, seq)));
            }
            EFFECT_ATTEMPT if is_contested => {
                breaches.require(entry.text("/decided_by/kind") == "person", || {
                    format!("record {seq} goes ahead over a seat's objection, without a person")
                });
            }
            _ => {}
        }
    }
}
