//! Workers, and the agent that each one is.
//!
//! A name outlives its workers, and authority does not: `restart` continues an agent, and any other
//! run under its name is another agent.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::unknown_acts::UnknownActs;
use crate::model::records::{
    End, Intervention, InterventionRecord, Launch, Outcome, Target, WorkerRecord, WorldRecord,
};
use crate::model::{Code, InterventionRef, Name, Recalled, Ref, Refusal, WorkerRef};

/// The listed workers. One that is removed leaves nothing here.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Workers(BTreeMap<Name, Worker>);

/// A name's latest run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worker {
    /// What was started, and as which agent.
    pub launch: Launch,
    /// How far it has come.
    pub phase: Phase,
    /// The record with which its agent began. Earlier ones under its name are not about that agent.
    pub since: u64,
    /// Whether it has been listed since before a repair, which may have set its effects aside.
    pub predates_repair: bool,
    /// The highest generation that the name has been given, also to a program that never started.
    pub last_generation: u64,
    /// The conversation that its agent last said it was in.
    pub conversation: Option<Name>,
    /// Its agent's effects and calls that are on the unresolved list for good.
    pub unknown: UnknownActs,
    /// The STOP that was aimed at it while it ran, unless that was refused.
    pub stop: Option<InterventionRef>,
    /// While it is starting, the listed run that comes back if its program never does.
    replaces: Option<Box<Worker>>,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// It was asked for, and no host has shown it running.
    Starting,
    /// A host has it.
    Running,
    /// It is over.
    Ended(End),
}

/// One agent, among all those that have had its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AgentId {
    /// Its name.
    pub name: Name,
    /// Its worker. An embedder's own agent has none.
    pub worker_ref: Option<WorkerRef>,
}

impl AgentId {
    /// Whether a record with this target is about this agent. While a name has no worker, nobody
    /// has succeeded whoever had it last.
    pub fn is(&self, target: Option<&Target>) -> bool {
        self.worker_ref.as_ref().is_none_or(|own| target.is_some_and(|t| t.worker_ref == *own))
    }
}

impl Launch {
    /// The agent whose run this is.
    pub fn agent(&self) -> AgentId {
        AgentId { name: self.worker.clone(), worker_ref: Some(self.worker_ref.clone()) }
    }
}

impl Workers {
    /// The worker with this name, unless it was removed or never ran.
    pub fn listed(&self, name: &Name) -> Result<&Worker, Refusal> {
        self.get(name).ok_or_else(|| unknown_worker(name))
    }

    /// The worker with this name, if one is listed.
    pub fn get(&self, name: &Name) -> Option<&Worker> {
        self.0.get(name)
    }

    /// Every listed worker, by name.
    pub fn all_listed(&self) -> impl Iterator<Item = &Worker> {
        self.0.values()
    }

    /// The worker that holds this name's authority. One that is only starting does not yet.
    pub fn holder(&self, name: &Name) -> Option<&Worker> {
        let worker = self.get(name)?;
        if worker.phase == Phase::Starting { worker.replaces.as_deref() } else { Some(worker) }
    }

    /// The agent that has this name now.
    pub fn agent(&self, name: &Name) -> AgentId {
        let worker_ref = self.holder(name).map(|worker| worker.launch.worker_ref.clone());
        AgentId { name: name.clone(), worker_ref }
    }

    /// The name whose agent `record` removes or replaces, if it were the next record.
    pub(in crate::model) fn departure<'a>(&self, record: WorkerRecord<'a>) -> Option<&'a Name> {
        let (name, successor) = match record {
            WorkerRecord::Removed(removed) => return Some(&removed.worker),
            WorkerRecord::Started(launch) => (&launch.worker, launch),
            WorkerRecord::Ended(ended) if ended.end != End::NotStarted => {
                (&ended.worker, &self.get(&ended.worker)?.launch)
            }
            WorkerRecord::StartAttempt(_)
            | WorkerRecord::Conversation(_)
            | WorkerRecord::Ended(_) => return None,
        };
        (self.agent(name) != successor.agent()).then_some(name)
    }

    pub(super) fn apply(&mut self, seq: u64, record: WorkerRecord<'_>) {
        match record {
            WorkerRecord::StartAttempt(attempt) => {
                self.begin(seq, &attempt.launch, Phase::Starting);
            }
            WorkerRecord::Started(launch) => self.begin(seq, launch, Phase::Running),
            WorkerRecord::Conversation(said) => {
                if let Some(worker) = self.0.get_mut(&said.worker) {
                    worker.conversation.clone_from(&said.conversation);
                }
            }
            WorkerRecord::Ended(ended) => self.end(&ended.worker, ended.end),
            WorkerRecord::Removed(removed) => drop(self.0.remove(&removed.worker)),
        }
    }

    pub(super) fn apply_intervention(&mut self, record: InterventionRecord<'_>) {
        match record {
            InterventionRecord::Attempt(attempt) => {
                if attempt.intervention == Intervention::Stop
                    && let Some(worker) = self.0.get_mut(&attempt.target_actor)
                    && !matches!(worker.phase, Phase::Ended(_))
                    && worker.launch.target() == attempt.target
                {
                    worker.stop.get_or_insert(attempt.intervention_ref);
                }
            }
            InterventionRecord::Outcome(outcome) => {
                if outcome.outcome == Outcome::Refused
                    && let Some(worker) = self.0.get_mut(&outcome.target_actor)
                {
                    worker.stop.take_if(|stop| *stop == outcome.intervention_ref);
                }
            }
            InterventionRecord::Observation(_) | InterventionRecord::Acknowledgement(_) => {}
        }
    }

    /// Counts an act, which began with the record `seq`, as unknown to the agent that it was of.
    pub(super) fn add_unknown(&mut self, actor: &Name, act: Ref, seq: u64) {
        self.change_each_run(actor, |worker| {
            if seq >= worker.since {
                worker.unknown.add(act);
            }
        });
    }

    /// Counts it no longer, since a person has dealt with it.
    pub(super) fn remove_unknown(&mut self, actor: &Name, act: Ref) {
        self.change_each_run(actor, |worker| worker.unknown.remove(act));
    }

    /// Changes a name's listed run, and the one that may yet come back in its place.
    fn change_each_run(&mut self, name: &Name, change: impl Fn(&mut Worker)) {
        let Some(worker) = self.0.get_mut(name) else { return };
        change(worker);
        worker.replaces.as_deref_mut().map(change);
    }

    pub(super) fn apply_world(&mut self, record: WorldRecord<'_>) {
        match record {
            WorldRecord::Repaired(_) => {
                self.0.values_mut().for_each(|worker| worker.predates_repair = true);
            }
            WorldRecord::Created(_) | WorldRecord::Upgraded(_) | WorldRecord::ClockChanged(_) => {}
        }
    }

    fn begin(&mut self, seq: u64, launch: &Launch, phase: Phase) {
        let before = self.get(&launch.worker);
        // A run that turns up with no start of its own had that set aside.
        let turned_up =
            phase == Phase::Running && before.is_none_or(|before| before.launch != *launch);
        let continued = before.filter(|before| before.launch.worker_ref == launch.worker_ref);
        let replaces = self.holder(&launch.worker).filter(|_| phase == Phase::Starting);
        let worker = Worker {
            launch: launch.clone(),
            phase,
            since: continued.map_or(seq, |before| before.since),
            predates_repair: turned_up || before.is_some_and(|before| before.predates_repair),
            last_generation: launch.worker_generation,
            conversation: continued.and_then(|before| before.conversation.clone()),
            unknown: continued
                .map_or_else(|| UnknownActs::new(launch, seq), |it| it.unknown.clone()),
            stop: None,
            replaces: replaces.cloned().map(Box::new),
        };
        self.0.insert(launch.worker.clone(), worker);
    }

    fn end(&mut self, name: &Name, end: End) {
        let Some(worker) = self.0.get_mut(name) else { return };
        match (end, worker.replaces.take()) {
            (End::NotStarted, Some(before)) => {
                let Worker { predates_repair, last_generation, .. } = *worker;
                *worker = Worker { predates_repair, last_generation, ..*before };
            }
            (End::NotStarted, None) => drop(self.0.remove(name)),
            _ => worker.phase = Phase::Ended(end),
        }
    }
}

/// The refusal for a name that no listed worker has.
pub fn unknown_worker(name: &Name) -> Refusal {
    Refusal::new(Code::WorkerUnknown, format!("no worker is named {name}"))
}

/// The highest generation in the story under [`Key::Run`](crate::model::Key::Run), or 0 if the name
/// was never run.
pub fn last_generation(story: &Recalled) -> u64 {
    story.iter().filter_map(|(_, body)| Some(body.launch()?.worker_generation)).max().unwrap_or(0)
}
