//! The demo's world, its one worker, and the ways in which a resize can be made to go wrong.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use stepin::faults::{Armed, HostLink, LinkPoint, Point, Probe, Storage, StoragePoint};
use stepin::records::Body;
use stepin::{
    Agent, Answer, Deadlines, Outcome, Participant, Person, Query, Refusal, RestartLimit, Run,
    Size, Story, WorkerInfo, World,
};
use tokio::time::{sleep, timeout};

pub const WORKER: &str = "agent";

/// A real program that says what the kernel tells it. A signal ends its `read`, as does a hang-up.
/// It wipes the scrollback too, or a terminal that grows would bring old sizes back into view.
const SHOW_SIZE: &str = r#"
signals=0
wipe='\033[H\033[2J\033[3J'
show() {
    printf "$wipe"'I am %s rows by %s columns.\nSIGWINCH so far: %s' $(stty size) $signals
}
trap 'signals=$((signals + 1)); show' WINCH
show
while read -r line || [ -t 0 ]; do :; done
"#;

/// How long a silent host is waited for: enough to be seen, and not enough to bore.
const HOST_DEADLINE: Duration = Duration::from_millis(1500);
/// Someone else's program need not draw anything, so it is waited for only this long.
const GUEST_PATIENCE: Duration = Duration::from_millis(150);

/// What goes wrong during one resize.
#[derive(Clone, PartialEq)]
pub enum ResizeFault {
    StallHost,
    LoseReply,
    CutLink,
    FailAttempt,
    FailOutcome,
    /// Kills this participant while it is working on the act.
    Kill(Participant),
    KillBracket,
}

/// One resize, and all that came of it.
pub struct Resized {
    pub size: Size,
    pub answer: Result<Answer, Refusal>,
    /// What the ledger holds of it.
    pub story: Option<Story>,
    /// Whether the resize ended before the point at which its fault was set.
    pub spared: bool,
}

pub struct DemoStage {
    pub person: Person,
    pub agent: Agent,
    worker: WorkerInfo,
    world: World,
    storage: Storage,
    link: HostLink,
    probe: Probe,
    /// How long the program gets to draw.
    patience: Duration,
}

impl DemoStage {
    pub async fn open(home: &Path, command: Vec<OsString>, size: Size) -> Result<Self, Refusal> {
        let (storage, link, probe) = (Storage::new(), HostLink::new(), Probe::new());
        let host = HOST_DEADLINE;
        let deadlines = Deadlines {
            witness: host / 2,
            participant: host * 9 / 10,
            host,
            ..Deadlines::default()
        };
        // However fast a person kills, the world is to stay.
        let limit = RestartLimit { restarts: usize::MAX, ..RestartLimit::default() };
        let builder = World::builder(home).confine(false).deadlines(deadlines).restart_limit(limit);
        let builder = builder.storage(storage.clone()).host_link(link.clone()).probe(probe.clone());
        let world = builder.start().await?;

        let (run, patience) = if command.is_empty() {
            (Run::new(["sh", "-c", SHOW_SIZE]), 2 * host)
        } else {
            (Run::new(command), GUEST_PATIENCE)
        };
        let person = world.person();
        let agent = world.agent(WORKER)?;
        match person.run(run.name(WORKER).size(size)).await {
            Ok(worker) => Ok(Self { person, agent, worker, world, storage, link, probe, patience }),
            Err(refusal) => {
                world.shutdown().await;
                Err(refusal)
            }
        }
    }

    /// Ends the program on the record, so that a home that is kept shows no worker as lost.
    pub async fn close(self) {
        if self.person.worker(WORKER).await.is_ok_and(|worker| worker.status.is_none()) {
            self.reattached().await;
            let _ = self.person.stop(self.worker.aim()).await;
        }
        self.world.shutdown().await;
    }

    /// The terminal's size, as the kernel has it.
    pub async fn size(&self) -> Result<Size, Refusal> {
        Ok(self.person.worker(WORKER).await?.size().unwrap_or_default())
    }

    /// The program's screen, once that differs from `before`, if it does in time.
    pub async fn redrawn(&self, before: &str) -> Option<String> {
        let screen = async || {
            self.person.screen(WORKER).await.ok().filter(|now| now != before && !now.is_empty())
        };
        within(self.patience, screen).await
    }

    /// Resizes under `fault`, and waits until the world has taken it in.
    pub async fn resize(&self, size: Size, fault: Option<ResizeFault>) -> Result<Resized, Refusal> {
        let before = self.person.records(Query::newest().limit(1)).await?.as_of;
        let (answer, spared) = self.shape(size, fault).await;
        self.reattached().await;

        let attempts = Query::oldest().after(before).kind("terminal-intervention-attempt");
        let told =
            async || self.person.stories(attempts.clone()).await.map(|mut page| page.items.pop());
        if let Ok(Answer::Settled(settled)) = &answer
            && settled.outcome == Outcome::Indeterminate
        {
            let is_look =
                |record: &stepin::Record| matches!(*record.body, Body::InterventionObservation(_));
            within(HOST_DEADLINE, async || {
                told().await.ok()?.filter(|story| story.records.iter().any(is_look))
            })
            .await;
        }
        Ok(Resized { size, answer, story: told().await?, spared })
    }

    async fn shape(
        &self,
        size: Size,
        fault: Option<ResizeFault>,
    ) -> (Result<Answer, Refusal>, bool) {
        let mut act = pin!(self.person.shape(self.worker.aim(), size));
        let Some(fault) = fault else { return (act.await, false) };
        let armed =
            if matches!(fault, ResizeFault::FailOutcome | ResizeFault::Kill(Participant::Receipts))
            {
                // These are for the second append, so they are armed once the first is past.
                let hold = self.probe.on(Point::BeforeSettle).stall();
                tokio::select! {
                    answer = &mut act => return (answer, true),
                    () = hold.fired() => self.arm(fault),
                }
            } else {
                self.arm(fault)
            };
        (act.await, !armed.has_fired())
    }

    pub fn arm(&self, fault: ResizeFault) -> Armed {
        match fault {
            ResizeFault::StallHost => self.link.on(LinkPoint::Request).stall(),
            ResizeFault::LoseReply => self.link.on(LinkPoint::Reply).lose(),
            ResizeFault::CutLink => self.link.on(LinkPoint::Request).fail(),
            ResizeFault::FailAttempt | ResizeFault::FailOutcome => {
                // After one failure, the ledger would give up its reserve and write again.
                self.storage.on(StoragePoint::JournalWrite).always().fail(ErrorKind::StorageFull)
            }
            ResizeFault::KillBracket => self.probe.on(Point::BeforeSettle).die(),
            ResizeFault::Kill(victim) => {
                let point = match victim {
                    Participant::Receipts => Point::Appending,
                    Participant::Peers => Point::BeforeAdmit,
                    Participant::Coordinator => Point::Deciding,
                    _ => Point::Sending,
                };
                self.probe.on(point).kill(victim)
            }
        }
    }

    async fn reattached(&self) {
        within(HOST_DEADLINE, async || self.person.screen(WORKER).await.ok()).await;
    }
}

/// Asks until there is an answer, or `limit` has passed.
async fn within<T>(limit: Duration, ask: impl AsyncFn() -> Option<T>) -> Option<T> {
    let asking = async {
        loop {
            match ask().await {
                Some(answer) => return answer,
                None => sleep(Duration::from_millis(5)).await,
            }
        }
    };
    timeout(limit, asking).await.ok()
}
