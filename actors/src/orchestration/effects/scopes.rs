//! Which grants reach a payload. It takes the disk to say, so it is worked out before the decision.

use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use crate::model::approval::Subject;
use crate::model::effects::Draft;
use crate::model::scope::{Scope, covers};
use crate::model::{Digest, Name, Refusal, State};
use crate::orchestration::Context;

/// As many as Linux follows in one path.
const MAX_LINKS: u32 = 40;

/// The grants that are for this actor and class, each with the payload that holds its scopes.
pub(super) fn candidates(state: &State, draft: &Draft, now: Timestamp) -> Vec<(Name, Digest)> {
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
        grants: &[(Name, Digest)],
        subject: &Arc<Subject>,
    ) -> Result<Vec<Name>, Refusal> {
        if grants.is_empty() {
            return Ok(Vec::new());
        }
        let (grants, subject) = (grants.to_vec(), subject.clone());
        self.read(move |ledger| {
            let reaches = |scope_hash| {
                let scopes: Vec<Scope> =
                    serde_json::from_slice(&ledger.payloads().get(scope_hash).ok()?).ok()?;
                covers(&scopes, &subject, resolve).then_some(())
            };
            Ok(grants
                .into_iter()
                .filter_map(|(name, scope_hash)| reaches(scope_hash).map(|()| name))
                .collect())
        })
        .await
    }
}

/// Where a path leads for every process and tool, though its last parts may not exist yet.
fn resolve(path: &Path) -> Option<PathBuf> {
    let (mut place, mut links) = (PathBuf::new(), 0);
    for part in path.components() {
        // Some tools drop `link/..` as text, while the kernel follows the link first.
        if part == Component::ParentDir && links > 0 {
            return None;
        }
        step(&mut place, part, &mut links)?;
    }
    // A file's other names may be anywhere, and a device or a pipe leads out by itself.
    let is_alone = |file: Metadata| file.is_dir() || file.is_file() && file.nlink() == 1;
    place.symlink_metadata().map_or(true, is_alone).then_some(place)
}

/// Moves `place` on by one part, as the kernel would.
fn step(place: &mut PathBuf, part: Component, links: &mut u32) -> Option<()> {
    if part == Component::ParentDir {
        return place.is_dir().then(|| _ = place.pop());
    }
    place.push(part);
    match place.symlink_metadata() {
        // Its links lead elsewhere for the agent than they do here.
        _ if place.starts_with("/proc") => None,
        Ok(entry) if entry.is_symlink() => {
            *links += 1;
            let target = place.read_link().ok().filter(|_| *links <= MAX_LINKS)?;
            place.pop();
            target.components().try_for_each(|part| step(place, part, links))
        }
        Ok(_) => Some(()),
        Err(error) => (error.kind() == ErrorKind::NotFound).then_some(()),
    }
}
