//! Arbitrary and mutated frames and journal lines: no panic, and no allocation past the limit.

mod frames;
mod lines;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const LIMIT: usize = 4096;
/// A parsed value may take this many times the room of its text: `[0,0,…]` has the most.
const EXPANSION: usize = 64;

/// `originals`, with a few runs of bytes replaced by noise or by what a parser finds hard.
fn mutated(originals: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let hard =
        ["\"", "\\u", "é", "-1", "1e999", "18446744073709551616", ",\"hash\":\"", "null", "}"];
    let patch = prop_oneof![
        prop::collection::vec(any::<u8>(), 0..4),
        select(hard.to_vec()).prop_map(Vec::from),
        (select(vec!["[", "{\"a\":", "0,", "9"]), 1..2000usize)
            .prop_map(|(s, n)| s.repeat(n).into()),
    ];
    let edits = prop::collection::vec((any::<Index>(), 0..6usize, patch), 1..4);
    (select(originals), edits).prop_map(|(mut bytes, edits)| {
        for (at, length, patch) in edits {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + length), patch);
        }
        bytes
    })
}

fn noise() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 0..300)
}

fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}
