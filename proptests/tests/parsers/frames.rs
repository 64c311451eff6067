//! Frames, as hosts, viewers and the daemon read them.

use allocation_counter::measure;
use proptest::prelude::*;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use stepin::requests::{
    ApproveRequest, AskExec, AskHttp, FollowRecords, GiveAccount, MakeGrant, Propose, SignalRed,
};
use stepin::{Account, Class, Exec, Granting, Http, Outcome, Proposal, Query};
use stepin_host::protocol::frame::{self, FrameError, MAX_FRAME};
use stepin_host::protocol::{Event, Hello, Request, Welcome};
use stepin_host::viewer::ViewerAsk;

use crate::{EXPANSION, LIMIT, mutated, noise, seeded};

fn messages() -> Vec<Vec<u8>> {
    let basis = json!({
        "attachment_ref": "a", "attachment_epoch": 1, "carrier_epoch": "c", "pty_epoch": "p",
    });
    let act = |act| json!({"id": 1, "ask": {"act": {"seq": 2, "basis": basis, "act": act}}});
    let program =
        json!({"argv": ["sh", {"base64": "/w=="}], "directory": "/", "environment": [["A", "b"]]});
    let size = json!({"rows": 24, "cols": 80});
    let all = [
        act(json!({"resize": size})),
        act(json!({"send": {"base64": "/w=="}})),
        json!({"start": {"program": program, "size": size, "await_viewer": false, "private": []}}),
        json!({"reply": [1, {"typed": {"bytes_at_most": 64, "foreground": ["sh"]}}]}),
        json!({"viewing": 3}),
        json!({"notice": "text"}),
    ];
    all.iter().chain(&calls()).map(|message| message.to_string().into_bytes()).collect()
}

/// What clients say to the server.
fn calls() -> [Value; 8] {
    let mut exec = json!(Exec::new("id", ["true"]));
    // It inherits the whole environment, which may not fit the limit.
    exec["program"]["environment"] = json!([]);
    let grant = Granting::new(["agent"], 1, std::time::Duration::MAX).scope(Class::Command, "git");
    let (seat, signature) = ("seat", "ab".repeat(64));
    [
        json!(FollowRecords { query: Query::newest().worker("agent") }),
        json!(MakeGrant { granting: grant }),
        json!(ApproveRequest {
            reference: "ef_0123456789abcdef".parse().unwrap(),
            hash: "ab".into()
        }),
        json!({ "exec": exec }),
        json!(AskHttp {
            http: Http::new("id", "POST", "http://localhost/").header("a", "b").body([255])
        }),
        json!(Propose { proposal: Proposal::new("id", "{}") }),
        json!(GiveAccount {
            account: Account::new("id", Outcome::Applied).status(1).output("text")
        }),
        json!({ "red": { "sentinel": seat, "epoch": 1, "signature": signature } }),
    ]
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

fn read_as_each(bytes: &[u8]) -> [(bool, usize); 13] {
    [
        read::<Request>,
        read::<Event>,
        read::<Hello>,
        read::<Welcome>,
        read::<ViewerAsk>,
        read::<FollowRecords>,
        read::<MakeGrant>,
        read::<ApproveRequest>,
        read::<AskExec>,
        read::<AskHttp>,
        read::<Propose>,
        read::<GiveAccount>,
        read::<SignalRed>,
    ]
    .map(|read| read(bytes))
}

#[test]
fn what_is_mutated_parses_when_it_is_not() {
    for message in messages() {
        let frame = [&(message.len() as u32).to_be_bytes()[..], &message].concat();
        assert!(read_as_each(&frame).iter().any(|(parses, _)| *parses));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_frame_allocates_past_its_limit(bytes in prop_oneof![1 => noise(), 4 => frames()]) {
        // Skipping a value takes a byte for each open bracket, beside the message itself.
        prop_assert!(read::<IgnoredAny>(&bytes).1 <= 3 * LIMIT);
        for (_, used) in read_as_each(&bytes) {
            prop_assert!(used <= EXPANSION * LIMIT);
        }
    }
}
