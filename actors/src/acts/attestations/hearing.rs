//! Turns what an agent's program says into records, and into its worker's activity.

use std::collections::HashMap;
use std::sync::Arc;

use stepin_host::protocol::{Bytes, HostPattern};
use tokio::sync::{Mutex, OwnedMutexGuard, oneshot};
use tokio::task::spawn_blocking;

use super::events::{AgentEvent, Attestation, WhichCalls};
use super::spool::Spool;
use super::tracker::Tracker;
use crate::boundary::AgentFiles;
use crate::ledger::uptime;
use crate::model::approval::MAX_PAYLOAD_BYTES;
use crate::model::commands::{
    AbandonCalls, EndCalls, Ending, NoteConversation, RecordCall, RecordGap,
};
use crate::model::records::{CallGap, Conversation};
use crate::model::{AgentId, Code, Name, Refusal};
use crate::otp::Work;
use crate::participants::workers::{AgentStatus, HostFiles, WorkerHandle};
use crate::participants::{Coordinator, Deadlines, SharedLedger, WorkerList};

const MAX_EVENTS: usize = 1024;

/// Hears what agents' programs say of themselves.
pub struct Attestations {
    pub(crate) coordinator: Arc<Coordinator>,
    pub(crate) workers: WorkerList,
    pub(crate) ledger: SharedLedger,
    pub(crate) work: Work,
    pub(crate) deadlines: Deadlines,
    /// By name. Each is empty until it has been read from its file.
    pub(crate) runs: parking_lot::Mutex<HashMap<Name, Arc<Mutex<Option<Heard>>>>>,
}

/// One run, or an embedder's agent that has none.
pub(crate) struct Heard {
    agent: AgentId,
    worker: Option<Arc<WorkerHandle>>,
    tracker: Tracker,
    /// What its file holds.
    saved: Tracker,
    model_hosts: Vec<HostPattern>,
}

/// The sole right to hear one run, so that its events are taken in order.
type Turn = tokio::sync::OwnedMappedMutexGuard<Option<Heard>, Heard>;

impl Attestations {
    /// Takes what a hook says. Once this is `Ok`, its records are durable.
    pub async fn attest(
        self: &Arc<Self>,
        agent: &AgentId,
        attestation: Attestation,
    ) -> Result<(), Refusal> {
        let worker = self.workers.get(&agent.name);
        if worker.as_ref().is_some_and(|it| it.launch.agent() != *agent) {
            return Err(Code::RequestWithdrawn.into());
        } else if let Some(worker) = worker.as_ref().filter(|it| !it.status().offered) {
            // A call is its agent's only once that one's start is on record.
            worker.until(self.deadlines.participant, |status| status.offered).await;
        }
        let (mut heard, this) = (self.turn(agent.clone(), worker).await?, self.clone());
        // A tool waits for its record alone, and not for the activity to be published.
        let is_a_call = attestation.events.iter().any(|it| matches!(it, AgentEvent::Called { .. }));
        let (answer, answered) = oneshot::channel();
        let hear = async move {
            let taken = async {
                if attestation.spooled > heard.tracker.spooled {
                    this.take_spool(&mut heard, false).await?;
                }
                this.take(&mut heard, attestation).await
            };
            let taken = taken.await;
            let _ = is_a_call.then(|| answer.send(taken.clone()));
            this.publish(&mut heard).await;
            taken
        };
        tokio::select! {
            Ok(taken) = answered => taken,
            taken = self.work.see_through(hear) => taken,
        }
    }

    /// Takes what a run has left in its spool and what its terminal shows, and publishes that.
    pub(crate) async fn look_at(&self, worker: &Arc<WorkerHandle>) -> Result<(), Refusal> {
        let mut heard = self.turn(worker.launch.agent(), Some(worker.clone())).await?;
        let mut taken = self.take_spool(&mut heard, false).await;
        let shown = worker.status().cues();
        if shown.is_some_and(|shown| heard.tracker.gauge.see(shown, self.ledger.now()))
            && let Some(outcome) = heard.tracker.left_open
        {
            let ids = heard.tracker.ids_of(&WhichCalls::Foreground(None), uptime());
            taken = taken.and(self.end(&mut heard, ids, Ending::attested(outcome, None)).await);
        }
        self.publish(&mut heard).await;
        taken
    }

    /// Takes an ended run's last words, and ends each call that it has left open as unknown.
    pub(crate) async fn close(&self, worker: &Arc<WorkerHandle>) -> Result<(), Refusal> {
        let launch = &worker.launch;
        if launch.agent_program.is_some() {
            let mut heard = self.turn(launch.agent(), Some(worker.clone())).await?;
            let taken = self.take_spool(&mut heard, true).await;
            self.publish(&mut heard).await;
            taken?;
        }
        let abandon =
            AbandonCalls { worker: launch.worker.clone(), generation: launch.worker_generation };
        if !self.ledger.state(|state| abandon.records(state)).is_empty() {
            self.coordinator.commit(abandon).await?;
        }
        Ok(())
    }

    /// Lets go of what was kept for a worker that has been removed.
    pub(crate) fn forget(&self, name: &Name) {
        self.runs.lock().remove(name);
    }

    async fn turn(
        &self,
        agent: AgentId,
        worker: Option<Arc<WorkerHandle>>,
    ) -> Result<Turn, Refusal> {
        let run = self.runs.lock().entry(agent.name.clone()).or_default().clone();
        let mut run = run.lock_owned().await;
        let handle = |worker: &Option<Arc<WorkerHandle>>| worker.as_ref().map(Arc::as_ptr);
        let heard = match run.take() {
            Some(heard) if handle(&heard.worker) == handle(&worker) => heard,
            _ => self.load(agent, worker).await?,
        };
        Ok(OwnedMutexGuard::map(run, |run| run.insert(heard)))
    }

    async fn load(
        &self,
        agent: AgentId,
        worker: Option<Arc<WorkerHandle>>,
    ) -> Result<Heard, Refusal> {
        let (mut tracker, mut model_hosts) = Default::default();
        if let Some(launch) = worker.as_ref().map(|it| &it.launch) {
            let file = HostFiles::of(launch, &self.ledger.home()).said;
            tracker =
                self.ledger.read(move |_| Ok(Tracker::read(&file).unwrap_or_default())).await?;
            if launch.is_gated() {
                model_hosts = self.ledger.recipe(launch).await?.model_hosts;
            }
        }
        Ok(Heard { agent, worker, saved: Tracker::clone(&tracker), tracker, model_hosts })
    }

    async fn publish(&self, heard: &mut Heard) {
        let Heard { worker: Some(worker), tracker, saved, model_hosts, .. } = heard else { return };
        if tracker != saved {
            saved.clone_from(tracker);
            let (tracker, home) = (tracker.clone(), self.ledger.home());
            let file = HostFiles::of(&worker.launch, &home).said;
            let _ = spawn_blocking(move || tracker.write(&file)).await;
        }
        let status = AgentStatus {
            reading: tracker.gauge.reading,
            turns: tracker.gauge.turns,
            is_in_call: tracker.is_in_call(),
            held: if tracker.has_checked_in { Vec::new() } else { model_hosts.clone() },
        };
        worker.tell(self.deadlines.participant, status).await;
    }

    async fn take_spool(&self, heard: &mut Heard, is_over: bool) -> Result<(), Refusal> {
        let Some(worker) = &heard.worker else { return Ok(()) };
        let spool = Spool(AgentFiles::of(&worker.launch.worker_ref, &self.ledger.home()).spool);
        let offset = heard.tracker.spooled;
        let lines = self.ledger.read(move |_| Ok(spool.read(offset, is_over))).await?;
        let mut lines = lines.into_iter().peekable();
        while let Some((mut end, said)) = lines.next() {
            if let Some(attestation) = said.filter(|it| it.events.len() <= MAX_EVENTS) {
                self.take(heard, attestation).await?;
            } else {
                let mut gap = CallGap { actor: heard.agent.name.clone(), lost: 1 };
                while let Some((next, _)) = lines.next_if(|(_, said)| said.is_none()) {
                    (end, gap.lost) = (next, gap.lost + 1);
                }
                self.coordinator.commit(RecordGap(gap)).await?;
            }
            heard.tracker.spooled = end;
        }
        Ok(())
    }

    /// What needs no record is taken even if a record fails.
    async fn take(&self, heard: &mut Heard, attestation: Attestation) -> Result<(), Refusal> {
        let Attestation { mut events, at, uptime, lineage, .. } = attestation;
        if events.len() > MAX_EVENTS {
            let message = format!("a hook says at most {MAX_EVENTS} things at once");
            return Err(Refusal::new(Code::InputTooLarge, message));
        }
        if let Some(name) = heard.tracker.subagent_with(&lineage) {
            events = events.into_iter().filter_map(|event| event.of_subagent(&name)).collect();
        }
        let (is_latest, mut taken) = (uptime > heard.tracker.latest, Ok(()));
        if events.iter().any(|it| matches!(it, AgentEvent::Prompted | AgentEvent::Doing(_))) {
            heard.tracker.latest = heard.tracker.latest.max(uptime);
        }
        for event in events {
            let (tracker, mut recorded) = (&mut heard.tracker, Ok(()));
            match event {
                AgentEvent::CheckedIn => tracker.has_checked_in = true,
                AgentEvent::Prompted | AgentEvent::Doing(_) if !is_latest => {}
                AgentEvent::Prompted => tracker.gauge.hear_prompt(at),
                AgentEvent::Doing(doing) => tracker.gauge.hear(doing, at),
                AgentEvent::Conversation(_) if uptime < tracker.latest => {}
                AgentEvent::Conversation(id) => recorded = self.note_conversation(heard, id).await,
                AgentEvent::Asking(call) => tracker.track(call, uptime),
                AgentEvent::Called { call, class, payload } => {
                    let (agent, id) = (heard.agent.clone(), call.id.clone());
                    let record = RecordCall { agent, id, made_at: at, class, payload_hash: None };
                    recorded = self.record(record, payload).await;
                    // A call that is told again may have ended since. Ending it twice does nothing.
                    heard.tracker.track(call, uptime);
                }
                AgentEvent::Detached { key, task } => tracker.detach(&key, task),
                AgentEvent::Ended { key, outcome, status } => {
                    let ids = Vec::from_iter(tracker.id_of(&key, uptime));
                    recorded = self.end(heard, ids, Ending::attested(outcome, status)).await;
                }
                AgentEvent::AllEnded(which, outcome) => {
                    let ids = tracker.ids_of(&which, uptime);
                    recorded = self.end(heard, ids, Ending::attested(outcome, None)).await;
                }
                AgentEvent::Prompting(fingerprint) => tracker.note_prompt(fingerprint),
            }
            taken = taken.and(recorded);
        }
        taken
    }

    async fn note_conversation(&self, heard: &Heard, id: Name) -> Result<(), Refusal> {
        // It becomes an argument, and must not pass for an option.
        let worker = heard.worker.as_ref().filter(|_| !id.as_str().starts_with('-'));
        let Some(worker) = worker else { return Ok(()) };
        let conversation = Conversation {
            worker: worker.name().clone(),
            worker_generation: worker.launch.worker_generation,
            conversation: Some(id),
        };
        self.coordinator.commit(NoteConversation(conversation)).await
    }

    /// Whatever keeps the payload from being stored, such as the quota, the call is recorded.
    async fn record(&self, mut call: RecordCall, payload: Option<Bytes>) -> Result<(), Refusal> {
        let payloads = self.ledger.hold_payloads().await;
        if let Some(Bytes(bytes)) = payload.filter(|it| it.0.len() <= MAX_PAYLOAD_BYTES) {
            call.payload_hash = payloads.put_for_agent(&call.agent, bytes).await.ok();
        }
        self.coordinator.commit(call).await
    }

    async fn end(&self, heard: &mut Heard, ids: Vec<Name>, ending: Ending) -> Result<(), Refusal> {
        if !ids.is_empty() {
            let end = EndCalls { agent: heard.agent.clone(), ids: ids.clone(), ending };
            self.coordinator.commit(end).await?;
            heard.tracker.forget(&ids);
        }
        Ok(())
    }
}
