//! A person's acts on a worker: how each is performed, and what the host's reply proves.

mod deed;
mod observe;
mod unrecorded;

use std::sync::Arc;

use stepin_host::protocol::{self as wire, Ask, Attachment, Reply, Shortfall, Size};
use tokio::time::Instant;

pub use self::deed::{Aim, Deed};
use crate::model::commands::{Admit, Answer, Asker, SettleIntervention};
use crate::model::records::{
    Attester, Intervention, InterventionOutcome, Outcome, Reason, Verdict,
};
use crate::model::{Code, Command, InterventionRef, Name, Refusal};
use crate::orchestration::bracket::{self, Act, Clock, Permit};
use crate::orchestration::{Connection, Context};
use crate::participants::lane::Turn;

/// The most text that one DRIVE can send.
pub const MAX_TEXT: usize = 8 << 20;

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
        let worker = Name::new(&aim.worker)?;
        let caller_id = aim.id.as_deref().map(Name::new).transpose()?;
        let (intervention, request) = deed.recorded_as();
        let reference = self.mint(InterventionRef::mint);
        let asker = Asker::Person(person.peer().await?);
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

    pub(crate) async fn bracket_intervention(
        self: &Arc<Self>,
        admit: Admit,
        act: wire::Act,
    ) -> Result<Answer, Refusal> {
        let reference = admit.reference;
        let worker = admit.worker.clone();
        let stops = admit.intervention == Intervention::Stop;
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
}

struct Intervene {
    reference: InterventionRef,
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
        Some(SettleIntervention(measured.clone()))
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
            let context = context.clone();
            let reference = measured.intervention_ref;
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
