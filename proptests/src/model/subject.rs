//! Takes each step in a real world and in the model, and compares the two after it.

use anyhow::{Result, anyhow, bail, ensure};
use stepin::faults::{Armed, Point};
use stepin::{Limits, Name, Participant, Person};
use tokio::task::JoinHandle;

use super::reference::{Admission, Model, Terminal};
use super::steps::{CALLERS, Kind, Step, Victim, WORKERS, Wish};
use crate::accounts::call::{Heard, Intent, Verb};
use crate::accounts::journal::{ACKNOWLEDGEMENT, OBSERVATION};
use crate::caller::Caller;
use crate::faults::disk::SimulatedDisk;
use crate::faults::traps::{Blow, Fault};
use crate::patience::{until, within};
use crate::rig::{Rig, SMALL, strike};
use crate::tally::Tally;

/// An act that is stalled.
struct Held {
    caller: usize,
    person: Person,
    request: Intent,
    stage: Stage,
    stall: Armed,
    answer: JoinHandle<Heard>,
}

/// How far it has come, in the order in which they are released.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Performed(usize, &'static str),
    /// Admitted, and bound to the ledger's order.
    InSendOrder(usize),
    /// A STOP, which waits for nobody.
    Admitted(usize),
    Asked {
        connected: bool,
    },
}

struct Subject {
    rig: Rig,
    model: Model,
    /// Each with whether it is still connected.
    callers: [Option<(Caller, bool)>; CALLERS],
    held: Vec<Held>,
}

pub async fn play(steps: &[Step], tally: &mut Tally) -> Result<()> {
    let mut rig = Rig::new(Some(SimulatedDisk::new(0)))?;
    // A new file begins with a sync of the old, and the model does not say which sync fails.
    rig.adjust(|builder| builder.limits(Limits { segment_bytes: u64::MAX, ..SMALL }));
    rig.start().await?;
    let mut subject =
        Subject { rig, model: Model::default(), callers: Default::default(), held: Vec::new() };
    let runs = (0..WORKERS.len()).map(Step::Run);
    for step in runs.chain(steps.iter().copied()).chain([Step::Release]) {
        subject.take(step, tally).await.map_err(|error| anyhow!("at {step:?}: {error:#}"))?;
        subject.compare().await.map_err(|error| anyhow!("after {step:?}: {error:#}"))?;
    }
    let (_, violations) = subject.rig.judge().await?;
    violations.first().map_or(Ok(()), |violation| Err(anyhow!("{violation}")))
}

fn expect(heard: &Heard, expected: &str) -> Result<()> {
    ensure!(heard.brief().starts_with(expected), "the model says {expected}, not {heard:?}");
    Ok(())
}

impl Subject {
    async fn take(&mut self, step: Step, tally: &mut Tally) -> Result<()> {
        match step {
            Step::Act(wish) | Step::Struck(wish, _) | Step::Hold(wish, _) => {
                self.act(wish, step, tally).await?;
            }
            Step::Release => self.release().await?,
            Step::Run(worker) => {
                let heard = self.rig.ask(Intent::new(WORKERS[worker], 0, Verb::Run)).await?;
                expect(&heard, &self.model.run(WORKERS[worker]))?;
            }
            Step::Disconnect(nth) => {
                if let Some((caller, connected)) = &mut self.callers[nth] {
                    caller.person.disconnect().await;
                    *connected = false;
                }
                for held in self.held.iter_mut().filter(|held| held.caller == nth) {
                    held.person.disconnect().await;
                    held.lose_peer();
                }
            }
            Step::Kill(victim) => {
                let participant = match victim {
                    Victim::Receipts => Participant::Receipts,
                    Victim::Coordinator => Participant::Coordinator,
                    Victim::Monitor => Participant::Monitor,
                    Victim::Observer => Participant::Observer,
                    Victim::Expiry => Participant::Expiry,
                    Victim::Latches => Participant::Latches,
                    Victim::Lifecycle => Participant::Lifecycle,
                    Victim::Sockets => Participant::Sockets,
                    Victim::Peers => {
                        self.held.iter_mut().for_each(Held::lose_peer);
                        Participant::Peers
                    }
                    Victim::Terminals => {
                        self.model.relink(None);
                        Participant::Terminals
                    }
                    Victim::Terminal(worker) => {
                        self.model.relink(Some(WORKERS[worker]));
                        Participant::Terminal(Name::new(WORKERS[worker])?)
                    }
                };
                ensure!(self.rig.world().kill(&participant).await, "there is no {participant}");
                // No act waits for the observer, so settling does not show that it is back.
                let reader = self.rig.world().reader();
                let is_back = async || {
                    reader.status().await.is_ok_and(|it| it.actors.iter().all(|it| it.running))
                };
                until("its successor", is_back).await?;
                tally.add("faults", 1);
            }
            Step::Crash => {
                self.rig.crash().await?;
                self.model.crash();
                self.revive().await?;
            }
            Step::Acknowledge => {
                let listed = self.rig.world().person().acknowledge_all().await?.len();
                ensure!(listed == self.model.acknowledge(), "{listed} were acknowledged");
            }
        }
        Ok(())
    }

    fn request(&self, wish: Wish) -> Intent {
        let verb = match (wish.kind, wish.id) {
            (Kind::Shape, Some(id)) => Verb::shape(id.into()),
            (Kind::Shape, None) => Verb::shape(10 + self.rig.diary.number()),
            (Kind::Degenerate, _) => Verb::Shape { rows: 0, cols: 80 },
            (Kind::Drive, _) => Verb::Drive,
            (Kind::Stop, _) => Verb::Stop,
        };
        let worker = WORKERS[wish.worker];
        let generation = self.model.generation(worker) - u64::from(wish.stale);
        wish.id.into_iter().fold(Intent::new(worker, generation, verb), Intent::with_id)
    }

    async fn act(&mut self, wish: Wish, step: Step, tally: &mut Tally) -> Result<()> {
        let request = self.request(wish);
        let kept = self.callers[wish.caller].take();
        let (mut caller, connected) = kept.unwrap_or_else(|| (self.rig.caller(), true));
        let goes = matches!(self.model.admission(&request, connected), Admission::Go);
        let queues = goes && self.is_behind_another(&request);
        let (heard, expected) = match step {
            Step::Hold(_, Point::BeforeAdmit) if connected => {
                return self.hold(wish, caller, request, Point::BeforeAdmit).await;
            }
            _ if queues => return self.hold(wish, caller, request, Point::BeforeSend).await,
            Step::Hold(_, point) if goes => return self.hold(wish, caller, request, point).await,
            Step::Struck(_, fault)
                if goes && (wish.id.is_some() || fault != Fault::Attempt(Blow::RootFails)) =>
            {
                let heard = strike(&mut self.rig, &mut caller, request.clone(), fault).await?;
                tally.add("faults", 1);
                if matches!(fault, Fault::RuntimeDies(_)) {
                    self.revive().await?;
                }
                (heard, self.model.struck(&request, fault))
            }
            _ => {
                let expected = self.model.act(&request, connected);
                (within("an answer", caller.ask(request)).await?, expected)
            }
        };
        self.callers[wish.caller] = (!caller.spent).then_some((caller, true));
        expect(&heard, &expected)
    }

    /// Whether a stalled act keeps this one from its host.
    fn is_behind_another(&self, request: &Intent) -> bool {
        let is_ahead = |Held { request: other, stage, .. }: &Held| {
            matches!(stage, Stage::InSendOrder(_))
                && (&other.worker, other.generation) == (&request.worker, request.generation)
        };
        request.verb != Verb::Stop && self.held.iter().any(is_ahead)
    }

    async fn hold(
        &mut self,
        wish: Wish,
        mut caller: Caller,
        request: Intent,
        at: Point,
    ) -> Result<()> {
        let stall = self.rig.probe.on(at).stall();
        let person = caller.person.clone();
        let asked = request.clone();
        let answer = tokio::spawn(async move { caller.ask(asked).await });
        within("the stall to fire", stall.fired()).await?;
        let stage = match at {
            Point::BeforeAdmit => Stage::Asked { connected: true },
            Point::BeforeSend if request.verb == Verb::Stop => {
                Stage::Admitted(self.model.admit(&request))
            }
            Point::BeforeSend => Stage::InSendOrder(self.model.admit(&request)),
            _ => {
                let nth = self.model.admit(&request);
                Stage::Performed(nth, self.model.perform(nth))
            }
        };
        self.held.push(Held { caller: wish.caller, person, request, stage, stall, answer });
        Ok(())
    }

    async fn release(&mut self) -> Result<()> {
        let mut all = std::mem::take(&mut self.held);
        all.sort_by_key(|held| held.stage);
        // The last in the send order is let go first, and must still arrive last.
        for held in all.iter().rev().filter(|held| matches!(held.stage, Stage::InSendOrder(_))) {
            held.stall.release();
            tokio::task::yield_now().await;
        }
        for Held { request, stage, stall, answer, .. } in all {
            let expected = match stage {
                Stage::Performed(nth, reply) => self.model.settle(nth, reply),
                Stage::InSendOrder(nth) | Stage::Admitted(nth) => {
                    let reply = self.model.perform(nth);
                    self.model.settle(nth, reply)
                }
                Stage::Asked { connected } => self.model.act(&request, connected),
            };
            stall.release();
            expect(&within("a released act", answer).await??, &expected)?;
        }
        Ok(())
    }

    /// Starts a dead runtime again. The connections and the stalled acts died with it.
    async fn revive(&mut self) -> Result<()> {
        for held in std::mem::take(&mut self.held) {
            expect(&within("a dead act", held.answer).await??, "unresolved")?;
        }
        self.callers = Default::default();
        self.rig.start().await
    }

    async fn compare(&self) -> Result<()> {
        self.rig.settle().await?;
        let observed = self.model.ledger.iter().filter(|attempt| attempt.observed).count();
        let mut evidence = self.rig.evidence();
        // Observations follow the caller's answer.
        let looked = until("an observation", async || {
            let is_done = evidence.journal.of_kind(OBSERVATION).count() >= observed;
            if !is_done {
                evidence = self.rig.evidence();
            }
            is_done
        });
        looked.await?;
        let acts = evidence.journal.acts();
        let held = acts.iter().map(|act| {
            let has = |kind| act.all(kind).next().is_some();
            (act.target(), act.brief(), has(OBSERVATION), has(ACKNOWLEDGEMENT))
        });
        let modelled = self.model.ledger.iter().map(|attempt| {
            let target = (attempt.request.worker.as_str(), attempt.request.generation);
            (target, attempt.outcome.to_owned(), attempt.observed, attempt.acknowledged)
        });
        let (held, modelled): (Vec<_>, Vec<_>) = (held.collect(), modelled.collect());
        ensure!(held == modelled, "the ledger holds {held:?}, and the model {modelled:?}");
        let lives = evidence.lives();
        for (run, modelled) in self.model.terminals() {
            let Some(witness) = lives.get(&run).and_then(|life| life.testimony) else {
                bail!("{run:?} has no witness");
            };
            let size = witness.sizes.last().copied();
            let seen = Terminal { size, lines: witness.lines.len(), stopped: witness.gone };
            ensure!(seen == *modelled, "{run:?} saw {seen:?}, and the model {modelled:?}");
        }
        Ok(())
    }
}

impl Held {
    fn lose_peer(&mut self) {
        if let Stage::Asked { connected } = &mut self.stage {
            *connected = false;
        }
    }
}
