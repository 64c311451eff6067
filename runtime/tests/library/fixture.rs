//! The home that version 0.1.0 wrote, which every later version must open. Never edit it.

use std::collections::BTreeSet;
use std::path::Path;

use stepin::{Code, EffectAnswer, Query, World};
use tempfile::TempDir;

use crate::asking::*;
use crate::rig::*;

pub const RECORDS: u64 = 63;

/// A copy of the home.
pub fn old_home() -> TempDir {
    let home = tempfile::tempdir().unwrap();
    copy_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0"), home.path());
    home
}

#[test]
fn it_verifies_opens_whole_and_takes_a_new_record() {
    patiently(async {
        let home = old_home();
        let report = verifies(home.path());
        assert_eq!((report.records, report.signed_through), (RECORDS, RECORDS));

        let world = World::builder(&home).deadlines(generous()).start().await.unwrap();
        let (person, buyer) = (world.person(), world.agent("buyer").unwrap());
        let status = person.status().await.unwrap();
        assert_eq!((status.damage, status.records, status.unresolved), (None, RECORDS, 1));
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
        assert_eq!(verifies(home.path()).signed_through, RECORDS + 1);
    });
}

#[test]
fn the_format_page_has_every_kind_and_every_member_in_it() {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/format.md");
    let page = std::fs::read_to_string(page).unwrap();
    let files = contents(&old_home().path().join("ledger"));
    let text: String = files.iter().map(|(_, bytes)| str::from_utf8(bytes).unwrap()).collect();
    let members = |line| json(line).as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let kinds = stepin::records::Body::KINDS.iter().map(ToString::to_string);
    for word in text.lines().flat_map(members).chain(kinds) {
        assert!(page.contains(&format!("`{word}`")), "docs/format.md lacks {word}");
    }
}
