//! Asks, in a confined worker's name, for each host that its connections wait to reach.
//!
//! The host's list of those is the only state. So whatever dies here, each is asked for again,
//! under an id that finds the same request.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use stepin_host::protocol::{Ask, Destination};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::effects::{AnyEffect, EffectAnswer, EffectRunner};
use crate::model::activity::Doing;
use crate::model::{Code, Digest, Name, Refusal};
use crate::participants::workers::{HostStatus, ListChange, WorkerHandle};
use crate::participants::{Deadlines, WorkerList};

/// Before asking again after a fault.
const PAUSE: Duration = Duration::from_millis(50);

pub(crate) struct Connections {
    pub effects: Arc<EffectRunner>,
    pub workers: WorkerList,
    pub deadlines: Deadlines,
}

impl Connections {
    /// Runs for as long as the world does.
    pub async fn keep(self: Arc<Self>) {
        let (_, mut changes) = self.workers.subscribe();
        let (mut tasks, mut asked) = (JoinSet::new(), HashSet::new());
        let mut due = self.workers.all();
        loop {
            for worker in due {
                let (run, wanted) =
                    (worker.launch.worker_generation, worker.status().wanted().to_vec());
                for destination in wanted {
                    if asked.insert((worker.name().clone(), run, destination.clone())) {
                        tasks.spawn(self.clone().see_to(worker.clone(), destination));
                    }
                }
            }
            let name: Option<Name> = tokio::select! {
                Some(ended) = tasks.join_next() => {
                    let (name, run, destination) = ended.expect("a panic there restarts this");
                    asked.remove(&(name.clone(), run, destination));
                    Some(name)
                }
                change = changes.recv() => match change {
                    Ok(ListChange::Changed(status)) => Some(status.launch.worker.clone()),
                    Ok(ListChange::Removed(name)) => Some(name),
                    Err(_) => None,
                },
            };
            due = self.workers.one_or_all(name.as_ref());
        }
    }

    /// Ends once the place is no longer wanted.
    async fn see_to(
        self: Arc<Self>,
        worker: Arc<WorkerHandle>,
        destination: Destination,
    ) -> (Name, u64, Destination) {
        let mut statuses = worker.subscribe();
        let settle = async {
            // A program that warms a connection up while idle would keep its first prompt, and so
            // its first hook, waiting for that.
            let is_errand = self.is_errand(&worker, &destination).await.unwrap_or_default();
            let is_due = |status: &HostStatus| {
                !status.holds_back(&destination) || is_errand && status.doing() == Some(Doing::Idle)
            };
            let _ = worker.subscribe().wait_for(is_due).await;
            let mut nth = 1;
            while self.workers.is_listed(&worker) {
                if let Err(refusal) = self.ask(&worker, &destination, &mut nth).await {
                    let why = format!("{}: {destination}: {}", refusal.code, refusal.message);
                    if worker
                        .ask(self.deadlines.host, Ask::TurnAway(destination.clone(), why))
                        .await
                        .is_ok()
                    {
                        return;
                    }
                    sleep(PAUSE).await;
                }
            }
        };
        tokio::select! {
            biased;
            _ = statuses.wait_for(|status| !status.wanted().contains(&destination)) => {}
            () = settle => {}
        }
        (worker.name().clone(), worker.launch.worker_generation, destination)
    }

    /// Whether an agent's program wants the place for itself, such as for news of an update.
    async fn is_errand(&self, worker: &WorkerHandle, place: &Destination) -> Result<bool, Refusal> {
        let has_had_a_prompt = worker.status().agent.as_ref().is_some_and(|agent| agent.turns > 0);
        if worker.launch.agent_program.is_none() || has_had_a_prompt {
            return Ok(false);
        }
        let hosts = self.effects.ledger.recipe(&worker.launch).await?.errand_hosts;
        Ok(hosts.iter().any(|host| host.allows(place)))
    }

    /// Asks once. It fails if the connections are to be turned away, and moves to the next id if
    /// the `nth` has been spent.
    async fn ask(
        &self,
        worker: &WorkerHandle,
        destination: &Destination,
        nth: &mut u32,
    ) -> Result<(), Refusal> {
        if worker.status().holds_back(destination) {
            return Err(Refusal::new(Code::ApprovalDenied, "its gate has not checked in yet"));
        }
        let mut settings = self.effects.projects.changes.subscribe();
        let id =
            format!("net-{:.12}-{nth}", Digest::of(destination.to_string().as_bytes()).to_string());
        let asking = async {
            let connection = self.effects.connection(worker, id, destination.clone()).await?;
            let is_allowed = connection.is_allowed();
            if !is_allowed && self.is_errand(worker, destination).await? {
                let message = "stepin asks nobody about this host before the first prompt";
                return Err(Refusal::new(Code::ApprovalDenied, message));
            }
            match self
                .effects
                .ask(&worker.launch.agent(), AnyEffect::Connection(connection), None)
                .await
            {
                // The person has thought better of it since.
                Err(refusal) if refusal.code == Code::ApprovalDenied && is_allowed => {
                    Err(Code::InvocationSpent.into())
                }
                answer => answer,
            }
        };
        let answer: Result<_, Refusal> = tokio::select! {
            answer = asking => answer,
            _ = settings.changed() => return Ok(()),
        };
        match answer.map_err(|refusal| (refusal.code, refusal)) {
            Ok(answer) => {
                *nth += 1;
                if matches!(answer, EffectAnswer::Done(done) if !done.repeated) {
                    sleep(PAUSE).await;
                }
            }
            Err((
                Code::InvocationSpent
                | Code::InvocationConflict
                | Code::InvocationRequiresReconciliation,
                _,
            )) => *nth += 1,
            Err((
                Code::InvocationInProgress
                | Code::TerminalNotAttached
                | Code::Overloaded
                | Code::ParticipantUnavailable
                | Code::ParticipantNotApplied
                | Code::ParticipantIndeterminate,
                _,
            )) => sleep(PAUSE).await,
            Err((_, refusal)) => return Err(refusal),
        }
        Ok(())
    }
}
