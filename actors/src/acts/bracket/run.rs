//! The actor that takes one act through its three steps.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::oneshot;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::act::{Act, BracketClock, Permit};
use super::monitor::{BracketPhase, BracketStatus, Monitor, Monitored};
use crate::model::{Admission, Code, Ref, Refusal};
use crate::otp::Work;
use crate::participants::coordinator::Committed;
use crate::participants::peers::Peer;
use crate::participants::{Coordinator, Faults, Killed, Point};

/// Brackets under way at once.
const CAPACITY: usize = 1024;
/// Further room, for acts that only take away.
const URGENT_CAPACITY: usize = 2 * CAPACITY;

/// Runs acts in brackets, and knows which are under way.
pub struct Brackets {
    pub(crate) coordinator: Arc<Coordinator>,
    pub(crate) monitor: Monitor,
    pub(crate) work: Work,
    pub(crate) faults: Faults,
    pub(crate) deadline: Duration,
}

/// All that one bracket is to do.
struct Assignment<A: Act> {
    brackets: Arc<Brackets>,
    plan: Box<Plan<A>>,
    reply: oneshot::Sender<Result<A::Answer, Refusal>>,
    _work: TaskTrackerToken,
}

/// In a box, since ractor and each future on the way would otherwise keep room for a copy.
struct Plan<A: Act> {
    admit: A::Admit,
    person: Option<Peer>,
    act: A,
}

impl Brackets {
    /// Those that are under way, oldest first.
    pub fn under_way(&self) -> Vec<BracketStatus> {
        self.monitor.under_way()
    }

    /// Kills the bracket of this attempt, as a fault would. Says whether there was one.
    pub async fn kill(&self, attempt: Ref) -> bool {
        let Some(bracket) = self.monitor.find(attempt) else { return false };
        let _ = bracket.kill_and_wait(None).await;
        true
    }

    /// Runs `act` in a bracket. `None` means that the bracket died or ran out of time, and that
    /// nothing more will be appended for it.
    pub(crate) fn run<A: Act>(
        self: &Arc<Self>,
        admit: A::Admit,
        person: Option<Peer>,
        act: A,
    ) -> impl Future<Output = Result<Option<A::Answer>, Refusal>> {
        self.spawn(Box::new(Plan { admit, person, act }))
    }

    async fn spawn<A: Act>(
        self: &Arc<Self>,
        plan: Box<Plan<A>>,
    ) -> Result<Option<A::Answer>, Refusal> {
        let _work = self.work.begin()?;
        if self.work.count() > if plan.act.is_urgent() { URGENT_CAPACITY } else { CAPACITY } {
            return Err(Code::Overloaded.into());
        }
        let (reply, replied) = oneshot::channel();
        let assignment = Assignment { brackets: self.clone(), plan, reply, _work };
        if Bracket::spawn(None, Bracket(PhantomData), assignment).await.is_err() {
            return Err(Refusal::new(Code::ParticipantNotApplied, "no bracket could be started"));
        }
        replied.await.ok().transpose()
    }

    async fn steps<A: Act>(
        &self,
        plan: Box<Plan<A>>,
        clock: &BracketClock,
        monitored: &Monitored,
    ) -> Result<Result<A::Answer, Refusal>, Killed> {
        self.faults.reach(Point::BeforeAdmit).await?;
        let Committed { answer, seq, attempt, turn } =
            match self.coordinator.sequence(plan.admit, plan.person).await {
                Ok(committed) => committed,
                Err(refusal) => return Ok(Err(refusal)),
            };
        // Law 1: `sequence` has answered, so the attempt is durable. Law 4: a spent id gets no
        // permit.
        let permit = match answer {
            Admission::Go(instructions) => {
                Permit { instructions, seq, turn, clock, _from_a_bracket: () }
            }
            Admission::Answered(answer) => return Ok(Ok(answer.into())),
        };
        let reference = attempt.as_ref().map(|attempt| attempt.reference);

        monitored.enter(BracketPhase::Performing, reference);
        self.faults.reach(Point::BeforeSend).await?;
        let measured = plan.act.perform(permit).await;

        monitored.enter(BracketPhase::Settling, reference);
        self.faults.reach(Point::BeforeSettle).await?;
        let recorded = match A::settle(&measured) {
            Some(settle) => self.coordinator.commit(settle).await,
            None => Ok(()),
        };
        drop(attempt);

        self.faults.reach(Point::BeforeReply).await?;
        Ok(Ok(A::answer(measured, recorded)))
    }
}

struct Bracket<A>(PhantomData<fn(A)>);

impl<A: Act> Actor for Bracket<A> {
    type Msg = ();
    type State = Option<Assignment<A>>;
    type Arguments = Assignment<A>;

    async fn pre_start(
        &self,
        _: ActorRef<()>,
        assignment: Assignment<A>,
    ) -> Result<Self::State, ActorProcessingErr> {
        Ok(Some(assignment))
    }

    async fn post_start(
        &self,
        myself: ActorRef<()>,
        assignment: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        myself.stop(None);
        let Some(assignment) = assignment.take() else { return Ok(()) };
        let Assignment { brackets, plan, reply, _work } = assignment;
        let Some(monitored) = brackets.monitor.watch(myself.get_cell(), plan.act.label()) else {
            return Ok(());
        };
        let clock = BracketClock::new(brackets.deadline);
        let answer = clock.limit(Box::pin(brackets.steps(plan, &clock, &monitored))).await;
        let answer = answer.ok_or("it ran out of time")??;
        brackets.monitor.release(monitored);
        let _ = reply.send(answer);
        Ok(())
    }
}
