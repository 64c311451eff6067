//! The caller's side of a decision: reading what it needs, and classifying what became of it.

use std::sync::Arc;

use futures_util::TryFutureExt;
use tokio::time::{Instant, timeout, timeout_at};

use super::actor::{Committed, CoordinatorActor, CoordinatorMessage, Sequenced, Submission};
use super::in_flight::InFlight;
use crate::ledger::{Ledger, Recollection};
use crate::model::commands::CatchUp;
use crate::model::{Code, Command, Component, Key, PeerId, Ref, Refusal, Unknown};
use crate::otp::{Address, ChildSpec, Failure, Participant, Work, not_applied, stopped};
use crate::participants::peers::Peer;
use crate::participants::receipts::Receipts;
use crate::participants::{Deadlines, Faults, PersonConnection, SharedLedger, WorkerList};

/// The way to the coordinator, and so to every change of the ledger.
pub struct Coordinator {
    address: Arc<Address<CoordinatorMessage>>,
    ledger: SharedLedger,
    receipts: Receipts,
    work: Work,
    deadlines: Deadlines,
}

impl Coordinator {
    pub(crate) fn new(
        ledger: SharedLedger,
        receipts: Receipts,
        work: Work,
        deadlines: Deadlines,
    ) -> Self {
        let address = Arc::new(Address::new(Component::Coordinator));
        Self { address, ledger, receipts, work, deadlines }
    }

    pub(crate) fn child(
        &self,
        workers: WorkerList,
        in_flight: InFlight,
        faults: Faults,
    ) -> ChildSpec {
        let (ledger, receipts) = (self.ledger.clone(), self.receipts.clone());
        let actor = CoordinatorActor { ledger, receipts, workers, in_flight, faults };
        ChildSpec::new(Participant::Coordinator, &self.address, move || actor.clone())
    }

    pub(crate) fn close(&self) {
        self.address.close();
    }

    /// Has a command that is no person's decided, and gives its answer once that is durable.
    pub fn commit<C: Command>(
        &self,
        command: C,
    ) -> impl Future<Output = Result<C::Answer, Refusal>> {
        self.sequence(command, None).map_ok(|committed| committed.answer)
    }

    /// [`Self::commit`], for a command of the person on this connection.
    pub async fn commit_for<C: Command>(
        &self,
        person: &PersonConnection,
        command: impl FnOnce(PeerId) -> C,
    ) -> Result<C::Answer, Refusal> {
        let peer = person.peer().await?;
        self.commit_as(&peer, command(peer.id)).await
    }

    /// [`Self::commit_for`], for work that may outlast its caller's hold on the connection.
    pub(crate) async fn commit_as<C: Command>(
        &self,
        peer: &Peer,
        command: C,
    ) -> Result<C::Answer, Refusal> {
        Ok(self.sequence(command, Some(peer.clone())).await?.answer)
    }

    /// Commits `command`, and goes on with `rest`. Its type keeps law 11: once the command is
    /// durable, nothing can fail with "nothing was done".
    pub(crate) async fn commit_then<C: Command, T, F: Future<Output = Result<T, Unknown>>>(
        &self,
        peer: &Peer,
        command: C,
        rest: impl FnOnce(C::Answer) -> F,
    ) -> Result<T, Refusal> {
        Ok(rest(self.commit_as(peer, command).await?).await?)
    }

    /// Has what is due recorded before a reader is shown it, so that it cannot come back.
    pub(crate) async fn catch_up(&self) {
        if self.is_behind() {
            // A ledger that takes no record can still be read, and allows nothing.
            let _ = timeout(self.deadlines.witness, self.commit(CatchUp)).await;
        }
    }

    /// Whether a deadline has passed that has no record yet.
    pub(crate) fn is_behind(&self) -> bool {
        let clock = self.ledger.clock();
        self.ledger.state(|state| !self.ledger.due(state, &clock).is_empty())
    }

    /// Has `command` decided, and gives all that a bracket needs of the decision.
    pub(crate) fn sequence<C: Command>(
        &self,
        command: C,
        person: Option<Peer>,
    ) -> impl Future<Output = Result<Committed<C::Answer>, Refusal>> {
        self.until_decided(Box::new(Submission {
            command,
            person,
            recalled: Recollection::default(),
        }))
    }

    async fn until_decided<C: Command>(
        &self,
        mut submission: Box<Submission<C>>,
    ) -> Result<Committed<C::Answer>, Refusal> {
        let due = Instant::now() + self.deadlines.coordinator;
        loop {
            let keys = submission.command.recall();
            if !keys.is_empty() {
                self.check_running()?;
                submission.recalled =
                    Box::pin(self.recall(keys, due)).await.map_err(not_applied)?;
            }
            match self.submit(submission, due).await? {
                Sequenced::Committed(committed) => return Ok(committed),
                Sequenced::Outdated(again) => submission = again,
            }
        }
    }

    fn check_running(&self) -> Result<(), Refusal> {
        if self.work.halted().is_cancelled() {
            Err(stopped(Code::ParticipantNotApplied))
        } else {
            Ok(())
        }
    }

    /// Reads a command's stories. Its caller waits for that, and the coordinator does not.
    async fn recall(&self, keys: Vec<Key>, due: Instant) -> Result<Recollection, Refusal> {
        let due = due.min(Instant::now() + self.deadlines.participant);
        let recalled = timeout_at(due, self.ledger.read(move |ledger| ledger.recall(&keys))).await;
        recalled.map_err(|_| Failure::TimedOut(Component::Receipts).of_read())?
    }

    async fn submit<C: Command>(
        &self,
        submission: Box<Submission<C>>,
        due: Instant,
    ) -> Result<Sequenced<C>, Refusal> {
        let witness = submission.command.witness();
        let message = |call| CoordinatorMessage::new(submission, call);
        match self.address.call(due - Instant::now(), message).await {
            Ok(decided) => decided,
            Err(Failure::NeverStarted(_)) if let Err(stopped) = self.check_running() => {
                Err(stopped)
            }
            // Boxed, so that each call that succeeds does not carry room for this.
            Err(failure) => Err(Box::pin(failure.of_mutation(self.never_landed(witness))).await),
        }
    }

    /// Whether a story that had `before` records has no more, now that none can still be on its
    /// way.
    async fn never_landed(&self, witness: Option<(Ref, usize)>) -> bool {
        let Some((story, before)) = witness else { return false };
        let count = move |ledger: &Ledger| Ok(ledger.story(&Key::Ref(story))?.len());
        let unchanged = async {
            self.receipts.drain().await && self.ledger.read_at_once(count).await == Ok(before)
        };
        timeout(self.deadlines.witness, unchanged).await == Ok(true)
    }
}
