//! A person's acts on a worker: how each is performed, and what the host's reply proves.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stepin_host::protocol::{self as wire, Ask, Attachment, Bytes, Reply, Shortfall, Size};
use tokio::time::{Instant, timeout_at};

use super::bracket::{self, Act, Clock, Permit};
use super::{Connection, Context};
use crate::model::interventions::{Admit, Answer, Asker, Observe, Settle};
use crate::model::records::{
    Attester, Intervention, InterventionOutcome, Outcome, Reason, Request, Verdict,
};
use crate::model::{Code, Command, Name, Ref, RefKind, Refusal, workers};
use crate::otp::Failure;
use crate::participants::desk::{Replies, Silence};
use crate::participants::lane::Turn;

/// The most text that one DRIVE can send.
pub const MAX_TEXT: usize = 8 << 20;

/// How often an observation is tried. The next start tries again.
const LOOKS: usize = 5;

/// The run of a worker that a caller means to act on.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Aim {
    worker: String,
    generation: u64,
    id: Option<String>,
}

impl Aim {
    /// This worker, as long as it is still in this generation.
    pub fn new(worker: impl ToString, generation: u64) -> Self {
        Self { worker: worker.to_string(), generation, id: None }
    }

    /// Gives the act an id. Once it has an attempt, a repeat of the id gets the recorded state and
    /// executes nothing, so a caller who lost the reply can safely ask again.
    pub fn with_id(self, id: impl ToString) -> Self {
        Self { id: Some(id.to_string()), ..self }
    }
}

/// What a person does.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deed {
    /// Resizes the terminal.
    Shape(Size),
    /// Types a text.
    Send(Bytes),
    /// Lets the viewer with this number type, until it pauses.
    Span(u64),
    /// Ends the processes.
    Stop,
}

impl Deed {
    /// The command that does this.
    pub fn command(&self) -> &'static str {
        match self {
            Self::Shape(_) => "resize",
            Self::Send(_) | Self::Span(_) => "send",
            Self::Stop => "stop",
        }
    }

    fn recorded_as(&self) -> (Intervention, Request) {
        match self {
            Self::Shape(size) => (Intervention::Shape, (*size).into()),
            Self::Send(_) | Self::Span(_) => (Intervention::Drive, Request::default()),
            Self::Stop => (Intervention::Stop, Request::default()),
        }
    }

    fn for_host(self, context: &Context) -> wire::Act {
        match self {
            Self::Shape(size) => wire::Act::Resize(size),
            Self::Send(text) => wire::Act::Send(text),
            Self::Span(viewer) => wire::Act::Span(viewer),
            Self::Stop => {
                wire::Act::Stop { grace_ms: context.deadlines.grace().as_millis() as u64 }
            }
        }
    }
}

impl Context {
    /// Records the attempt, acts once, and records what was measured.
    pub async fn intervene(
        self: &Arc<Self>,
        person: &Connection,
        aim: Aim,
        deed: Deed,
    ) -> Result<Answer, Refusal> {
        if matches!(&deed, Deed::Send(text) if text.0.len() > MAX_TEXT) {
            return Err(Refusal::new(
                Code::InputTooLarge,
                format!("a text is at most {} MiB", MAX_TEXT >> 20),
            ));
        }
        let (worker, caller_id) =
            (Name::new(&aim.worker)?, aim.id.as_deref().map(Name::new).transpose()?);
        let (intervention, request) = deed.recorded_as();
        let (reference, asker) =
            (self.mint(RefKind::Intervention), Asker::Person(person.peer().await?));
        let admit = Admit {
            reference,
            asker,
            worker,
            generation: aim.generation,
            intervention,
            request,
            caller_id,
        };
        self.bracket_intervention(admit, deed.for_host(self)).await
    }

    pub(super) async fn bracket_intervention(
        self: &Arc<Self>,
        admit: Admit,
        act: wire::Act,
    ) -> Result<Answer, Refusal> {
        let (reference, worker, stops) =
            (admit.reference, admit.worker.clone(), admit.intervention == Intervention::Stop);
        let generation = admit.generation;
        let answer =
            bracket::run(self, admit, Intervene { reference, worker: worker.clone(), act }).await?;
        let answer = answer.unwrap_or(Answer::Unresolved(reference));
        if stops
            && answer.outcome() == Outcome::Applied
            && let Some(desk) = self.desks.get(&worker)
            && desk.launch.worker_generation == generation
        {
            // The caller's next step, such as a restart, should find the worker ended.
            desk.sees(self.deadlines.participant, |sight| sight.end.is_some() && sight.reported)
                .await;
        }
        Ok(answer)
    }

    /// Stops a worker with no record, which is allowed only while the ledger takes none.
    pub async fn stop_unrecorded(
        self: &Arc<Self>,
        person: &Connection,
        worker: &str,
    ) -> Result<Answer, Refusal> {
        let cause = self.excuse_from_recording(person).await?;
        self.act_unrecorded(&Name::new(worker)?, Deed::Stop.for_host(self), cause).await
    }

    /// Why an act cannot be recorded now. If it can be, that is refused.
    pub(super) async fn excuse_from_recording(
        &self,
        person: &Connection,
    ) -> Result<Refusal, Refusal> {
        person.peer().await?;
        self.read(|ledger| match ledger.damage() {
            Some(damage) => Ok((&damage).into()),
            None if ledger.is_writable() => Err(Code::LedgerWritable.into()),
            None => Ok(Code::LedgerUnwritable.into()),
        })
        .await
    }

    pub(super) async fn act_unrecorded(
        &self,
        worker: &Name,
        act: wire::Act,
        cause: Refusal,
    ) -> Result<Answer, Refusal> {
        let desk = self.desks.get(worker).ok_or_else(|| workers::unknown(worker))?;
        let basis = desk.facts().ok_or(Code::TerminalNotAttached)?.attachment;
        tracing::warn!(%worker, "acting without a record");
        let intervene =
            Intervene { reference: self.mint(RefKind::Intervention), worker: worker.clone(), act };
        let measured = intervene.measure(self, wire::UNRECORDED, basis, None, None).await;
        match measured.refused_as {
            Some(code) => Err(code.into()),
            None => Ok(Answer::Unrecorded { measured, cause }),
        }
    }

    /// Looks at the terminal of an unresolved SHAPE, and records once what it sees.
    pub(super) async fn observe(&self, reference: Ref) {
        // Looking changes nothing, so a look that a busy or failing runtime missed is taken again.
        for _ in 0..LOOKS {
            if self.try_to_observe(reference).await != Some(false) {
                return;
            }
            tokio::time::sleep(self.deadlines.witness).await;
        }
    }

    /// Says whether it was recorded, or nothing if there is nothing to observe.
    async fn try_to_observe(&self, reference: Ref) -> Option<bool> {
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

    /// Has a worker's terminal write `ask` once it is this act's turn, all by `due`.
    pub(super) async fn send_act(
        &self,
        worker: &Name,
        ask: Ask,
        mut turn: Option<Turn>,
        due: Instant,
    ) -> Result<Replies, Verdict> {
        let unsent = |code| Verdict::Refused(Attester::Runtime, code);
        if let Some(turn) = &mut turn {
            timeout_at(due, turn.come()).await.map_err(|_| unsent(Code::ParticipantNotApplied))?;
        }
        let desk = self.desks.get(worker).ok_or(unsent(Code::TerminalNotAttached))?;
        match desk.send(self.deadlines.participant.min(due - Instant::now()), ask, turn).await {
            Ok(sent) => sent.ok_or(unsent(Code::TerminalNotAttached)),
            Err(Failure::Overloaded(_)) => Err(unsent(Code::Overloaded)),
            Err(Failure::NeverStarted(_)) => Err(unsent(Code::ParticipantNotApplied)),
            // Looking at the terminal could not tell whether it was written, so there is no witness.
            Err(Failure::Died(_) | Failure::TimedOut(_)) => {
                Err(Verdict::Indeterminate(Attester::Runtime, Reason::ParticipantIndeterminate))
            }
        }
    }

    /// The host's next reply of substance. Each sign of progress moves `due` and the bracket's clock.
    pub(super) async fn hear(
        &self,
        replies: &mut Replies,
        mut due: Instant,
        clock: Option<&Clock>,
    ) -> Result<Reply, Verdict> {
        loop {
            let reply = replies.next(due - Instant::now()).await.map_err(|silence| {
                let reason = match silence {
                    Silence::WriteFailed => Reason::HostWriteFailed,
                    Silence::LinkLost => Reason::HostLinkLost,
                    Silence::TimedOut => Reason::HostTimeout,
                };
                Verdict::Indeterminate(Attester::Runtime, reason)
            })?;
            clock.into_iter().for_each(|clock| clock.extend(Duration::ZERO));
            match reply {
                Reply::Working => due = Instant::now() + self.deadlines.host,
                Reply::Refused(refused) => {
                    return Err(Verdict::Refused(Attester::Host, code_of(refused)));
                }
                reply => return Ok(reply),
            }
        }
    }
}

struct Intervene {
    reference: Ref,
    worker: Name,
    act: wire::Act,
}

impl Act for Intervene {
    type Admit = Admit;
    type Ticket = Attachment;
    type Standing = Answer;
    type Measured = InterventionOutcome;
    type Answer = Answer;

    fn is_urgent(&self) -> bool {
        matches!(self.act, wire::Act::Stop { .. } | wire::Act::Freeze)
    }

    async fn perform(
        self,
        permit: Permit<'_, Attachment>,
        context: &Arc<Context>,
    ) -> InterventionOutcome {
        self.measure(context, permit.seq, permit.ticket, permit.turn, Some(permit.clock)).await
    }

    fn settle(measured: &InterventionOutcome) -> Option<impl Command<Answer = ()> + use<>> {
        Some(Settle(measured.clone()))
    }

    fn answer(
        measured: InterventionOutcome,
        recorded: Result<(), Refusal>,
        context: &Arc<Context>,
    ) -> Answer {
        if let Err(cause) = recorded {
            return Answer::Unrecorded { measured, cause };
        }
        if measured.outcome == Outcome::Indeterminate {
            let (context, reference) = (context.clone(), measured.intervention_ref);
            tokio::spawn(async move {
                context.halted.run_until_cancelled(context.observe(reference)).await
            });
        }
        Answer::Settled(measured)
    }
}

/// The reply that would prove an act.
#[derive(Clone, Copy, PartialEq)]
enum Proof {
    Resized(Size),
    Typed,
    Signalled,
}

impl Intervene {
    async fn measure(
        self,
        context: &Context,
        seq: u64,
        basis: Attachment,
        turn: Option<Turn>,
        clock: Option<&Clock>,
    ) -> InterventionOutcome {
        let Self { reference, worker, act } = self;
        let proof = match act {
            wire::Act::Resize(size) => Proof::Resized(size),
            wire::Act::Send(_) | wire::Act::Span(_) => Proof::Typed,
            _ => Proof::Signalled,
        };
        let due = Instant::now() + context.deadlines.host;
        let reply = async {
            let mut replies =
                context.send_act(&worker, Ask::Act { seq, basis, act }, turn, due).await?;
            context.hear(&mut replies, due, clock).await
        };
        let reply = reply.await;
        let outcome = |verdict| InterventionOutcome::new(reference, worker, verdict);
        let by_host = |doubt: Option<Reason>| {
            doubt.map_or(Verdict::Applied(Attester::Host), |reason| {
                Verdict::Indeterminate(Attester::Host, reason)
            })
        };
        match reply {
            Ok(Reply::Resized(size)) if proof == Proof::Resized(size) => outcome(by_host(None)),
            Ok(Reply::Typed(typed)) if proof == Proof::Typed => InterventionOutcome {
                // The host has done both already, but what enters the ledger is not left to it.
                bytes_at_most: typed.bytes_at_most.checked_next_multiple_of(64),
                foreground: Some(
                    typed
                        .foreground
                        .iter()
                        .filter_map(|name| Name::cut_down(name))
                        .take(8)
                        .collect(),
                ),
                ..outcome(by_host(typed.shortfall.map(|shortfall| match shortfall {
                    Shortfall::Partial => Reason::InputPartial,
                    Shortfall::LineTooLong => Reason::LineTooLong,
                })))
            },
            Ok(Reply::Signalled { confirmed, reach }) if proof == Proof::Signalled => {
                InterventionOutcome {
                    reach: Some(reach),
                    ..outcome(by_host((!confirmed).then_some(Reason::NotConfirmed)))
                }
            }
            Ok(_) => outcome(Verdict::Indeterminate(Attester::Runtime, Reason::HostReplyInvalid)),
            Err(verdict) => outcome(verdict),
        }
    }
}

fn code_of(refused: wire::Refused) -> Code {
    match refused {
        wire::Refused::AttachmentStale => Code::TerminalAttachmentStale,
        wire::Refused::Superseded => Code::Superseded,
        wire::Refused::Exited => Code::WorkerExited,
        wire::Refused::Frozen => Code::WorkerFrozen,
        wire::Refused::Degenerate => Code::TerminalResizeDegenerate,
        wire::Refused::ViewerGone => Code::ViewerUnknown,
        wire::Refused::InputBlocked => Code::TerminalInputBlocked,
        wire::Refused::Kernel => Code::TerminalRefused,
    }
}
