//! Starting a worker, seeing it run and end, and removing it.

use stepin_host::protocol::Confinement;

use crate::model::records::{
    AgentProgram, Body, Conversation, End, Group, Lapse, Launch, WorkerEnded, WorkerRemoved,
    WorkerStartAttempt,
};
use crate::model::state::{Phase, Worker, last_generation};
use crate::model::{
    Code, Command, Decision, Digest, Facts, Key, LocusRef, Name, PeerId, Refusal, State, WorkerRef,
};

impl Worker {
    /// Whether its program may be running. A start that a crash cut short counts only if a host
    /// has turned up for it.
    fn is_live(&self, facts: &dyn Facts) -> bool {
        self.phase == Phase::Running
            || facts.terminal(&self.launch.worker).is_some_and(|host| !host.exited)
    }
}

/// `record`, and a lapse for each request that it withdraws. As with a latch, the record alone does
/// that, and the lapses only tell each story how it ended.
fn with_withdrawals(record: Body, state: &State) -> Vec<Body> {
    let Group::Worker(of_worker) = record.group() else { return vec![record] };
    let departed = state.workers.departure(of_worker).into_iter();
    let waiting = departed.flat_map(|name| state.effects.waiting_of(name));
    let lapses: Vec<_> = waiting.map(|effect| effect.lapse(Lapse::Withdrawn)).collect();
    [record].into_iter().chain(lapses).collect()
}

/// The refusal of a start under the name of a worker that runs.
pub(crate) fn name_in_use(name: &Name) -> Refusal {
    Refusal::new(Code::NameInUse, format!("a worker named {name} is running"))
}

/// Records that a program is about to be run, as the name's next generation.
#[derive(Debug)]
pub struct StartRun {
    /// The connection of the person who asks.
    pub peer: PeerId,
    /// The worker's name.
    pub name: Name,
    /// The hash of its working directory.
    pub directory: Digest,
    /// The payload that holds its command.
    pub command_hash: Digest,
    /// How far it is to be confined.
    pub confinement: Confinement,
    /// Its agent's program, if that is to be given hooks.
    pub agent_program: Option<AgentProgram>,
    /// The agent that it is to be.
    pub worker_ref: WorkerRef,
    /// Whether that agent is listed, and this restarts it.
    pub continues: bool,
    /// Whether it is to leave that agent's conversation behind.
    pub fresh: bool,
}

impl Command for StartRun {
    type Answer = Launch;

    fn recall(&self) -> Vec<Key> {
        vec![Key::Run(self.name.clone())]
    }

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<Launch>, Refusal> {
        let initiator = facts.person(self.peer)?;
        let before = state.workers.get(&self.name);
        if before.is_some_and(|worker| worker.is_live(facts)) {
            return Err(name_in_use(&self.name));
        }
        if state.authority.is_frozen(&self.name) {
            return Err(Refusal::new(
                Code::WorkerFrozen,
                format!("a freeze holds {}, so it cannot be started", self.name),
            ));
        }
        let listed = before.map(|worker| &worker.launch.worker_ref);
        if self.continues && listed != Some(&self.worker_ref) {
            let message = format!("{} was removed or replaced meanwhile", self.name);
            return Err(Refusal::new(Code::WorkerGenerationStale, message));
        }
        // Generations go on across a name's agents, so that an act aimed at one never reaches
        // another.
        let worker_generation = last_generation(facts.recalled(&Key::Run(self.name.clone()))) + 1;
        let locus =
            Digest::of(format!("{}\n{}", state.world()?.world_ref, self.directory).as_bytes());
        let launch = Launch {
            worker: self.name,
            worker_ref: self.worker_ref,
            worker_generation,
            locus_ref: LocusRef::mint(locus.prefix()),
            command_hash: self.command_hash,
            confined: self.confinement != Confinement::None,
            confinement: self.confinement,
            agent_program: self.agent_program,
        };
        let has_one = before.is_some_and(|worker| worker.conversation.is_some());
        let left = (self.continues && self.fresh && has_one).then(|| {
            let worker = launch.worker.clone();
            Body::Conversation(Conversation { worker, worker_generation, conversation: None })
        });
        let attempt = WorkerStartAttempt { launch: launch.clone(), initiator };
        Decision::new([Body::WorkerStartAttempt(attempt)].into_iter().chain(left), launch)
    }
}

/// Records what was seen of a run, as far as the ledger does not hold it already.
#[derive(Clone, Debug)]
pub struct RecordRun {
    /// What was started, and as which agent.
    pub launch: Launch,
    /// How it ended, or `None` if it was seen running.
    pub end: Option<End>,
    /// Whether its name was off the list when this was seen. Only then is the history needed, to
    /// tell a removed run from one whose start a repair has set aside.
    pub unlisted: bool,
}

impl Command for RecordRun {
    type Answer = ();

    fn recall(&self) -> Vec<Key> {
        self.unlisted.then(|| Key::Run(self.launch.worker.clone())).into_iter().collect()
    }

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<()>, Refusal> {
        let Launch { worker, worker_generation, .. } = self.launch.clone();
        let history = || last_generation(facts.recalled(&Key::Run(worker.clone())));
        let phase = match state.workers.get(&worker) {
            Some(known) if known.launch.worker_generation == worker_generation => known.phase,
            Some(known) if known.last_generation < worker_generation => Phase::Starting,
            None if self.unlisted && history() < worker_generation => Phase::Starting,
            _ => return Decision::new([], ()),
        };
        let ran = matches!(self.end, None | Some(End::Exited(_)));
        let started = (phase == Phase::Starting && ran).then_some(Body::WorkerStarted(self.launch));
        let end = self.end.filter(|_| matches!(phase, Phase::Starting | Phase::Running));
        let ended =
            end.map(|end| Body::WorkerEnded(WorkerEnded { worker, worker_generation, end }));
        let mut records = started.into_iter().chain(ended);
        let first = records.next().into_iter().flat_map(|first| with_withdrawals(first, state));
        Decision::new(first.chain(records), ())
    }
}

/// Records which conversation a run is in, if that is news.
#[derive(Debug)]
pub(crate) struct NoteConversation(pub Conversation);

impl Command for NoteConversation {
    type Answer = ();

    fn decide(self, state: &State, _: &dyn Facts) -> Result<Decision<()>, Refusal> {
        let Conversation { worker, worker_generation, conversation } = &self.0;
        let is_news = state.workers.get(worker).is_some_and(|worker| {
            worker.launch.worker_generation == *worker_generation
                && worker.conversation != *conversation
        });
        Decision::new(is_news.then_some(Body::Conversation(self.0)), ())
    }
}

/// Takes an ended worker off the list.
#[derive(Debug)]
pub struct RemoveRun {
    /// The connection of the person who asks.
    pub peer: PeerId,
    /// The worker's name.
    pub name: Name,
}

impl Command for RemoveRun {
    type Answer = ();

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<()>, Refusal> {
        let initiator = facts.person(self.peer)?;
        let worker = state.workers.listed(&self.name)?;
        if worker.is_live(facts) {
            return Err(Refusal::new(
                Code::WorkerRunning,
                format!("{} is still running", self.name),
            ));
        }
        let worker_generation = worker.launch.worker_generation;
        let removed = WorkerRemoved { worker: self.name, worker_generation, initiator };
        Decision::new(with_withdrawals(Body::WorkerRemoved(removed), state), ())
    }
}
