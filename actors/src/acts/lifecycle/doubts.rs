//! A start or a removal whose commit was answered "unknown". Its record may have landed all the
//! same, and the list of workers must then follow the ledger.

use std::sync::Arc;

use tokio::time::{sleep, timeout};

use super::start::Lifecycle;
use crate::model::Refusal;
use crate::model::commands::CatchUp;
use crate::model::records::End;
use crate::model::state::Phase;
use crate::participants::terminal::record_run;
use crate::participants::workers::NameClaim;

impl Lifecycle {
    /// Runs for as long as the world does, and resolves each doubt that its caller could not.
    pub(crate) async fn keep(self: Arc<Self>) {
        let mut doubted = self.doubted.subscribe();
        while let Ok(names) = doubted.wait_for(|all| !all.is_empty()).await.map(|all| all.clone()) {
            sleep(self.deadlines.witness).await;
            for claim in names.into_iter().flat_map(|name| self.workers.claim(name)) {
                self.resolve_doubt(&claim).await;
            }
        }
    }

    /// Resolves the doubt about this name, if there is one and the ledger takes records again.
    pub(super) async fn resolve_doubt(&self, claim: &NameClaim) {
        if !self.doubted.borrow().contains(&claim.name) {
            return;
        }
        // Any command is decided behind the one in doubt, and has the ledger recovered.
        let landed = timeout(self.deadlines.witness, self.coordinator.commit(CatchUp)).await;
        if matches!(landed, Ok(Ok(()))) && self.follow_the_ledger(claim).await.is_ok() {
            self.doubted.send_modify(|all| _ = all.remove(&claim.name));
        }
    }

    async fn follow_the_ledger(&self, claim: &NameClaim) -> Result<(), Refusal> {
        let listed = claim.current().map(|worker| worker.launch.worker_generation);
        match (self.ledger.state(|state| state.workers.get(&claim.name).cloned()), listed) {
            // No host was launched for it, or it would be listed.
            (Some(run), _)
                if run.phase == Phase::Starting && listed < Some(run.last_generation) =>
            {
                let end = Some(End::NotStarted);
                record_run(&self.coordinator, &self.ledger, &run.launch, end).await?;
            }
            (None, Some(listed)) => {
                let name = claim.name.clone();
                let on_record =
                    self.ledger.read(move |ledger| ledger.last_generation(&name)).await?;
                // Otherwise a repair has set its start aside, and its terminal records that again.
                if on_record >= listed {
                    self.unlist(claim).await;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
