//! A reply that is lost, and the caller who asks again.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Job, Launch, Puppet, World, kill, pid, signal, until};

const SEND: &str = "send w once --id first --json";

/// Starts a `send` and holds its host still, so that it has an attempt and as yet no outcome.
fn send_under_way(world: &World) -> (Job, u32) {
    let host = pid(&world.worker("w")["host_pid"]);
    signal(host, Signal::SIGSTOP);
    let job = world.command(SEND).start();
    until("the attempt is recorded", || !world.interventions("DRIVE").is_empty());
    (job, host)
}

#[test]
fn a_text_whose_reply_was_lost_arrives_once() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let (job, host) = send_under_way(&world);
    kill(job.child.id());
    assert_eq!(job.finish().stdout, "");
    signal(host, Signal::SIGCONT);
    until("the outcome is recorded", || !world.interventions("DRIVE")[0].1.is_null());
    world.crash_daemon();

    let again = world.stepin(SEND).exits(0).object();
    assert_eq!((&again["outcome"], &again["repeated"]), (&json!("APPLIED"), &json!(true)));
    world.stepin("send w .").exits(0);
    assert_eq!(puppet.hears("."), "once.");
}

#[test]
fn a_text_whose_outcome_was_lost_stays_unknown_until_acknowledged() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let daemon = world.daemon_pid();
    let (job, host) = send_under_way(&world);
    kill(daemon);
    job.finish().refused(3, "participant-indeterminate");
    signal(host, Signal::SIGCONT);

    let again = world.stepin(SEND).exits(3).object();
    assert_eq!((&again["outcome"], &again["recorded"]), (&json!("INDETERMINATE"), &json!(false)));
    world.stepin("send w .").exits(0);
    assert!([".", "once."].contains(&puppet.hears(".").as_str()));

    let reference = again["intervention_ref"].as_str().unwrap();
    let listed = world.stepin("log --unresolved").stdout;
    assert!(listed.contains("UNRESOLVED") && listed.contains(reference), "{listed}");
    assert_eq!(world.json("status")[0]["unresolved"], 1);
    assert_eq!(world.json(&format!("ack {reference}")), [json!({ "acknowledged": [reference] })]);
    assert!(world.json("log --unresolved").is_empty());
    world.stepin(SEND).exits(3);
}

#[test]
fn a_line_that_the_kernel_cuts_short_is_not_applied() {
    let world = World::new();
    world.start("w", "cat >/dev/null");
    let sent = world.command("send w --enter --json").feed(&[b'x'; 5000]).finish().exits(3);
    assert_eq!(sent.object()["reason"], "line-too-long");
}
