//! The home that version 0.1.0 wrote, which every later version must open. Never edit it.

use std::collections::BTreeSet;

use stepin::{Code, EffectAnswer, Query, World};

use crate::support::*;

#[test]
fn it_verifies_opens_whole_and_takes_a_new_record() {
    patiently(async {
        let home = old_home();
        let report = verifies(home.path());
        assert_eq!((report.records, report.signed_through), (OLD_RECORDS, OLD_RECORDS));

        let world = World::builder(&home).deadlines(generous()).start().await.unwrap();
        let person = world.person();
        let buyer = world.agent("buyer").unwrap();
        let status = person.status().await.unwrap();
        assert_eq!((status.damage, status.records, status.unresolved), (None, OLD_RECORDS, 1));
        let records = person.records(Query::oldest().limit(200)).await.unwrap().items;
        let kinds: BTreeSet<_> = records.iter().map(|record| record.body.kind()).collect();
        assert_eq!(kinds.len(), 27);

        // Its ids are still spent.
        assert_eq!(performed(buyer.request(order("forgotten", "cake")).await).status, Some(201));
        turned_away(buyer.request(order("denied", "yacht")).await, Code::ApprovalDenied);
        let late = buyer.request(order("late", "tea")).await;
        assert!(matches!(late, Ok(EffectAnswer::Reconciled { .. })), "{late:?}");

        person.freeze(None).await.unwrap();
        world.shutdown().await;
        assert_eq!(verifies(home.path()).signed_through, OLD_RECORDS + 1);
    });
}
