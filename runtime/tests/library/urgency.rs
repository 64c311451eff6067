//! Nothing delays STOP or FREEZE.

use stepin::Query;
use stepin::faults::StoragePoint;

use crate::support::*;

/// Freezes, thaws and stops a worker. The test hangs if that waits for whatever is stalled.
async fn takes_its_power(rig: &Rig, name: &str) {
    let swept = rig.person.freeze(Some(name)).await.unwrap();
    applied(swept[0].answer.clone());
    rig.person.thaw(Some(name)).await.unwrap();
    applied(rig.person.stop(rig.person.worker(name).await.unwrap().aim()).await);
}

#[test]
fn a_stalled_reader_of_the_ledger_does_not() {
    in_world(async |rig| {
        rig.cat("other").await;
        let stall = rig.storage.on(StoragePoint::JournalRead).always().stall();
        let reader = rig.world().reader();
        let read = tokio::spawn(async move { reader.records(Query::newest()).await });
        stall.fired().await;
        takes_its_power(rig, "other").await;
        assert!(!read.is_finished());
    });
}

#[test]
fn a_stalled_look_for_an_id_does_not() {
    in_world(async |rig| {
        let aim = rig.cat("agent").await.aim().with_id("once");
        rig.cat("other").await;
        rig.applies(aim.clone(), WIDE).await;
        let stall = rig.storage.on(StoragePoint::JournalRead).always().stall();
        let repeat = rig.shape_aside(aim, WIDE);
        stall.fired().await;
        takes_its_power(rig, "other").await;
        assert!(!repeat.is_finished());
    });
}

#[test]
fn a_stalled_payload_of_another_agent_does_not() {
    in_world(async |rig| {
        rig.cat("other").await;
        let stall = rig.storage.on(StoragePoint::PayloadWrite).always().stall();
        let buyer = rig.buyer();
        let call = tokio::spawn(async move { buyer.request(order("1", "tea")).await });
        stall.fired().await;
        takes_its_power(rig, "other").await;
        assert!(!call.is_finished());
    });
}
