//! Looks at a terminal after a SHAPE whose outcome is unknown. That settles nothing.

use stepin_host::protocol::{Ask, Reply};

use crate::model::InterventionRef;
use crate::model::commands::Observe;
use crate::orchestration::Context;

/// How often an observation is tried. The next start tries again.
const LOOKS: usize = 5;

impl Context {
    /// Looks at the terminal of an unresolved SHAPE, and records once what it sees.
    pub(crate) async fn observe(&self, reference: InterventionRef) {
        // Looking changes nothing, so a look that a busy or failing runtime missed is taken again.
        for _ in 0..LOOKS {
            if self.try_to_observe(reference).await != Some(false) {
                return;
            }
            tokio::time::sleep(self.deadlines.witness).await;
        }
    }

    /// Says whether it was recorded, or nothing if there is nothing to observe.
    async fn try_to_observe(&self, reference: InterventionRef) -> Option<bool> {
        let open = self.ledger.state(|state| state.interventions.get(reference).cloned())?;
        let desk = self.desks.get(&open.target_actor).filter(|_| open.unobserved.is_some())?;
        let generation =
            Some(desk.launch.worker_generation).filter(|now| *now == open.worker_generation)?;
        desk.sees(self.deadlines.host, |sight| sight.linked || sight.gone).await;
        let Ok(Reply::Status(status)) = desk.read(self.deadlines.host, Ask::Status).await else {
            return desk.sight.borrow().host.is_some().then_some(false);
        };
        Some(self.commit(Observe { reference, generation, seen: status.size }).await.is_ok())
    }
}
