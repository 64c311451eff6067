//! An effect in the bracket.

use std::sync::Arc;

use tokio::sync::mpsc;

use super::answer::{EffectAnswer, Progress};
use super::ready::Action;
use super::sink::Sink;
use super::{command, connection, http};
use crate::acts::bracket::{Act, Permit};
use crate::model::commands::{Go, RequestEffect, SettleEffect, Standing};
use crate::model::records::EffectReceipt;
use crate::model::{AgentId, Command, Name, Refusal};
use crate::participants::shared_ledger::PayloadHold;
use crate::participants::{Deadlines, SharedLedger, WorkerList};
use crate::views::{Performed, SavedOutput};

pub(super) struct Carry {
    pub agent: AgentId,
    pub action: Arc<Action>,
    pub progress: Option<mpsc::Sender<Progress>>,
    /// For a confined agent's HTTP request.
    pub consent: Option<http::Consent>,
    /// Keeps a new request's payloads from being pruned before it is in the ledger.
    pub new_payloads: Option<PayloadHold>,
    pub workers: WorkerList,
    pub ledger: SharedLedger,
    pub deadlines: Deadlines,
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

pub(super) struct Measured {
    receipt: EffectReceipt,
    performed: Performed,
    _output: PayloadHold,
}

impl Act for Carry {
    type Admit = RequestEffect;
    type Instructions = Go;
    type Standing = Standing;
    /// Nothing, for an effect whose outcome the agent will report.
    type Measured = Option<Measured>;
    type Answer = Carried;

    fn label(&self) -> (&Name, &'static str) {
        let word = match *self.action {
            Action::Command(_) => "exec",
            Action::Open(..) => "connect",
            Action::Http(_) => "http",
            Action::ByAgent => "request",
            Action::ByEmbedder(..) => "perform",
        };
        (&self.agent.name, word)
    }

    async fn perform(self, permit: Permit<'_, Go>) -> Option<Measured> {
        let Self { agent, action, progress, consent, new_payloads, workers, ledger, deadlines } =
            self;
        drop(new_payloads);
        let _ = progress.as_ref().map(|progress| progress.try_send(Progress::Started));
        let (output, clock) = (SavedOutput::default(), permit.clock);
        let mut sink = Sink { output, progress, clock, patience: deadlines.host };
        let ending = match &*action {
            Action::Command(command) => {
                command::run((&workers, &ledger), &deadlines, &permit, command, &mut sink).await
            }
            Action::Open(destination, pass) => {
                connection::open(&workers, &deadlines, &permit, (destination, *pass)).await
            }
            Action::Http(outgoing) => {
                http::send(&ledger, &permit, outgoing, consent, &mut sink).await
            }
            Action::ByEmbedder(performer, payload) => {
                performer.run(&permit, payload, &mut sink).await
            }
            Action::ByAgent => return None,
        };

        let (output, payloads) = (sink.output, ledger.hold_payloads().await);
        let mut receipt = EffectReceipt {
            cut: output.cut,
            ..EffectReceipt::new(permit.instructions.of, ending.verdict, ending.status)
        };
        if let Some(payload) = output.payload() {
            // An outcome without its output is worth more than none.
            receipt.result_hash = payloads.put_for_agent(&agent, payload).await.ok();
            receipt.cut |= receipt.result_hash.is_none();
        }
        let performed = Performed { cause: ending.cause, ..Performed::new(&receipt, output) };
        Some(Measured { performed, receipt, _output: payloads })
    }

    fn settle(measured: &Option<Measured>) -> Option<impl Command<Answer = ()> + use<>> {
        measured.as_ref().map(|measured| SettleEffect(measured.receipt.clone()))
    }

    fn answer(measured: Option<Measured>, recorded: Result<(), Refusal>) -> Carried {
        let done = |measured: Measured| {
            EffectAnswer::Done(Performed { recorded: recorded.is_ok(), ..measured.performed })
        };
        Carried::Out(measured.map_or(EffectAnswer::GoAhead, done))
    }
}
