//! Who may decide: latches, grants, seats and sentinels. Every ledger made here must verify.

mod forgery;
mod freezing;
mod grants;
mod quorum;
mod scopes;
mod sentinels;

use std::time::Duration;

use serde_json::{Value, json};
use stepin::records::Mode;
use stepin::{
    Class, EffectAnswer, Granting, Name, Progress, Proposal, RequestInfo, SecretKey, Signer,
    SigningContext, Swept,
};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::support::*;

const HOUR: Duration = Duration::from_secs(3600);

/// Runs `body` in a new world, whose ledger must then verify.
fn in_verified_world(body: impl AsyncFnOnce(&mut Rig)) {
    in_world(async |rig| {
        embed_agents(rig);
        body(rig).await;
        rig.shutdown().await;
        assert!(verifies(rig.home()).records > 1);
    });
}

/// These agents are the test's own, and need no worker to be given a grant.
fn embed_agents(rig: &Rig) {
    for name in ["a", "b", "c"] {
        rig.world().agent(name).unwrap();
    }
}

/// A grant for what [`listing`] asks.
fn to_list(actors: &[&str], budget: u64) -> Granting {
    Granting::new(actors, budget, HOUR).scope(Class::Command, "ls")
}

fn listing(id: impl ToString) -> Proposal {
    Proposal::new(id, json!({ "command": "ls" }).to_string())
}

/// A request that has either gone ahead or is waiting.
struct Asked {
    /// Present if it waits.
    request: Option<RequestInfo>,
    answer: JoinHandle<Answered>,
}

impl Asked {
    #[track_caller]
    fn waiting(&self) -> &RequestInfo {
        self.request.as_ref().expect("it was to wait for a decision")
    }

    async fn answer(self) -> Answered {
        self.answer.await.unwrap()
    }

    async fn goes_ahead(self) {
        assert_eq!(self.answer().await, Ok(EffectAnswer::GoAhead));
    }
}

/// Asks, and returns once the request has gone ahead or has begun to wait.
async fn ask_for(rig: &Rig, actor: &str, id: &str, payload: Value) -> Asked {
    let (progress, mut heard) = mpsc::channel(8);
    let agent = rig.world().agent(actor).unwrap().watched(progress);
    let proposal = Proposal::new(id, payload.to_string());
    let answer = tokio::spawn(async move { agent.request(proposal).await });
    let request = match heard.recv().await {
        Some(Progress::Started) => None,
        Some(Progress::Waiting) => {
            let mut pending = rig.person.pending().await.unwrap().into_iter();
            Some(pending.find(|it| it.actor.as_str() == actor && it.id.as_str() == id).unwrap())
        }
        _ => panic!("{id} was answered at once: {:?}", answer.await),
    };
    Asked { request, answer }
}

async fn ask(rig: &Rig, actor: &str, id: &str) -> Asked {
    ask_for(rig, actor, id, json!({ "command": "ls" })).await
}

/// Whether [`listing`] goes ahead with no person. Under an id that waits, it is decided afresh.
async fn is_allowed(rig: &Rig, actor: &str, id: &str) -> bool {
    ask(rig, actor, id).await.request.is_none()
}

/// Raises the mode step by step.
async fn raise(rig: &Rig, to: Mode) {
    for mode in [Mode::Policy, Mode::Quorum].into_iter().filter(|mode| *mode <= to) {
        rig.person.set_mode(mode, rig.person.authority().await.unwrap().epoch).await.unwrap();
    }
}

fn signer(name: &str) -> Signer {
    Signer { name: Name::new(name).unwrap(), key: SecretKey::generate().unwrap() }
}

async fn signing_context(rig: &Rig, signer: &Signer) -> SigningContext {
    rig.world().council().signing_context(&signer.name).await.unwrap().0
}

/// The stored records of one kind.
fn records(rig: &Rig, kind: &str) -> Vec<Value> {
    let all = rig.verified_lines().into_iter().map(|line| json(&line));
    all.filter(|record| record["kind"] == format!("{kind}@1")).collect()
}

/// Checks that exactly these workers were swept, and each APPLIED.
#[track_caller]
fn all_applied(swept: Vec<Swept>, workers: &[&str]) {
    assert_eq!(swept.iter().map(|one| one.worker.as_str()).collect::<Vec<_>>(), workers);
    swept.into_iter().for_each(|one| drop(applied(one.answer)));
}
