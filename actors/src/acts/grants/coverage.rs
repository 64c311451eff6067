//! Which grants reach a payload. It takes the disk to say, so it is worked out before the decision.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use crate::boundary::links::resolve;
use crate::boundary::protected::{is_protected, protected};
use crate::model::approval::Subject;
use crate::model::commands::Draft;
use crate::model::scope::{Protected, Rules, Scope, covers};
use crate::model::{Digest, GrantRef, Refusal, State};
use crate::participants::SharedLedger;

/// The grants that are for this actor and class, each with the payload that holds its scopes.
pub(crate) fn candidates(state: &State, draft: &Draft, now: Timestamp) -> Vec<(GrantRef, Digest)> {
    let grants = state
        .authority
        .grants
        .values()
        .filter(|grant| grant.is_for(&draft.agent.name, draft.class, now));
    grants.map(|grant| (grant.terms.grant_ref.clone(), grant.terms.scope_hash)).collect()
}

/// Those of `grants` that reach a payload with this subject.
pub(crate) async fn covering(
    ledger: &SharedLedger,
    grants: &[(GrantRef, Digest)],
    subject: &Arc<Subject>,
) -> Result<Vec<GrantRef>, Refusal> {
    if grants.is_empty() {
        return Ok(Vec::new());
    }
    let (grants, subject) = (grants.to_vec(), subject.clone());
    ledger
        .read(move |ledger| {
            let protected = protected(ledger.private_paths());
            if subject.touches(&protected) {
                return Ok(Vec::new());
            }
            // Many grants may ask where one path leads.
            let places = RefCell::new(HashMap::new());
            let resolve = |path: &Path| {
                let mut places = places.borrow_mut();
                places.entry(path.to_owned()).or_insert_with(|| locate(path, &protected)).clone()
            };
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

/// Where a path leads, unless that is protected.
pub(super) fn locate(path: &Path, protected: &Protected) -> Option<PathBuf> {
    resolve(path).filter(|file| !is_protected(file, protected))
}
