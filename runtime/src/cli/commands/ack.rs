//! `ack`: takes interventions and tool calls off the unresolved list.

use clap::Args;
use serde_json::json;
use stepin::requests::{AcknowledgeAll, AcknowledgeCalls, AcknowledgeThese};
use stepin::words::counted;
use stepin::{Code, InterventionRef, Ref, Refusal};

use crate::cli::client::references::resolve;
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct AckArgs {
    /// The interventions and tool calls, as `stepin log --unresolved` gives them
    #[arg(value_name = "REF")]
    references: Vec<String>,
    /// Every unresolved intervention and tool call
    #[arg(long)]
    all: bool,
}

impl AckArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        let (mut references, mut calls) = (Vec::new(), Vec::new());
        for text in &self.references {
            let reference: Ref = resolve(text, &mut session)?;
            match InterventionRef::try_from(reference) {
                Ok(intervention) => references.push(intervention),
                Err(_) => calls.push(reference),
            }
        }
        let interventions = match (self.all, references.is_empty()) {
            (true, _) => session.call(AcknowledgeAll {})?,
            (_, true) => Vec::new(),
            _ => session.call(AcknowledgeThese { references })?,
        };
        let taken =
            session.call(AcknowledgeCalls { references: (!self.all).then(|| calls.clone()) })?;
        if let Some(other) = calls.iter().find(|call| !taken.contains(call)) {
            let message = format!(
                "{other} is no unresolved intervention or tool call; any other effect needs `stepin reconcile`"
            );
            return Err(Refusal::new(Code::ReferenceUnknown, message).into());
        }
        let counts = [(interventions.len(), "intervention"), (taken.len(), "tool call")];
        let counts = counts.into_iter().filter(|(count, _)| *count > 0);
        let text = match Vec::from_iter(counts.map(|(count, what)| counted(count as u64, what))) {
            counts if counts.is_empty() => "No intervention or tool call is unresolved.".into(),
            counts => {
                format!("Acknowledged {}. What became of them stays unknown.", counts.join(" and "))
            }
        };
        let all = Vec::from_iter(interventions.into_iter().map(Ref::from).chain(taken));
        out.either(&json!({ "acknowledged": all }), text)?;
        Ok(ExitAs::Done)
    }
}
