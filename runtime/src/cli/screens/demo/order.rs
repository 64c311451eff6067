//! The agent places an order whose acknowledgement is lost, in four steps.

use anyhow::Context;
use stepin::records::Finding;
use stepin::words::{counted, reason_in_words};
use stepin::{Digest, EffectAnswer, EffectRef, Exec, Findings, Refusal};
use tempfile::TempDir;
use tokio::sync::mpsc;

use super::knowledge::Knowledge;
use super::stage::{DemoStage, ResizeFault};

/// The shop's order book. Nothing in it prevents a second order.
const BOOK: &str = "orders";

#[derive(Clone, Copy)]
pub enum OrderStep {
    Approve,
    LoseAcknowledgement,
    Retry,
    Reconcile,
}

impl OrderStep {
    pub const ALL: [Self; 4] =
        [Self::Approve, Self::LoseAcknowledgement, Self::Retry, Self::Reconcile];

    /// What is done. What comes of it is never written here.
    pub fn deed(self) -> &'static str {
        match self {
            Self::Approve => "The agent asks to place an order, and a person approves",
            Self::LoseAcknowledgement => "It runs, and its acknowledgement is lost",
            Self::Retry => "The agent tries again",
            Self::Reconcile => "A person reads the order book, and signs a finding",
        }
    }
}

pub struct DemoOrder<'a> {
    stage: &'a DemoStage,
    id: String,
    shop: TempDir,
    reference: Option<EffectRef>,
}

impl<'a> DemoOrder<'a> {
    pub fn new(stage: &'a DemoStage, number: usize) -> anyhow::Result<Self> {
        let shop = tempfile::Builder::new().prefix("stepin-shop-").tempdir()?;
        std::fs::write(shop.path().join(BOOK), "")?;
        Ok(Self { stage, id: format!("order-{number}"), shop, reference: None })
    }

    /// A refusal, as when the demo's program has ended, is told like any other answer.
    pub async fn take(&mut self, step: OrderStep) -> anyhow::Result<Knowledge> {
        let taken = match step {
            OrderStep::Approve => self.approve().await,
            OrderStep::LoseAcknowledgement => {
                let _armed = self.stage.arm(ResizeFault::LoseReply);
                self.ask().await
            }
            OrderStep::Retry => self.ask().await,
            OrderStep::Reconcile => self.reconcile().await,
        };
        taken.or_else(|error| {
            let refusal: Refusal = error.downcast()?;
            let known = format!("Refused as {}. {}", refusal.code, self.tally()?);
            let is_doubt = refusal.happened == stepin::Happened::Unknown;
            let doubt = "To the agent, whether its order was placed. A person must find out.";
            Ok(Knowledge { known, not_known: is_doubt.then(|| doubt.into()) })
        })
    }

    fn exec(&self) -> Exec {
        let script = format!("echo one kettle >> {BOOK}");
        Exec::new(&self.id, ["sh", "-c", &script]).directory(&self.shop)
    }

    /// The agent stops waiting once it has asked, so that the approval is spent in the next step.
    async fn approve(&mut self) -> anyhow::Result<Knowledge> {
        let (progress, mut progressed) = mpsc::channel(1);
        let agent = self.stage.agent.watched(progress);
        tokio::select! {
            answer = agent.exec(self.exec()) => return self.told(answer?),
            _ = progressed.recv() => {}
        }
        let person = &self.stage.person;
        let request = person.pending().await?.pop().context("the request is not pending")?;
        let text = person.show(request.reference).await?.text()?;
        let hash = Digest::of(text.as_bytes());
        person.approve(request.reference, hash).await?;
        self.reference = Some(request.reference);
        let known = format!(
            "The approval is for one run of {}, and names its text's hash, {hash:.8}.",
            request.summary
        );
        Ok(Knowledge { known, not_known: None })
    }

    async fn ask(&self) -> anyhow::Result<Knowledge> {
        self.told(self.stage.agent.exec(self.exec()).await?)
    }

    async fn reconcile(&self) -> anyhow::Result<Knowledge> {
        if let Some(reference) = self.reference {
            let person = &self.stage.person;
            let book = self.book()?;
            let findings = Findings {
                snapshot: person.show(reference).await?.snapshot,
                finding: if book.is_empty() { Finding::NoEffects } else { Finding::Completed },
                reason: "I read the order book".into(),
                evidence: vec![Digest::of(book.as_bytes())],
            };
            person.reconcile(reference, findings).await?;
        }
        self.ask().await
    }

    fn told(&self, answer: EffectAnswer) -> anyhow::Result<Knowledge> {
        let (heard, not_known) = match answer {
            EffectAnswer::Done(done) => match done.reason {
                Some(reason) => (
                    format!("{}: {}.", done.outcome, reason_in_words(reason)),
                    Some("To the agent and the ledger, whether the order was placed.".into()),
                ),
                None => (format!("{}.", done.outcome), None),
            },
            EffectAnswer::Reconciled { finding, .. } => (
                format!("A further try gets the signed finding, {finding}, and runs nothing."),
                None,
            ),
            EffectAnswer::GoAhead => anyhow::bail!("a command was left to the agent to run"),
        };
        Ok(Knowledge { known: format!("{heard} {}", self.tally()?), not_known })
    }

    fn book(&self) -> anyhow::Result<String> {
        Ok(std::fs::read_to_string(self.shop.path().join(BOOK))?)
    }

    fn tally(&self) -> anyhow::Result<String> {
        Ok(format!(
            "The shop's book holds {}.",
            counted(self.book()?.lines().count() as u64, "order")
        ))
    }
}
