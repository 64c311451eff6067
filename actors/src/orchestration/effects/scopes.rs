//! Which grants reach a payload. It takes the disk to say, so it is worked out before the decision.

mod links;
mod protected;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use self::links::resolve;
use self::protected::{is_protected, protected};
use crate::ledger::Home;
use crate::model::approval::{Payload, Subject};
use crate::model::commands::Draft;
use crate::model::scope::{Protected, Rules, Scope, covers};
use crate::model::{Digest, GrantRef, Refusal, State};
use crate::orchestration::{Context, Granting};

/// The grants that are for this actor and class, each with the payload that holds its scopes.
pub(super) fn candidates(state: &State, draft: &Draft, now: Timestamp) -> Vec<(GrantRef, Digest)> {
    let grants = state
        .authority
        .grants
        .values()
        .filter(|grant| grant.is_for(&draft.agent.name, draft.class, now));
    grants.map(|grant| (grant.terms.grant_ref.clone(), grant.terms.scope_hash)).collect()
}

impl Context {
    /// Those of `grants` that reach a payload with this subject.
    pub(super) async fn covering(
        &self,
        grants: &[(GrantRef, Digest)],
        subject: &Arc<Subject>,
    ) -> Result<Vec<GrantRef>, Refusal> {
        if grants.is_empty() {
            return Ok(Vec::new());
        }
        let (grants, subject) = (grants.to_vec(), subject.clone());
        self.read(move |ledger| {
            let protected = protected(ledger.private_paths());
            if subject.touches(&protected) {
                return Ok(Vec::new());
            }
            // A subject has one path at most, and many grants may ask where it leads.
            let place = OnceCell::new();
            let resolve = |path: &Path| place.get_or_init(|| locate(path, &protected)).clone();
            let reaches = |scope_hash| {
                let scopes: Vec<Scope> =
                    serde_json::from_slice(&ledger.payloads().get(scope_hash).ok()?).ok()?;
                covers(&scopes, &subject, Rules::Current, resolve).then_some(())
            };
            Ok(grants
                .into_iter()
                .filter_map(|(name, scope_hash)| reaches(scope_hash).map(|()| name))
                .collect())
        })
        .await
    }
}

impl Granting {
    /// Adds the narrowest scope that allows `payload`: that very command, request or call, or any
    /// change to that one file. `None` if only a person can allow it in the world at `home`.
    pub fn only(self, payload: &Payload, home: &Home) -> Option<Self> {
        let (subject, protected) = (payload.subject(), protected([home.path()]));
        let scope = Scope::only(&subject, |path| locate(path, &protected))?;
        (!subject.touches(&protected)).then(|| self.exact(payload.class(), scope))
    }
}

/// Where a path leads, unless that is protected.
fn locate(path: &Path, protected: &Protected) -> Option<PathBuf> {
    resolve(path).filter(|file| !is_protected(file, protected))
}
