//! What a person, a seat or a sentinel can ask for about effects and authority.

use serde::{Deserialize, Serialize};
use stepin::records::{Mode, Stance};
use stepin::{Digest, EffectRef, Name, Reader, SecretKey, Signer};

use super::journal::sha256;
use super::way::Way;

/// Each seat's name and failure domain. Two share one, so that three votes may not be enough.
pub const SEATS: [(&str, &str); 4] = [("s0", "a"), ("s1", "b"), ("s2", "c"), ("s3", "c")];
pub const SENTINEL: &str = "sentinel";

/// Those with `all` are about the world, or else the request's worker, as the others are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rule {
    Approve(EffectRef, Digest),
    Deny(EffectRef),
    Reconcile(EffectRef, Digest),
    Vote(usize, EffectRef, Digest, Stance),
    Mode(Mode, u64),
    Grant {
        way: Way,
        budget: u64,
        millis: u64,
        shadow: bool,
    },
    Revoke,
    /// With `held`, the worker holds the seat.
    Seat {
        seat: usize,
        held: bool,
    },
    Sentinel,
    Freeze {
        all: bool,
    },
    Thaw {
        all: bool,
    },
    Red,
    Green,
}

/// The key follows from the name, so that every process of a run has it.
pub fn signer(name: &str) -> Signer {
    let key = SecretKey::parse(sha256(name.as_bytes()).as_bytes()).expect("a hash is a key");
    Signer { name: Name::new(name).expect("it is a name"), key }
}

/// The steps that lift every latch.
pub async fn release(reader: &Reader) -> Vec<Rule> {
    let is_red =
        reader.authority().await.unwrap().sentinels.values().any(|sentinel| sentinel.red.is_some());
    is_red.then_some(Rule::Green).into_iter().chain([Rule::Thaw { all: true }]).collect()
}
