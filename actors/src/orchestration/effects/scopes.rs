//! Which grants reach a payload. It takes the disk to say, so it is worked out before the decision.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::job::Unstored;
use crate::model::approval::Payload;
use crate::model::effects::Draft;
use crate::model::scope::{Scope, covers};
use crate::model::{Digest, Name, Refusal, State};
use crate::orchestration::Context;

/// The grants that are for this actor and class, each with the payload that holds its scopes.
pub(super) fn candidates(state: &State, draft: &Draft) -> Vec<(Name, Digest)> {
    let now = Timestamp::now();
    let grants = state
        .authority
        .grants
        .values()
        .filter(|grant| grant.is_for(&draft.actor, draft.class, now));
    grants.map(|grant| (grant.terms.grant_ref.clone(), grant.terms.scope_hash)).collect()
}

impl Context {
    /// Those of `grants` that reach the payload, which is stored unless it is given.
    pub(super) async fn covering(
        &self,
        grants: &[(Name, Digest)],
        payload: Digest,
        unstored: Option<Arc<Unstored>>,
    ) -> Result<Vec<Name>, Refusal> {
        if grants.is_empty() {
            return Ok(Vec::new());
        }
        let grants = grants.to_vec();
        self.digest(move |ledger| {
            let payload = match unstored {
                Some(parts) => Payload::parse(&parts.canonical)?,
                None => Payload::parse(&ledger.payloads().get(payload)?)?,
            };
            let reaches = |scope_hash| {
                let scopes: Vec<Scope> =
                    serde_json::from_slice(&ledger.payloads().get(scope_hash).ok()?).ok()?;
                covers(&scopes, &payload, resolve).then_some(())
            };
            Ok(grants
                .into_iter()
                .filter_map(|(name, scope_hash)| reaches(scope_hash).map(|()| name))
                .collect())
        })
        .await
    }
}

/// Where a path leads, through `..` and links, though its last parts may not exist yet.
fn resolve(path: &Path) -> Option<PathBuf> {
    // A link that dangles exists by this test and cannot be resolved, so it matches nothing.
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let rest = path.strip_prefix(existing).ok()?;
    // These lead elsewhere for the agent than they do here.
    let is_per_process = ["/proc", "/dev"].iter().any(|root| path.starts_with(root));
    let is_plain =
        !is_per_process && rest.components().all(|part| matches!(part, Component::Normal(_)));
    is_plain
        .then_some(existing.canonicalize().ok()?.components().chain(rest.components()).collect())
}
