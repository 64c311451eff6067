//! The sorts of kill, and how each is brought about.

use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use stepin::Participant;
use stepin::faults::Point::{self, *};
use stepin::faults::{Armed, StoragePoint};

use super::changes::Change;
use crate::faults::victims::participants;
use crate::patience::{until, within};
use crate::rig::Rig;

const POINTS: [Point; 10] = [
    BeforeAdmit,
    BeforeSend,
    BeforeSettle,
    BeforeReply,
    Binding,
    Deciding,
    Appending,
    Sending,
    Hearing,
    Recording,
];

/// A number is a place among the [`participants`].
#[derive(Clone, Copy, Debug)]
pub enum Kill {
    /// Just before a change.
    AtRest(usize),
    /// At whatever point a change has reached after a few milliseconds.
    Racing(usize),
    /// When some actor reaches the point.
    At(Point, usize),
    /// Of the actor that reaches the point.
    Dies(Point),
    /// From outside, of the bracket that is held there.
    Bracket(Point),
    /// Of receipts, while it syncs this change's record. That lands, and its caller cannot know.
    Syncing(Change),
}

impl Kill {
    /// Kills each participant in each way, and the actor at each point. Ten worlds in a row
    /// pair every participant with every point.
    pub fn deck(world: u64, rng: &mut Rng) -> Vec<Self> {
        let places = 0..participants("any").len();
        let point = |place| POINTS[(place + world as usize % POINTS.len()) % POINTS.len()];
        let mut deck: Vec<_> = places
            .flat_map(|place| {
                [Self::AtRest(place), Self::Racing(place), Self::At(point(place), place)]
            })
            .collect();
        deck.extend(POINTS.map(Self::Dies));
        deck.extend([BeforeSend, BeforeSettle, BeforeReply].map(Self::Bracket));
        deck.extend([Change::Run, Change::Remove].map(Self::Syncing));
        rng.shuffle(&mut deck);
        deck
    }

    /// The counts that it adds to.
    pub fn counted_as(self) -> Vec<String> {
        let sort = |place: usize| participants("any")[place].to_string().replace(" any", "");
        match self {
            Self::AtRest(place) => vec![format!("killed_{}_at_rest", sort(place))],
            Self::Racing(place) => vec![format!("killed_{}_racing", sort(place))],
            Self::At(point, place) => {
                vec![format!("killed_{}_at_work", sort(place)), format!("kills_at_{point:?}")]
            }
            Self::Dies(point) => vec![format!("deaths_at_{point:?}")],
            Self::Bracket(point) => vec![format!("killed_bracket_at_{point:?}")],
            Self::Syncing(change) => vec![format!("killed_receipts_syncing_{change:?}")],
        }
    }

    /// The participant that it names, where a terminal is that of `worker`.
    pub fn victim(self, worker: &str) -> Option<Participant> {
        match self {
            Self::AtRest(place) | Self::Racing(place) | Self::At(_, place) => {
                Some(participants(worker)[place].clone())
            }
            Self::Dies(_) | Self::Bracket(_) | Self::Syncing(_) => None,
        }
    }

    pub fn ends_a_bracket(self) -> bool {
        matches!(
            self,
            Self::Bracket(_) | Self::Dies(BeforeAdmit | BeforeSend | BeforeSettle | BeforeReply)
        )
    }

    /// Runs `change` under it, where a terminal is that of `worker`.
    pub async fn strike<T>(
        self,
        rig: &Rig,
        worker: &str,
        mut rng: Rng,
        change: impl Future<Output = Result<T>>,
    ) -> Result<(T, Struck)> {
        let victim = |place: usize| participants(worker)[place].clone();
        // A change reaches most points twice: for its attempt, and for its outcome.
        let skip = u64::from(rng.u8(..3) == 0);
        let trap = match self {
            Self::AtRest(place) => {
                let is_killed = rig.world().kill(&victim(place)).await;
                return Ok((change.await?, Struck::Known(is_killed)));
            }
            Self::Racing(place) => {
                let kill = async {
                    tokio::time::sleep(Duration::from_millis(rng.u64(..6))).await;
                    rig.world().kill(&victim(place)).await
                };
                let (changed, is_killed) = tokio::join!(change, kill);
                return Ok((changed?, Struck::Known(is_killed)));
            }
            Self::Syncing(_) => {
                let stall = rig.sources.storage.on(StoragePoint::JournalSync).stall();
                let kill = async {
                    within("a sync", stall.fired()).await?;
                    let is_killed = rig.world().kill(&Participant::Receipts).await;
                    stall.release();
                    Ok(Struck::Known(is_killed))
                };
                return tokio::try_join!(change, kill);
            }
            Self::At(point, place) => rig.probe.on(point).skip(skip).kill(victim(place)),
            Self::Dies(point) => rig.probe.on(point).skip(skip).die(),
            Self::Bracket(point) => rig.probe.on(point).stall(),
        };
        let changed = tokio::select! {
            changed = change => changed?,
            Err(error) = kill_held(rig, &trap), if matches!(self, Self::Bracket(_)) => {
                return Err(error);
            }
        };
        Ok((changed, Struck::IfFired(trap)))
    }
}

/// Whether a kill came about. A trap stays armed for what follows the change's answer, such as a
/// host's word of a new title.
pub enum Struck {
    Known(bool),
    IfFired(Armed),
}

impl Struck {
    pub fn conclude(self) -> bool {
        match self {
            Self::Known(is_killed) => is_killed,
            Self::IfFired(trap) => {
                trap.release();
                trap.has_fired()
            }
        }
    }
}

/// Kills the bracket that `trap` comes to hold.
async fn kill_held(rig: &Rig, trap: &Armed) -> Result<()> {
    trap.fired().await;
    // A freeze of all has a bracket for each worker, and the others go on to their end.
    let only_one = async || {
        let brackets = rig.world().reader().status().await.ok()?.brackets;
        if let [only] = &brackets[..] { only.reference } else { None }
    };
    let is_killed = async || match only_one().await {
        Some(act) => rig.world().kill_bracket(act).await,
        None => false,
    };
    until("a held bracket to be listed", is_killed).await
}
