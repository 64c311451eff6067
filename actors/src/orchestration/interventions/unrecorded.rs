//! STOP and FREEZE while the ledger takes no record. Both only take away.

use std::sync::Arc;

use futures_util::future::join_all;
use stepin_host::protocol::{Act, UNRECORDED};

use super::{Deed, Intervene};
use crate::model::commands::Answer;
use crate::model::state::unknown_worker;
use crate::model::{Code, InterventionRef, Name, Refusal};
use crate::orchestration::{Connection, Context, Swept};
use crate::participants::desk::Desk;

impl Context {
    /// Stops a worker with no record, which is allowed only while the ledger takes none.
    pub async fn stop_unrecorded(
        self: &Arc<Self>,
        person: &Connection,
        worker: &str,
    ) -> Result<Answer, Refusal> {
        let cause = self.excuse_from_recording(person).await?;
        self.act_unrecorded(&Name::new(worker)?, Deed::Stop.for_host(self), cause).await
    }

    /// Stops processes with no record, which is allowed only while the ledger takes none.
    pub async fn freeze_unrecorded(
        &self,
        person: &Connection,
        worker: Option<&str>,
    ) -> Result<Vec<Swept>, Refusal> {
        let cause = self.excuse_from_recording(person).await?;
        let desks = worker.map_or_else(
            || Ok(self.desks.all()),
            |worker| self.desk(worker).map(|desk| vec![desk]),
        )?;
        let freeze = async |desk: &Arc<Desk>| {
            let worker = desk.launch.worker.clone();
            Swept { answer: self.act_unrecorded(&worker, Act::Freeze, cause.clone()).await, worker }
        };
        Ok(join_all(desks.iter().map(freeze)).await)
    }

    /// Why an act cannot be recorded now. If it can be, that is refused.
    async fn excuse_from_recording(&self, person: &Connection) -> Result<Refusal, Refusal> {
        person.peer().await?;
        self.read_at_once(|ledger| match ledger.damage() {
            Some(damage) => Ok((&damage).into()),
            None if ledger.is_writable() => Err(Code::LedgerWritable.into()),
            None => Ok(Code::LedgerUnwritable.into()),
        })
        .await
    }

    async fn act_unrecorded(
        &self,
        worker: &Name,
        act: Act,
        cause: Refusal,
    ) -> Result<Answer, Refusal> {
        let desk = self.desks.get(worker).ok_or_else(|| unknown_worker(worker))?;
        let basis = desk.facts().ok_or(Code::TerminalNotAttached)?.attachment;
        tracing::warn!(%worker, "acting without a record");
        let intervene =
            Intervene { reference: self.mint(InterventionRef::mint), worker: worker.clone(), act };
        let measured = intervene.measure(self, UNRECORDED, basis, None, None).await;
        match measured.refused_as {
            Some(code) => Err(code.into()),
            None => Ok(Answer::Unrecorded { measured, cause }),
        }
    }
}
