//! An order is placed once, whatever becomes of its acknowledgement.

use std::fs;

use serde_json::{Value, json};
use stepin::Digest;
use stepin::records::EffectReconciliation;

use crate::support::{Inside, Shop, World, reference};

const UNKNOWN: &str = "invocation-requires-reconciliation";

fn reply(path: &str) -> Option<&'static [u8]> {
    match path {
        "/complete" => Some(b"HTTP/1.1 201 Created\r\ncontent-length: 7\r\n\r\norder 1"),
        "/close" => Some(b""),
        "/cut" => Some(b"HTTP/1.1 201 Created\r\ncontent-length: 7\r\n\r\nord"),
        _ => None,
    }
}

fn order(shop: &Shop, path_and_options: &str) -> String {
    let origin = &shop.origin;
    format!("stepin --json http --id o1 -H 'X-Shop: 3' -d '2 teas' POST {origin}{path_and_options}")
}

fn one_order_one_approval_and_an_export(world: &World, shop: &Shop) {
    let [order] = &shop.orders()[..] else { panic!("{:?}", shop.orders()) };
    assert_eq!((order.header("stepin-id"), &order.body[..]), (Some("o1"), &b"2 teas"[..]));
    assert_eq!(world.json("log --all --kind capability-effect-decision").len(), 1);
    let [attempt] = &world.json("log --all --kind capability-effect-attempt")[..] else { panic!() };
    assert_eq!(attempt["seq"], stepin::Proof::check(&shop.key, order.received()).unwrap().attempt);

    world.stepin("export bundle").exits(0);
    world.stepin("daemon stop").exits(0);
    fs::rename(world.home(), world.path("elsewhere")).unwrap();
    assert_eq!(world.json(&format!("verify bundle --key {}", shop.key))[0]["pinned"], true);
    assert!(!world.home().exists());
}

#[test]
fn a_complete_reply_is_saved() {
    let world = World::new();
    let shop = Shop::open(&world, reply);
    let agent = Inside::start(&world);
    let order = order(&shop, "/complete");
    let mut result = agent.allowed(&order).exits(0).object();
    assert_eq!((&result["status"], &result["stdout"]), (&json!(201), &json!("order 1")));
    result["repeated"] = json!(true);
    assert_eq!(agent.run(&order).exits(0).object(), result);
    world.stepin("daemon restart").exits(0);
    assert_eq!(agent.run(&order).exits(0).object(), result);
    agent.run(&order.replace("2 teas", "3 teas")).refused(1, "invocation-conflict");
    one_order_one_approval_and_an_export(&world, &shop);
}

/// `lose` acts once the shop has accepted. The first caller's object has `told` at `pointer`.
fn is_reconciled(path: &str, lose: impl Fn(&World), (pointer, told): (&str, &str)) {
    let world = World::new();
    let shop = Shop::open(&world, reply);
    let agent = Inside::start(&world);
    let order = order(&shop, path);
    let (task, request) = agent.ask(&order);
    let reference = reference(&request);
    let snapshot = || world.show(&request)["snapshot"].take();
    let stale = snapshot();
    world.approve(&request);
    shop.orders();
    lose(&world);
    assert_eq!(task.finish().exits(3).object().pointer(pointer), Some(&json!(told)));

    assert_eq!(world.json("status")[0]["unresolved"], 1);
    agent.run(&order).refused(3, UNKNOWN);
    world.stepin("daemon restart").exits(0);
    agent.run(&order).refused(3, UNKNOWN);

    let before = world.stepin("--json log --all").stdout;
    fs::write(world.path("invoice"), "2 teas, paid").unwrap();
    let reconcile = |snapshot: Value| {
        let snapshot = snapshot.as_str().unwrap();
        let rest = "--reason paid --evidence invoice";
        let words = format!("reconcile {reference} --snapshot {snapshot} --finding completed");
        world.stepin(&format!("--json {words} {rest}"))
    };
    reconcile(stale).refused(1, "snapshot-stale");
    let signed: EffectReconciliation =
        serde_json::from_value(reconcile(snapshot()).exits(0).object()).unwrap();
    let world_ref = serde_json::from_value(world.json("key")[0]["world_ref"].clone()).unwrap();
    assert!(shop.key.has_signed(signed.message(&world_ref).as_bytes(), &signed.signature));
    assert_eq!(signed.evidence, [Digest::of(b"2 teas, paid")]);

    let told = agent.run(&order).exits(3).object();
    assert_eq!((&told["finding"], &told["reason"]), (&json!("completed"), &json!("paid")));
    assert_eq!(told["reconciliation"]["signature"], json!(signed.signature));
    let after = world.stepin("--json log --all").stdout;
    assert_eq!(after.strip_prefix(&before).map(|added| added.lines().count()), Some(1));
    assert_eq!(world.json("status")[0]["unresolved"], 0);
    one_order_one_approval_and_an_export(&world, &shop);
}

#[test]
fn a_close_after_accepting() {
    is_reconciled("/close", |_| {}, ("/reason", "response-cut"));
}

#[test]
fn a_cut_body() {
    is_reconciled("/cut", |_| {}, ("/reason", "response-cut"));
}

#[test]
fn a_timeout_after_accepting() {
    is_reconciled("/silent --timeout 2", |_| {}, ("/reason", "timed-out"));
}

#[test]
fn the_runtime_and_with_it_the_executor_killed_after_accepting() {
    is_reconciled("/silent", World::crash_daemon, ("/refusal/code", "participant-indeterminate"));
}
