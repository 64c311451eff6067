//! An effect in the bracket.

use std::sync::Arc;
use std::time::Duration;

use stepin_host::protocol::{Bytes, Stream};
use tokio::sync::{OwnedRwLockReadGuard, mpsc};
use tokio::time::timeout;

use super::answer::{EffectAnswer, Output, Performed, Progress};
use super::job::Action;
use super::{command, http};
use crate::model::commands::{Go, RequestEffect, SettleEffect, Standing};
use crate::model::records::{EffectReceipt, Verdict};
use crate::model::{AgentId, Command, Refusal};
use crate::orchestration::Context;
use crate::orchestration::bracket::{Act, Clock, Permit};

pub(super) struct Carry {
    pub agent: AgentId,
    pub action: Arc<Action>,
    pub progress: Option<mpsc::Sender<Progress>>,
    /// Keeps a new request's payloads from being pruned before it is in the ledger.
    pub gate: Option<OwnedRwLockReadGuard<()>>,
}

pub(super) enum Carried {
    Out(EffectAnswer),
    Nothing(Standing),
}

impl From<Standing> for Carried {
    fn from(standing: Standing) -> Self {
        Self::Nothing(standing)
    }
}

/// How an executor's work ended.
pub(super) struct Ending {
    pub verdict: Verdict,
    pub status: Option<u16>,
    pub cause: Option<String>,
}

impl From<Verdict> for Ending {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, status: None, cause: None }
    }
}

/// Takes an executor's output: keeps the first of it, and passes all of it to a caller that
/// listens.
pub(super) struct Sink<'a> {
    output: Output,
    progress: Option<mpsc::Sender<Progress>>,
    pub clock: &'a Clock,
    patience: Duration,
}

impl Sink<'_> {
    pub async fn take(&mut self, stream: Stream, bytes: Bytes) {
        self.output.keep(stream, &bytes.0);
        let Some(progress) = &self.progress else { return };
        // A slow reader slows the effect, as a pipe would. That is not the bracket's time.
        let room = loop {
            self.clock.extend(Duration::ZERO);
            if let Ok(room) = timeout(self.patience, progress.reserve()).await {
                break room;
            }
        };
        if let Ok(room) = room {
            room.send(Progress::Output(stream, bytes));
        }
    }
}

pub(super) struct Measured {
    receipt: EffectReceipt,
    performed: Performed,
    _gate: OwnedRwLockReadGuard<()>,
}

impl Act for Carry {
    type Admit = RequestEffect;
    type Ticket = Go;
    type Standing = Standing;
    /// Nothing, for an effect whose outcome the agent will report.
    type Measured = Option<Measured>;
    type Answer = Carried;

    async fn perform(self, permit: Permit<'_, Go>, context: &Arc<Context>) -> Option<Measured> {
        let Self { agent, action, progress, gate } = self;
        drop(gate);
        let _ = progress.as_ref().map(|progress| progress.try_send(Progress::Started));
        let mut sink = Sink {
            output: Output::default(),
            progress,
            clock: permit.clock,
            patience: context.deadlines.host,
        };
        let ending = match &*action {
            Action::Command(program, timeout) => {
                command::run(context, &permit, program, *timeout, &mut sink).await
            }
            Action::Http(outgoing) => http::send(context, &permit, outgoing, &mut sink).await,
            Action::Own => return None,
        };

        let output = sink.output;
        let _gate = context.payload_gate.clone().read_owned().await;
        let mut receipt = EffectReceipt {
            cut: output.cut,
            ..EffectReceipt::new(permit.ticket.of, ending.verdict, ending.status)
        };
        if let Some(payload) = output.payload() {
            // An outcome without its output is worth more than none.
            receipt.result_hash =
                context.read(move |ledger| ledger.put_for_agent(&agent, &payload)).await.ok();
            receipt.cut |= receipt.result_hash.is_none();
        }
        Some(Measured {
            performed: Performed { cause: ending.cause, ..Performed::new(&receipt, output) },
            receipt,
            _gate,
        })
    }

    fn settle(measured: &Option<Measured>) -> Option<impl Command<Answer = ()> + use<>> {
        measured.as_ref().map(|measured| SettleEffect(measured.receipt.clone()))
    }

    fn answer(
        measured: Option<Measured>,
        recorded: Result<(), Refusal>,
        _: &Arc<Context>,
    ) -> Carried {
        let done = |measured: Measured| {
            EffectAnswer::Done(Performed { recorded: recorded.is_ok(), ..measured.performed })
        };
        Carried::Out(measured.map_or(EffectAnswer::GoAhead, done))
    }
}
