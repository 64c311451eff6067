//! Arbitrary and mutated frames and journal lines: no panic, and no allocation past the limit.

use std::sync::LazyLock;

use allocation_counter::measure;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;
use sha2::{Digest, Sha256};
use stepin::server::{AgentCall, Call, Job, PersonCall, Reading};
use stepin::{
    Account, Aim, Class, Exec, Granting, Http, Outcome, Proposal, Query, Run, Size, World,
};
use stepin_actors::ledger::line::{Line, MAX_LINE};
use stepin_actors::model::view::agent_view;
use stepin_host::frame::{self, FrameError, MAX_FRAME};
use stepin_host::protocol::{Hello, Report, Request, Welcome};
use stepin_host::viewer::ViewerAsk;

const LIMIT: usize = 4096;
/// A parsed value may take this many times the room of its text: `[0,0,…]` has the most.
const EXPANSION: usize = 64;

/// The lines of a real journal.
static LINES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let home = tempfile::tempdir().unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let world = World::builder(&home).start().await.unwrap();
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

fn messages() -> Vec<Vec<u8>> {
    let basis = json!({"attachment_ref": "a", "attachment_epoch": 1, "carrier_epoch": "c", "pty_epoch": "p"});
    let act = |act| json!({"id": 1, "ask": {"act": {"seq": 2, "basis": basis, "act": act}}});
    let program =
        json!({"argv": ["sh", {"base64": "/w=="}], "directory": "/", "environment": [["A", "b"]]});
    let size = json!({"rows": 24, "cols": 80});
    let all = [
        act(json!({"resize": size})),
        act(json!({"send": {"base64": "/w=="}})),
        json!({"start": {"program": program, "size": size, "await_viewer": false}}),
        json!({"reply": [1, {"typed": {"bytes_at_most": 64, "foreground": ["sh"]}}]}),
        json!({"viewing": 3}),
        json!({"notice": "text"}),
    ];
    let calls = calls().map(|call| json!(call));
    all.iter().chain(&calls).map(|message| message.to_string().into_bytes()).collect()
}

/// What clients say to the server.
fn calls() -> [Call; 8] {
    let effect = |job| AgentCall::Effect(Box::new(job)).into();
    let mut exec = json!(Exec::new("id", ["true"]));
    // It inherits the whole environment, which may not fit the limit.
    exec["program"]["environment"] = json!([]);
    let grant = Granting::new(["agent"], 1, std::time::Duration::MAX).scope(Class::Command, "git");
    let (seat, signature) = ("seat", "ab".repeat(64));
    let red = json!({"council": {"red": {"sentinel": seat, "epoch": 1, "signature": signature}}});
    [
        Reading::Records { query: Query::newest().worker("agent"), wait: true }.into(),
        PersonCall::Grant(grant).into(),
        PersonCall::Approve {
            reference: "ef_0123456789abcdef".parse().unwrap(),
            hash: "ab".into(),
        }
        .into(),
        effect(Job::Exec(serde_json::from_value(exec).unwrap())),
        effect(Job::Http(
            Http::new("id", "POST", "http://localhost/").header("a", "b").body([255]),
        )),
        effect(Job::Request(Proposal::new("id", "{}"))),
        AgentCall::Report(Account::new("id", Outcome::Applied).status(1).output("text")).into(),
        serde_json::from_value(red).unwrap(),
    ]
}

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

fn lines() -> Vec<Vec<u8>> {
    LINES.iter().map(|line| line.clone().into_bytes()).collect()
}

fn noise() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 0..300)
}

/// Frames whose headers are true, or announce anything at all.
fn frames() -> impl Strategy<Value = Vec<u8>> {
    let lie = prop_oneof![any::<u32>(), 0..2 * MAX_FRAME as u32, 0..2 * LIMIT as u32];
    let body = prop_oneof![noise(), mutated(messages())];
    let frame = (body, prop::option::weighted(0.3, lie), prop::bool::weighted(0.3));
    let frame = frame.prop_map(|(body, lie, continues)| {
        let header = lie.unwrap_or(body.len() as u32) | u32::from(continues) << 31;
        [&header.to_be_bytes()[..], &body].concat()
    });
    prop::collection::vec(frame, 1..5).prop_map(|frames| frames.concat())
}

/// Whether `bytes` hold a `T`, and the most memory that finding out took.
fn read<T: DeserializeOwned>(bytes: &[u8]) -> (bool, usize) {
    let mut result = Err(FrameError::Closed);
    let used = measure(|| result = frame::read_blocking::<T>(&mut &*bytes, LIMIT).map(drop));
    (result.is_ok(), used.bytes_max as usize)
}

fn read_as_each(bytes: &[u8]) -> [(bool, usize); 6] {
    [
        read::<Request>,
        read::<Report>,
        read::<Hello>,
        read::<Welcome>,
        read::<ViewerAsk>,
        read::<Call>,
    ]
    .map(|read| read(bytes))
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
    [hashed, format!(r#","hash":"{}"}}"#, hex::encode(Sha256::digest(hashed))).as_bytes()].concat()
}

#[test]
fn what_is_mutated_parses_when_it_is_not() {
    assert!(LINES.len() >= 9);
    assert!(lines().iter().all(|line| is_record(line) && rehashed(line) == *line));
    for message in messages() {
        let frame = [&(message.len() as u32).to_be_bytes()[..], &message].concat();
        assert!(read_as_each(&frame).iter().any(|(parses, _)| *parses));
    }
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
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_frame_allocates_past_its_limit(bytes in prop_oneof![1 => noise(), 4 => frames()]) {
        // Skipping a value takes a byte for each open bracket, beside the message itself.
        prop_assert!(read::<IgnoredAny>(&bytes).1 <= 3 * LIMIT);
        for (_, used) in read_as_each(&bytes) {
            prop_assert!(used <= EXPANSION * LIMIT);
        }
    }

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
