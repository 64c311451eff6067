//! Lines of the journal.

use std::sync::LazyLock;

use allocation_counter::measure;
use proptest::prelude::*;
use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};
use stepin::{Aim, Query, Run, Size, World};
use stepin_actors::ledger::line::{Line, MAX_LINE};
use stepin_actors::model::view::agent_view;

use crate::{EXPANSION, LIMIT, mutated, noise, seeded};

/// The lines of a real journal.
static LINES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let home = tempfile::tempdir().unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let world = World::builder(&home).confine(false).start().await.unwrap();
        let (person, aim) = (world.person(), Aim::new("cat", 1));
        person.run(Run::new(["cat"])).await.unwrap();
        let _ = person.shape(aim.clone().with_id("id"), Size::new(0, 90)).await.unwrap();
        let _ = person.drive(aim.clone(), "text").await.unwrap();
        let _ = person.stop(aim).await.unwrap();
        let records = person.records(Query::oldest()).await.unwrap().items;
        world.shutdown().await;
        records.into_iter().map(|record| record.line).collect()
    })
});

fn lines() -> Vec<Vec<u8>> {
    LINES.iter().map(|line| line.clone().into_bytes()).collect()
}

/// Takes a line as far as the product would. Says whether it is a record.
fn is_record(bytes: &[u8]) -> bool {
    let mut is_record = false;
    let used = measure(|| {
        let record = Line::parse(bytes).and_then(|line| line.record());
        is_record = record.inspect(|record| drop(agent_view(record))).is_ok();
    });
    assert!(used.bytes_max as usize <= LIMIT + EXPANSION * bytes.len().min(MAX_LINE));
    is_record
}

/// The line with its hash made right again, so that it gets past the first check.
fn rehashed(line: &[u8]) -> Vec<u8> {
    let hashed = &line[..line.len().saturating_sub(r#","hash":""}"#.len() + 64)];
    [hashed, format!(r#","hash":"{}"}}"#, const_hex::encode(Sha256::digest(hashed))).as_bytes()]
        .concat()
}

#[test]
fn what_is_mutated_parses_when_it_is_not() {
    assert!(LINES.len() >= 9);
    assert!(lines().iter().all(|line| is_record(line) && rehashed(line) == *line));
}

#[test]
fn a_line_past_the_limit_is_no_record() {
    let with = |member: String| rehashed(LINES[0].replacen("\"format\"", &member, 1).as_bytes());
    let padded = |length| with(format!("{}\"format\"", " ".repeat(length)));
    assert!(is_record(&padded(1000)) && !is_record(&padded(MAX_LINE)));
}

#[test]
fn no_unknown_member_makes_a_line_panic() {
    let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    for value in [&*deep, "1e999", r#""\ud800""#] {
        let line = LINES[0].replacen("\"format\"", &format!("\"x\":{value},\"format\""), 1);
        let record = Line::parse(&rehashed(line.as_bytes())).unwrap().record().unwrap();
        assert!(agent_view(&record).json.contains(r#""kind":"world-created@1""#));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_changed_line_is_no_record(bytes in prop_oneof![noise(), mutated(lines())]) {
        prop_assert_eq!(is_record(&bytes), lines().contains(&bytes));
    }

    #[test]
    fn a_changed_line_with_a_true_hash_is_json_or_no_record(bytes in mutated(lines())) {
        let line = rehashed(&bytes);
        prop_assert!(!is_record(&line) || serde_json::from_slice::<IgnoredAny>(&line).is_ok());
    }
}
