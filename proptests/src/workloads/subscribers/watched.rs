//! A world with its subscribers, and the waits for them to agree with the truth.

use anyhow::{Result, ensure};
use stepin::rpc::Client;
use stepin::{Name, Participant, ParticipantStatus, Update, WorkerState};
use tokio::task::JoinSet;

use crate::accounts::call::{Intent, Verb};
use crate::accounts::process;
use crate::accounts::subscriber::{Feed, Route, Subscriber};
use crate::accounts::truth::Truth;
use crate::checkers::{Violation, check_copies, check_status, check_upkeep};
use crate::faults::victims::participants;
use crate::patience::until;
use crate::rig::Rig;
use crate::tally::Tally;

/// So many deaths of a terminal, at three changes each, are more than the world keeps for a
/// subscriber that does not read.
const FLOOD: usize = 100;

pub struct Watched {
    pub rig: Rig,
    pub truth: Truth,
    /// What was still wrong when a wait ran out.
    pub violations: Vec<Violation>,
    subscribers: Vec<Subscriber>,
    _server: JoinSet<()>,
}

impl Watched {
    pub async fn start() -> Result<Self> {
        let mut rig = Rig::new(None)?;
        rig.start().await?;
        for ParticipantStatus { participant, .. } in rig.world().reader().status().await?.actors {
            ensure!(participants("any").contains(&participant), "nothing kills {participant}");
        }
        let (world, mut _server, mut subscribers) = (rig.world(), JoinSet::new(), Vec::new());
        _server.spawn(stepin::serve(world)?);
        // They share it, so that one who does not read could hold up one who does.
        let client = Client::connect(&world.home()).await?;
        for is_late in [false, true] {
            for route in [Route::Library(world.reader()), Route::Socket(client.clone())] {
                subscribers.push(Subscriber::open(route, is_late).await?);
            }
        }
        Ok(Self { rig, truth: Truth::default(), violations: Vec::new(), subscribers, _server })
    }

    /// Waits, with no call to the world, until all who read have the truth. They then follow any
    /// new run too.
    pub async fn agree(&mut self) -> Result<()> {
        let Self { rig, truth, violations, subscribers, .. } = self;
        let agree = async || {
            truth.look(&rig.home(), &rig.witnesses.pids());
            let awake = subscribers.iter().filter(|it| it.is_awake());
            *violations = check_upkeep(truth);
            violations.extend(awake.flat_map(|it| check_copies(truth, it)));
            violations.is_empty()
        };
        until("the subscribers to have the truth", agree).await?;
        for run in truth.listed() {
            for subscriber in &mut *subscribers {
                subscriber.follow_run(&run.worker, run.generation).await?;
            }
        }
        Ok(())
    }

    /// All that must hold after a kill. What needs no call comes first, since a call could mend it.
    pub async fn rest(&mut self) -> Result<()> {
        self.agree().await?;
        let Self { rig, truth, violations, .. } = self;
        let is_whole = async || {
            let Ok(status) = rig.world().reader().status().await else { return false };
            *violations = check_status(truth, &status);
            violations.is_empty()
        };
        until("the tree to be whole", is_whole).await?;
        for run in truth.listed().filter(|run| !run.has_ended()) {
            // The first may find the terminal without its link, which is no fault.
            let takes_an_act = async || {
                let resize =
                    Intent::new(&run.worker, run.generation, Verb::shape(rig.diary.number()));
                rig.caller().ask(resize).await.brief() == "APPLIED"
                    || process::state(run.pid) == WorkerState::Exited
            };
            until(&format!("{} to take an act", run.worker), takes_an_act).await?;
        }
        self.agree().await
    }

    /// Has the late subscribers read at last, once news of one worker has crowded out all other.
    pub async fn wake_the_late(&mut self, worker: &str) -> Result<()> {
        let (world, terminal) = (self.rig.world(), Participant::Terminal(Name::new(worker)?));
        for _ in 0..FLOOD {
            ensure!(world.kill(&terminal).await, "there is no {terminal}");
            until("a new link", async || world.reader().screen(worker).await.is_ok()).await?;
        }
        self.subscribers.iter().for_each(Subscriber::wake);
        self.agree().await
    }

    /// Ends the subscriptions, and counts what they gave after they began.
    pub fn dismiss(&mut self, tally: &mut Tally) {
        fn later<T>(feed: &Feed<T>) -> usize {
            feed.told().items.len() - 1
        }
        for it in self.subscribers.drain(..) {
            let mut add = |what, count| tally.add(format!("{}_{what}", it.name), count);
            add("workers", later(&it.workers));
            add("pending", later(&it.pending));
            add("records", later(&it.records));
            add("runs", it.runs.values().map(later).sum());
            it.notices.iter().for_each(|notices| add("notices", notices.told().items.len()));
            if it.is_late {
                let updates = &it.workers.told().items[1..];
                add(
                    "snapshots",
                    updates.iter().filter(|it| matches!(it, Update::Snapshot(_))).count(),
                );
            }
        }
    }
}
