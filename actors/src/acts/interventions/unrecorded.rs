//! STOP and FREEZE while the ledger takes no record. They are law 1's one exception, since both
//! only take away.

use std::sync::Arc;

use futures_util::future::join_all;
use stepin_host::protocol::{Act, UNRECORDED};

use super::deed::Deed;
use super::intervene::{InterventionRunner, Swept};
use crate::ledger::Ledger;
use crate::model::commands::Answer;
use crate::model::{Code, Refusal};
use crate::participants::PersonConnection;
use crate::participants::workers::WorkerHandle;

impl InterventionRunner {
    /// Stops a worker with no record, which is allowed only while the ledger takes none.
    pub async fn stop_unrecorded(
        &self,
        person: &PersonConnection,
        worker: &str,
    ) -> Result<Answer, Refusal> {
        let cause = self.excuse_from_recording(person).await?;
        let stop = Deed::Stop.for_host(&self.parts.deadlines, None);
        self.act_unrecorded(&*self.parts.workers.named(worker)?, stop, cause).await
    }

    /// Stops processes with no record, which is allowed only while the ledger takes none.
    pub async fn freeze_unrecorded(
        &self,
        person: &PersonConnection,
        worker: Option<&str>,
    ) -> Result<Vec<Swept>, Refusal> {
        let cause = self.excuse_from_recording(person).await?;
        let workers = match worker {
            Some(name) => vec![self.parts.workers.named(name)?],
            None => self.parts.workers.all(),
        };
        let freeze = async |worker: &Arc<WorkerHandle>| Swept {
            answer: self.act_unrecorded(worker, Act::Freeze, cause.clone()).await,
            worker: worker.name().clone(),
        };
        Ok(join_all(workers.iter().map(freeze)).await)
    }

    /// Why an act cannot be recorded now. If it can be, that is refused.
    async fn excuse_from_recording(&self, person: &PersonConnection) -> Result<Refusal, Refusal> {
        person.peer().await?;
        let excuse = |ledger: &Ledger| match ledger.damage() {
            Some(damage) => Ok((&damage).into()),
            None if ledger.is_writable() => Err(Code::LedgerWritable.into()),
            None => Ok(Code::LedgerUnwritable.into()),
        };
        self.ledger.read_at_once(excuse).await
    }

    async fn act_unrecorded(
        &self,
        worker: &WorkerHandle,
        act: Act,
        cause: Refusal,
    ) -> Result<Answer, Refusal> {
        let basis = worker.status().facts().ok_or(Code::TerminalNotAttached)?.attachment;
        tracing::warn!(worker = %worker.name(), "acting without a record");
        let act = self.act(self.mint(), worker.name().clone(), act);
        let (measured, _) = act.measure(UNRECORDED, basis, None, None).await;
        match measured.refused_as {
            Some(code) => Err(code.into()),
            None => Ok(Answer::Unrecorded { measured, cause }),
        }
    }
}
