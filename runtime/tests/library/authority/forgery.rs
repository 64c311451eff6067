//! Even with the world's key, a ledger cannot be made to hold an attempt without authority.

use std::fs;

use stepin::records::{Checkpoint, Head, Stance};
use stepin::{Digest, Flaw};

use super::*;

/// Makes `records` the journal, chained and signed anew, and gives what `verify` finds.
fn resigned(rig: &Rig, records: Vec<Value>) -> Option<Flaw> {
    let (mut head, mut journal) = (Head::default(), String::new());
    for mut record in records {
        let (seq, members) = (head.seq + 1, record.as_object_mut().unwrap());
        let [at, kind, ..] = ["at", "kind", "id", "seq", "batch", "prev", "hash"]
            .map(|key| members.remove(key).unwrap());
        let (id, prev, rest) = (stepin::RecordId(seq), head.hash, record.to_string());
        let rest = &rest[1..rest.len() - 1];
        let line = format!(
            r#"{{"id":"{id}","seq":{seq},"at":{at},"batch":{seq},"prev":"{prev}","kind":{kind},{rest}"#
        );
        head = Head { seq, hash: Digest::of(line.as_bytes()) };
        journal += &format!("{line},\"hash\":\"{}\"}}\n", head.hash);
    }
    fs::write(&rig.files("ledger")[0], journal).unwrap();

    let read = |name| fs::read(rig.home().join(name)).unwrap();
    let root: Checkpoint = serde_json::from_slice(&read("root")).unwrap();
    let message = Checkpoint::message(&root.world_ref, root.world_generation, head);
    let signature = SecretKey::parse(&read("key")).unwrap().sign(message.as_bytes());
    let root = Checkpoint { seq: head.seq, hash: head.hash, signature, ..root };
    fs::write(rig.home().join("root"), json!(root).to_string()).unwrap();
    Verify::new(rig.home()).run().flaw
}

/// The first record of a kind.
fn first<'a>(records: &'a mut [Value], kind: &str) -> &'a mut Value {
    records.iter_mut().find(|record| record["kind"].as_str().unwrap().contains(kind)).unwrap()
}

#[test]
fn verify_names_an_attempt_that_lacks_its_authority() {
    rig::in_world(async |rig| {
        let seats = ["w", "x", "y", "z"].map(signer);
        for Signer { name, key } in &seats {
            rig.person.seat(name.as_str(), key.public(), name.as_str(), None).await.unwrap();
        }
        raise(rig, Mode::Quorum).await;
        rig.person.grant(to_list(&["a"], 2)).await.unwrap();
        let narrow = Granting::new(["b"], 1, HOUR).scope(Class::Command, "date");
        let narrow = rig.person.grant(narrow).await.unwrap().remove(0).grant.terms.scope_hash;
        assert!(is_allowed(rig, "a", "1").await && is_allowed(rig, "a", "2").await);
        let voted = ask(rig, "a", "voted").await;
        for seat in &seats[..3] {
            let request = voted.waiting();
            let vote = seat.vote(
                &seal(rig, seat),
                request.reference,
                request.display_hash,
                Stance::Approve,
            );
            rig.world().council().vote(vote).await.unwrap();
        }
        voted.goes_ahead().await;
        let approved = ask(rig, "a", "approved").await;
        rig.person
            .approve(approved.waiting().reference, approved.waiting().display_hash)
            .await
            .unwrap();
        approved.goes_ahead().await;
        rig.person.freeze(None).await.unwrap();
        rig.shutdown().await;

        let honest: Vec<_> = rig.verified_lines().iter().map(|line| rig::json(line)).collect();
        assert_eq!(resigned(rig, honest.clone()), None);
        let names = |id: &str, what: &str, forge: &dyn Fn(&mut Vec<Value>)| {
            let mut records = honest.clone();
            forge(&mut records);
            let flaw = resigned(rig, records.clone()).expect("the forgery passed");
            let named = &records[flaw.record.unwrap().0 as usize - 1];
            assert_eq!(named["kind"], "capability-effect-attempt@1", "{flaw}");
            assert!(named["invocation_id"] == id && flaw.what.contains(what), "{flaw}: {named}");
        };
        let lacks = "lacks the authority";
        for (id, member, value) in [
            ("2", "budget", json!(1)),
            ("1", "shadow", json!(true)),
            ("1", "actors", json!(["b"])),
            ("1", "class", json!("http")),
            ("1", "expires_at", json!("2020-01-01T00:00:00Z")),
        ] {
            names(id, lacks, &|records| first(records, "grant")[member] = value.clone());
        }
        names("1", "scope", &|records| first(records, "grant")["scope_hash"] = json!(narrow));
        names("1", lacks, &|records| records.retain(|it| it["kind"] != "authority-mode@1"));
        names("voted", lacks, &|records| records.retain(|it| it["seat"] != "w"));
        let is_approval =
            |it: &Value| it["decision"].is_string() && it["invocation_id"] == "approved";
        names("approved", lacks, &|records| records.retain(|it| !is_approval(it)));
        names("approved", "no request that is waiting", &|records| {
            let last = records.len() - 1;
            records.swap(last - 1, last);
        });
    });
}
