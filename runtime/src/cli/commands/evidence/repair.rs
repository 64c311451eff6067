//! `repair`: leaving a sealed world for a new generation.

use std::io::{self, IsTerminal, Write};

use clap::Args;
use serde_json::json;
use stepin::requests::{PlanRepair, RepairWorld};
use stepin::{RecordId, RepairPlan, escape};

use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::{BAD, DOUBT, Output, PLAIN};

#[derive(Args)]
pub struct RepairArgs {
    /// Only say what would be set aside
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first. Without a terminal it never asks
    #[arg(long, short)]
    yes: bool,
}

impl RepairArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        let shown = print_plan(&session.call(PlanRepair {})?, out).and_then(|()| out.flush());
        if self.dry_run {
            return Ok(ExitAs::Done);
        } else if let Err(error) = shown {
            anyhow::bail!("no repair is made unless its plan can be shown: {error}");
        }
        let can_ask = !out.json && io::stdin().is_terminal() && io::stderr().is_terminal();
        if !self.yes && can_ask && !confirm("Repair?")? {
            out.remark("Nothing was done.");
            return Ok(ExitAs::Refused);
        }
        let done = session.call(RepairWorld {})?;
        let text = "Repaired. The old files are whole under aside/ in the home. \
                    `stepin thaw` lets the workers go on.";
        out.either(&json!({ "repaired": true, "world_generation": done.world_generation }), text)?;
        Ok(ExitAs::Done)
    }
}

fn print_plan(plan: &RepairPlan, out: &mut Output) -> io::Result<()> {
    if out.json {
        return out.object(&json!({ "plan": plan }));
    }
    let mut fields = vec![
        ("sealed", (BAD, escape(&plan.damage.to_string()))),
        ("keeps", (PLAIN, format!("the ledger up to {}", RecordId(plan.damage.last_good)))),
    ];
    fields.extend(plan.set_aside.iter().map(|file| ("sets aside", (PLAIN, escape(file)))));
    if plan.new_key {
        let text = "the old one is lost, so verifiers must pin the new one";
        fields.push(("new key", (DOUBT, text.into())));
    }
    let next = format!("generation {}, frozen, with no approvals or grants", plan.world_generation);
    fields.push(("begins", (PLAIN, next)));

    let forgotten = "the ids of any later records, so repeat no `--id` of yours without looking";
    fields.push(("forgets", (DOUBT, forgotten.into())));
    out.fields(fields)
}

fn confirm(question: &str) -> io::Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].iter().any(|yes| answer.trim().eq_ignore_ascii_case(yes)))
}
