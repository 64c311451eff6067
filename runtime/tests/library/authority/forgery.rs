//! Even with the world's key, a ledger cannot be made to hold an attempt without authority.

use stepin::Flaw;

use super::quorum::{APART, approve, seated};
use super::*;
use crate::support::forger::Forger;

/// Leaves a stopped world in which a grant, a quorum and a person allowed effects before a freeze.
/// Gives the scope of a grant that reaches none of them.
async fn governed(rig: &mut Rig) -> Value {
    embed_agents(rig);
    let seats = seated(rig, APART).await;
    rig.person.grant(to_list(&["a"], 2)).await.unwrap();
    let narrow = Granting::new(["b"], 1, HOUR).scope(Class::Command, "date");
    let narrow = rig.person.grant(narrow).await.unwrap().remove(0).grant.terms.scope_hash;
    assert!(is_allowed(rig, "a", "1").await && is_allowed(rig, "a", "2").await);
    let voted = ask(rig, "a", "voted").await;
    approve(rig, &seats[..3], &voted).await;
    voted.goes_ahead().await;
    let approved = ask(rig, "a", "approved").await;
    rig.allow(approved.waiting()).await;
    approved.goes_ahead().await;
    rig.person.freeze(None).await.unwrap();
    rig.shutdown().await;
    json!(narrow)
}

/// Chains and signs the records anew, and gives what `verify` finds.
fn resigned(forger: &mut Forger) -> Option<Flaw> {
    let key = SecretKey::parse(&std::fs::read(forger.path("key")).unwrap()).unwrap();
    forger.rechain().sign(&key).verify(key.public()).run().flaw
}

/// The first record of a kind.
fn first<'a>(records: &'a mut [Value], kind: &str) -> &'a mut Value {
    records.iter_mut().find(|record| record["kind"].as_str().unwrap().contains(kind)).unwrap()
}

#[test]
fn verify_names_an_attempt_that_lacks_its_authority() {
    in_world(async |rig| {
        let narrow = governed(rig).await;
        let honest = contents(rig.home());
        assert_eq!(resigned(&mut Forger::with(&honest)), None);
        let names = |id: &str, what: &str, forge: &dyn Fn(&mut Vec<Value>)| {
            let mut forger = Forger::with(&honest);
            forge(&mut forger.records);
            let flaw = resigned(&mut forger).expect("the forgery passed");
            let named = &forger.records[flaw.record.unwrap().0 as usize - 1];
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
        names("1", "scope", &|records| first(records, "grant")["scope_hash"] = narrow.clone());
        names("1", lacks, &|records| records.retain(|it| it["kind"] != "authority-mode@1"));
        names("voted", lacks, &|records| records.retain(|it| it["seat"] != "s0"));
        let is_approval =
            |it: &Value| it["decision"].is_string() && it["invocation_id"] == "approved";
        names("approved", lacks, &|records| records.retain(|it| !is_approval(it)));
        names("approved", "no request that is waiting", &|records| {
            let last = records.len() - 1;
            records.swap(last - 1, last);
        });
    });
}
