//! Finding the hosts that an earlier runtime has left.

use std::collections::BTreeMap;

use crate::ledger::Ledger;

use crate::model::Refusal;
use crate::model::records::Launch;
use crate::model::state::Phase;
use crate::participants::WorkerList;
use crate::participants::workers::{HostFiles, WorkerHandle};

/// Lists each worker that the ledger does, and each host that the ledger has lost sight of. Gives
/// those, and the hosts that a crash kept from being closed. It blocks.
pub(super) fn adopt(ledger: &Ledger) -> Result<(WorkerList, Vec<Launch>), Refusal> {
    let (home, mut listed, mut leftovers) = (ledger.home(), BTreeMap::new(), Vec::new());
    let tagged = HostFiles::make_directory(&home).and_then(|()| HostFiles::tagged(&home));
    let mut tagged = tagged.map_err(|error| home.unusable(&error))?;
    let handle = |launch: Launch, end| {
        // No damage to a payload may keep the world from starting.
        let hash = Some(launch.command_hash).filter(|it| !ledger.payloads().is_displaced(*it));
        let recipe = hash.and_then(|hash| ledger.recipe_at(hash).ok()).unwrap_or_default();
        WorkerHandle::new(launch, recipe.directory, end)
    };
    for worker in ledger.state(|state| state.workers.clone()).all_listed() {
        let end = if let Phase::Ended(end) = worker.phase { Some(end) } else { None };
        listed.insert(worker.launch.worker.clone(), handle(worker.launch.clone(), end));
    }
    tagged.sort_by_key(|launch| launch.worker_generation);
    for launch in tagged {
        let (name, generation) = (launch.worker.clone(), launch.worker_generation);
        if listed.get(&name).is_some_and(|it| it.launch.worker_generation == generation) {
            continue;
        }
        if ledger.last_generation(&name)? < generation {
            listed.insert(name, handle(launch, None));
        } else {
            leftovers.push(launch);
        }
    }
    Ok((WorkerList::new(listed.into_values()), leftovers))
}
