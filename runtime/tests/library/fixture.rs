//! The home and the export that version 0.1.0 wrote, which every later version must open. Never
//! edit them.

use std::collections::BTreeSet;

use stepin::{Code, EffectAnswer, Query, World};

use crate::support::*;

#[test]
fn it_verifies_opens_whole_and_takes_a_new_record() {
    patiently(async {
        let home = old_home();
        let report = verifies(home.path());
        assert_eq!((report.records, report.signed_through), (OLD_RECORDS, OLD_RECORDS));

        let world =
            World::builder(&home).confine(false).deadlines(generous()).start().await.unwrap();
        let person = world.person();
        let buyer = world.agent("buyer").unwrap();
        let status = person.status().await.unwrap();
        assert_eq!((status.damage, status.records, status.unresolved), (None, OLD_RECORDS + 1, 1));
        let records = person.records(Query::oldest().limit(200)).await.unwrap().items;
        let kinds: BTreeSet<_> = records.iter().map(|record| record.body.kind()).collect();
        assert_eq!((kinds.len(), records.last().unwrap().body.kind()), (28, "world-upgraded@1"));

        // Its ids are still spent.
        assert_eq!(performed(buyer.request(order("forgotten", "cake")).await).status, Some(201));
        turned_away(buyer.request(order("denied", "yacht")).await, Code::ApprovalDenied);
        let late = buyer.request(order("late", "tea")).await;
        assert!(matches!(late, Ok(EffectAnswer::Reconciled { .. })), "{late:?}");

        person.freeze(None).await.unwrap();
        world.shutdown().await;
        assert_eq!(verifies(home.path()).signed_through, OLD_RECORDS + 2);
    });
}

/// In it a grant is used by the next worker of its name, and the id of a retry is used again.
#[test]
fn its_export_verifies_by_the_rules_that_it_was_written_under() {
    let export =
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0-export");
    assert!(verifies(&export).payloads > 0);
    let journal = String::from_utf8(contents(&export.join("ledger")).remove(0).1).unwrap();
    assert_eq!(journal.matches(r#""kind":"capability-effect-attempt@1""#).count(), 4);
    assert!(journal.contains(r#""spent_as":"b""#) && journal.contains(r#""invocation_id":"b""#));
}
