//! What an agent can make a world hold.

use std::time::Duration;

use stepin::{Account, Code, EffectAnswer, Limits, Outcome, Query, Run};

use crate::support::*;

const HOUR: Duration = Duration::from_secs(3600);

/// A command that the buyer's grant allows, whose payload takes 100 KiB.
fn bulky(id: u32) -> stepin::Proposal {
    let payload = serde_json::json!({ "argv": ["ls", format!("{id}{}", "x".repeat(99 << 10))] });
    stepin::Proposal::new(id, payload.to_string())
}

#[test]
fn past_its_quota_an_agent_is_refused_by_name_and_everyone_else_goes_on() {
    in_world_with(
        |builder| builder.payload_quota(350 << 10),
        async |rig| {
            let worker = rig.cat("buyer").await;
            rig.grant_ls(HOUR).await;
            for id in 0..3 {
                assert_eq!(rig.buyer().request(bulky(id)).await, Ok(EffectAnswer::GoAhead));
            }
            let stored = rig.files("payloads");
            turned_away(rig.buyer().request(bulky(3)).await, Code::QuotaExceeded);
            // Its outcomes are still recorded, without the output that does not fit.
            let output = Account::new(0, Outcome::Applied).output("y".repeat(99 << 10));
            rig.buyer().report(output).await.unwrap();
            assert!(performed(rig.buyer().request(bulky(0)).await).cut);
            rig.crash().await;
            rig.start().await;
            turned_away(rig.buyer().request(bulky(3)).await, Code::QuotaExceeded);
            assert_eq!(rig.files("payloads"), stored);

            rig.applies(worker.aim(), WIDE).await;
            let other = rig.world().agent("other").unwrap();
            let call = tokio::spawn(async move { other.request(bulky(4)).await });
            rig.allow(&rig.listed("4").await).await;
            assert_eq!(call.await.unwrap(), Ok(EffectAnswer::GoAhead));

            assert_eq!(rig.person.prune(Duration::ZERO).await.unwrap().deleted, 1);
            assert_eq!(rig.buyer().request(bulky(3)).await, Ok(EffectAnswer::GoAhead));
            turned_away(rig.buyer().request(bulky(5)).await, Code::QuotaExceeded);

            assert_eq!(rig.files("agents").len(), 2);
            applied(rig.person.stop(worker.aim()).await);
            rig.cat("buyer").await;
            assert_eq!(rig.files("agents").len(), 1);
            rig.grant_ls(HOUR).await;
            assert_eq!(rig.buyer().request(bulky(5)).await, Ok(EffectAnswer::GoAhead));
        },
    );
}

/// The snapshot that a clean stop leaves, as the length of its state and the number of its lists
/// that are a name's.
async fn snapshot(rig: &mut Rig) -> (usize, usize) {
    rig.shutdown().await;
    let text = std::fs::read_to_string(rig.home().join("index/snapshot")).unwrap();
    rig.start().await;
    let state = json(text.lines().nth(1).unwrap())["state"].to_string();
    (state.replace(|c: char| c.is_ascii_digit(), "").len(), text.matches(r#"{"o":[""#).count())
}

#[test]
fn the_snapshot_does_not_grow_with_removed_workers_and_their_history_stays() {
    let limits = Limits { index_every: 16, ..Limits::default() };
    in_world_with(
        |builder| builder.limits(limits),
        async |rig| {
            let mut sizes = Vec::new();
            for (round, names) in [(1, 0..2), (2, 0..20)] {
                for name in names.map(|nth| format!("job-{nth}")) {
                    let worker = rig.person.run(Run::new(["cat"]).name(&name)).await.unwrap();
                    assert_eq!(
                        worker.generation,
                        if name.len() == 5 && *name < *"job-2" { round } else { 1 }
                    );
                    applied(rig.person.stop(worker.aim()).await);
                    rig.person.remove(&name).await.unwrap();
                }
                sizes.push(snapshot(rig).await);
            }
            // A name or a key may have fewer digits than another.
            assert!(sizes[1].0 < sizes[0].0 + 60 && sizes[1].1 == 0, "{sizes:?}");
            for (name, runs) in [("job-1", 2), ("job-19", 1), ("job-20", 0)] {
                let page = rig.person.records(Query::newest().worker(name)).await.unwrap();
                assert_eq!((page.total, page.items.len() as u64), (6 * runs, 6 * runs));
            }
        },
    );
}

#[test]
fn the_snapshot_does_not_grow_with_abandoned_calls_and_they_stay_unresolved() {
    in_world(async |rig| {
        rig.cat("buyer").await;
        rig.grant_ls(1000 * HOUR).await;
        let mut sizes = Vec::new();
        for ids in [0..2, 2..20] {
            for id in ids {
                for abandoned in [format!("silent-{id}"), format!("unsure-{id}")] {
                    let asked = rig.buyer().request(command(&abandoned, &format!("ls {id}"))).await;
                    assert_eq!(asked, Ok(EffectAnswer::GoAhead));
                }
                let unsure = Account::new(format!("unsure-{id}"), Outcome::Indeterminate);
                rig.buyer().report(unsure).await.unwrap();
                rig.ordering(&format!("waiting-{id}"), "tea").await.1.abort();
            }
            rig.clock.suspend(2 * HOUR);
            assert_eq!(rig.person.pending().await.unwrap(), []);
            sizes.push(snapshot(rig).await.0);
        }
        assert!(sizes[1] < sizes[0] + 60, "{sizes:?}");

        let unresolved = async |query: Query| rig.person.unresolved(query).await.unwrap();
        let page = unresolved(Query::oldest().limit(3)).await;
        assert_eq!((page.total, rig.person.status().await.unwrap().unresolved), (40, 40));
        assert_eq!(unresolved(Query::newest().worker("other")).await.total, 0);
        let reference = page.items[0].lead().body.subject().reference().unwrap();
        turned_away(rig.person.forget(reference).await, Code::PayloadInUse);
        let reference = reference.try_into().unwrap();
        rig.person.reconcile(reference, rig.findings(reference).await).await.unwrap();
        let after = unresolved(Query::oldest().worker("buyer").limit(2)).await;
        assert_eq!((after.total, &after.items[..]), (39, &page.items[1..]));
        assert_eq!(rig.person.workers().await.unwrap()[0].unknown, 39);
    });
}
