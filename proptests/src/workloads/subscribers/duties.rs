//! Work that only one participant does, and that its successor must therefore do.

use std::fs;

use anyhow::{Context, Result, ensure};
use stepin::faults::LinkPoint;
use stepin::{Participant, Validity};

use super::changes::{Change, effect};
use super::watched::Watched;
use crate::accounts::call::{Intent, Verb};
use crate::accounts::journal::OBSERVATION;
use crate::accounts::rule::Rule;
use crate::accounts::time::Shift;
use crate::faults::traps::Blow;
use crate::patience::until;
use crate::rig::{Rig, arm};

/// The others are needed by any act, or by `status`.
#[derive(Clone, Copy, Debug)]
pub enum Duty {
    Observe,
    Expire,
    Hold,
    Unlist,
    Listen,
}

impl Duty {
    pub const ALL: [Self; 5] =
        [Self::Observe, Self::Expire, Self::Hold, Self::Unlist, Self::Listen];

    pub fn of(participant: &Participant) -> Option<Self> {
        match participant {
            Participant::Observer => Some(Self::Observe),
            Participant::Expiry => Some(Self::Expire),
            Participant::Latches => Some(Self::Hold),
            Participant::Lifecycle => Some(Self::Unlist),
            Participant::Sockets => Some(Self::Listen),
            _ => None,
        }
    }

    /// What its worker must be open to: a running one can ask, and an ended one be removed.
    pub fn needs(self) -> Change {
        match self {
            Self::Unlist => Change::Remove,
            Self::Observe | Self::Expire | Self::Hold | Self::Listen => Change::Ask,
        }
    }

    /// Brings the need for it about, in a world at rest, and waits for it.
    pub async fn demand(self, world: &mut Watched, worker: &str) -> Result<()> {
        let Watched { rig, truth, .. } = world;
        let number = rig.diary.number();
        match self {
            Self::Observe => {
                let generation = truth.run_of(worker).context("it is not listed")?.generation;
                let _cut = rig.link.on(LinkPoint::Reply).fail();
                let heard = rig.ask(Intent::new(worker, generation, Verb::shape(number))).await?;
                let shape = heard.reference().context("the resize has no attempt")?;
                let is_observed = async || {
                    truth.look(&rig.home(), &rig.witnesses.pids());
                    truth
                        .journal
                        .of_kind(OBSERVATION)
                        .any(|it| it.text("/intervention_ref") == shape)
                };
                until("an observation", is_observed).await?;
            }
            Self::Expire => {
                rig.expect(&effect(worker, &format!("e{number}")), "pending").await?;
                truth.look(&rig.home(), &rig.witnesses.pids());
                truth.outlasted = truth.journal.entries.len() as u64;
                rig.shift(Shift::Suspend(Validity::default().approval.as_secs()));
            }
            Self::Hold => {
                leave_in_doubt(rig, Intent::rule(worker, Rule::Freeze { all: false })).await?;
                let person = rig.world().person();
                until("a recovery", async || person.acknowledge([]).await.is_ok()).await?;
            }
            Self::Unlist => leave_in_doubt(rig, Intent::new(worker, 0, Verb::Remove)).await?,
            Self::Listen => {
                let files = fs::read_dir(rig.world().home().hosts())?.flatten();
                let mut paths = files.map(|file| file.path());
                let socket = paths.find(|path| path.extension().is_some_and(|it| it == "sock"));
                let socket = socket.context("no host has a socket")?;
                fs::remove_file(&socket)?;
                until("a host's socket to be put back", async || socket.exists()).await?;
            }
        }
        world.rest().await
    }
}

/// Makes a call whose record only a later recovery makes durable, when its caller has gone.
async fn leave_in_doubt(rig: &Rig, call: Intent) -> Result<()> {
    let failing = arm(rig, Blow::SyncFails);
    rig.ask(call).await?;
    ensure!(failing.has_fired(), "the call met no failing sync");
    Ok(())
}
