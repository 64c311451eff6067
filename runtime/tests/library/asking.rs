//! Asking for effects and deciding them, for the topics that need some.

use std::fs;
use std::path::Path;

use stepin::records::Finding;
use stepin::{
    Agent, EffectAnswer, Findings, Performed, Proposal, Ref, Refusal, Report, RequestInfo, Verify,
};
use tokio::task::JoinHandle;

use crate::rig::*;

pub type Answered = Result<EffectAnswer, Refusal>;

/// An order for `item`, which the agent would place itself.
pub fn order(id: &str, item: &str) -> Proposal {
    Proposal::new(id, format!(r#"{{"order":"{item}"}}"#))
}

impl Rig {
    pub fn buyer(&self) -> Agent {
        self.world().agent("buyer").unwrap()
    }

    /// Waits until a request with this id is pending.
    pub async fn listed(&self, id: &str) -> RequestInfo {
        let is_it = |request: &RequestInfo| request.id.as_str() == id;
        eventually(async || self.person.pending().await.unwrap().into_iter().find(is_it)).await
    }

    /// Orders `item`, and leaves the request pending.
    pub async fn ordering(&self, id: &str, item: &str) -> (RequestInfo, JoinHandle<Answered>) {
        let (agent, proposal) = (self.buyer(), order(id, item));
        let call = tokio::spawn(async move { agent.request(proposal).await });
        (self.listed(id).await, call)
    }

    pub async fn allow(&self, request: &RequestInfo) {
        self.person.approve(request.reference, request.display_hash).await.unwrap();
    }

    /// Orders `item`, and has that approved and spent.
    pub async fn ordered(&self, id: &str, item: &str) -> Ref {
        let (request, call) = self.ordering(id, item).await;
        self.allow(&request).await;
        assert_eq!(call.await.unwrap(), Ok(EffectAnswer::GoAhead));
        request.reference
    }

    /// A finding about the effect as it stands.
    pub async fn findings(&self, reference: Ref) -> Findings {
        let snapshot = self.person.show(reference).await.unwrap().snapshot;
        let reason = "the shop lists it".into();
        Findings { snapshot, finding: Finding::Completed, reason, evidence: Vec::new() }
    }
}

#[track_caller]
pub fn performed(answer: Answered) -> Performed {
    match answer {
        Ok(EffectAnswer::Done(performed)) => performed,
        other => panic!("a result was expected, not {other:?}"),
    }
}

#[track_caller]
pub fn verifies(directory: &Path) -> Report {
    let report = Verify::new(directory).run();
    assert_eq!((report.ok, &report.flaw), (true, &None));
    report
}

/// Every regular file below `directory`, by its path within that, in order.
pub fn contents(directory: &Path) -> Vec<(String, Vec<u8>)> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
        let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
        if path.is_dir() {
            let within = contents(&path).into_iter();
            files.extend(within.map(|(path, bytes)| (format!("{name}/{path}"), bytes)));
        } else if path.is_file() {
            files.push((name, fs::read(path).unwrap()));
        }
    }
    files.sort();
    files
}

pub fn copy_files(from: &Path, to: &Path) {
    for (path, bytes) in contents(from) {
        fs::create_dir_all(to.join(&path).parent().unwrap()).unwrap();
        fs::write(to.join(path), bytes).unwrap();
    }
}
