//! What happens in each scene.

use anyhow::Result;
use stepin::records::{Mode, Stance};
use stepin::{Digest, EffectAnswer, EffectRef};

use super::player::Player;
use crate::accounts::call::{Heard, Intent, Verb};
use crate::accounts::id::{again, retry, subject};
use crate::accounts::outside::DIES;
use crate::accounts::rule::{Rule, SEATS};
use crate::accounts::time::Shift::{self, Step, Suspend};
use crate::accounts::way::Way;
use crate::patience::{until, within};
use crate::workloads::steward;

const WORKER: &str = "agent";
const HOUR: i64 = 3600;
const SPENT: &str = "refusal invocation-spent";

#[derive(Clone, Copy, Debug)]
pub enum Scene {
    Acts,
    Effects,
    Council,
    Names,
    Clock,
    Waiters,
}

/// Those whose callers ask again after a blow. A waiter would wait for what the blow has undone.
pub const STRUCK: [Scene; 5] =
    [Scene::Acts, Scene::Effects, Scene::Council, Scene::Names, Scene::Clock];

impl Scene {
    pub(super) async fn play(self, player: &mut Player) -> Result<()> {
        player.act(Verb::Run, "started").await?;
        player.raise_to(Mode::Policy).await?;
        match self {
            Self::Acts => player.acts().await,
            Self::Effects => player.effects().await,
            Self::Council => player.council().await,
            Self::Names => player.names().await,
            Self::Clock => player.clock().await,
            Self::Waiters => player.waiters().await,
        }
    }
}

fn effect(way: Way, id: &str) -> Intent {
    Intent::new(WORKER, 0, Verb::Effect { way, in_scope: true }).with_id(id)
}

impl Player {
    async fn acts(&mut self) -> Result<()> {
        for (nth, verb) in [Verb::shape(1), Verb::Drive, Verb::Type].into_iter().enumerate() {
            let once = self.aimed(verb).await.with_id(nth);
            self.ask(&once, "APPLIED").await?;
            self.ask(&once, "repeated APPLIED").await?;
        }
        for all in [false, true] {
            self.rule(Rule::Freeze { all }).await?;
            self.act(Verb::Type, "REFUSED worker-frozen").await?;
            self.rule(Rule::Thaw { all }).await?;
        }
        self.act(Verb::Acknowledge, "ruled").await
    }

    async fn effects(&mut self) -> Result<()> {
        for (way, id) in [(Way::Exec, "command"), (Way::Http, "call")] {
            self.approve(&effect(way, id)).await?;
            self.ask(&effect(way, id), "APPLIED").await?;
        }
        self.ask(&effect(Way::Own, "denied"), "pending").await?;
        self.decide("denied", |reference, _| Rule::Deny(reference)).await?;

        // A retry takes up the request that waits, and then both ids are spent.
        let (first, second) = (effect(Way::Own, "hook"), effect(Way::Own, &retry("hook", 1)));
        self.approve(&first).await?;
        self.carry_out(&second, &[], "APPLIED, as reported").await?;
        self.grant(Way::Own).await?;
        self.ask(&second, "repeated APPLIED").await?;
        self.ask(&first, "repeated APPLIED").await?;
        self.rule(Rule::Revoke).await?;

        self.grant(Way::Http).await?;
        self.ask(&effect(Way::Http, DIES), "INDETERMINATE").await?;
        if let Some(finding) = steward::reconciliation(&self.rig.world().reader()).await {
            self.rule(finding).await?;
        }
        self.ask(&effect(Way::Http, DIES), "reconciled").await?;
        self.act(Verb::Prune, "ruled").await
    }

    async fn council(&mut self) -> Result<()> {
        self.raise_to(Mode::Quorum).await?;
        for seat in 0..SEATS.len() {
            self.rule(Rule::Seat { seat, held: false }).await?;
        }
        self.ask(&effect(Way::Http, "voted"), "pending").await?;
        self.vote("voted").await?;
        self.ask(&effect(Way::Http, "voted"), "APPLIED").await?;

        // Neither votes nor a grant get the same payload past an objection.
        self.ask(&effect(Way::Http, "opposed"), "pending").await?;
        self.decide("opposed", |of, hash| Rule::Vote(3, of, hash, Stance::Dissent)).await?;
        self.decide("opposed", |reference, _| Rule::Deny(reference)).await?;
        let anew = effect(Way::Http, &again("opposed", 1));
        self.ask(&anew, "pending").await?;
        self.vote("opposed").await?;
        self.grant(Way::Http).await?;
        self.approve(&anew).await?;
        self.ask(&anew, "APPLIED").await?;

        for rule in [Rule::Sentinel, Rule::Red, Rule::Green, Rule::Thaw { all: true }] {
            self.rule(rule).await?;
        }
        Ok(())
    }

    async fn names(&mut self) -> Result<()> {
        let ways: [&[Verb]; 3] = [&[Verb::Restart], &[Verb::Run], &[Verb::Remove, Verb::Run]];
        for (nth, verbs) in ways.into_iter().enumerate() {
            let of = |way, id| effect(way, &format!("{id}-{nth}"));
            let (ran, approved) = (of(Way::Http, "ran"), of(Way::Exec, "approved"));
            let typed = self.aimed(Verb::Drive).await.with_id(nth);
            self.ask(&typed, "APPLIED").await?;
            self.grant(Way::Http).await?;
            self.ask(&ran, "APPLIED").await?;
            self.approve(&approved).await?;
            self.replace(verbs).await?;

            let [spent, allowed] = if verbs == [Verb::Restart] {
                ["repeated APPLIED", "APPLIED"]
            } else {
                [SPENT, "pending"]
            };
            let typed = self.aimed(Verb::Drive).await.with_id(nth);
            self.ask(&typed, spent).await?;
            self.ask(&ran, spent).await?;
            self.ask(&approved, allowed).await?;
            self.ask(&of(Way::Http, "granted"), allowed).await?;
        }
        Ok(())
    }

    async fn clock(&mut self) -> Result<()> {
        // A grant has ten minutes, a request fifteen, and a report an hour.
        let changes: [(&[Shift], &str); 4] = [
            (&[Step(-HOUR), Suspend(60)], "APPLIED"),
            (&[Step(-HOUR), Suspend(1000)], "pending"),
            (&[Suspend(1000), Step(-HOUR)], "pending"),
            (&[Step(HOUR), Step(-HOUR)], "pending"),
        ];
        for (nth, (shifts, expected)) in changes.into_iter().enumerate() {
            let of = |way, id| effect(way, &format!("{id}-{nth}"));
            self.grant(Way::Http).await?;
            self.approve(&of(Way::Exec, "approved")).await?;
            for shift in shifts {
                self.rig.shift(*shift);
                // A clock that is set on and back again, with no decision between, shows nothing.
                if *shift == Step(HOUR) {
                    self.act(Verb::Drive, "APPLIED").await?;
                }
            }
            if nth % 2 == 1 {
                self.rig.crash().await?;
                self.rig.start().await?;
            }
            self.ask(&of(Way::Exec, "approved"), expected).await?;
            self.ask(&of(Way::Http, "granted"), expected).await?;
        }
        let late = effect(Way::Own, "late");
        self.approve(&late).await?;
        self.carry_out(&late, &[Suspend(4000), Step(-2 * HOUR)], "reported Observation").await
    }

    async fn waiters(&mut self) -> Result<()> {
        let approve = async |player: &mut Self| player.decide("approved", Rule::Approve).await;
        self.wait_through("approved", approve, "APPLIED").await?;
        let sleep = async |player: &mut Self| {
            player.rig.shift(Suspend(1000));
            Ok(())
        };
        self.wait_through("expired", sleep, "refusal approval-expired").await?;
        let replace = async |player: &mut Self| player.replace(&[Verb::Run]).await;
        self.wait_through("withdrawn", replace, "refusal request-withdrawn").await
    }

    /// Has a caller wait for its decision while something happens.
    async fn wait_through(
        &mut self,
        id: &str,
        meanwhile: impl AsyncFnOnce(&mut Self) -> Result<()>,
        expected: &str,
    ) -> Result<()> {
        let (request, mut waiter) = (effect(Way::Http, id), self.rig.caller());
        waiter.waits = true;
        let happening = async {
            until("the request", async || self.pending(id).await.is_some()).await?;
            meanwhile(self).await
        };
        let waiting = within("a waiter to be told", waiter.ask(request.clone()));
        let (heard, ()) = tokio::try_join!(waiting, happening)?;
        self.expect(&request, &heard, expected);
        Ok(())
    }

    /// A request for the worker's current run.
    async fn aimed(&self, verb: Verb) -> Intent {
        let worker = self.rig.world().reader().worker(WORKER).await;
        Intent::new(WORKER, worker.map_or(0, |worker| worker.generation), verb)
    }

    async fn act(&mut self, verb: Verb, expected: &str) -> Result<()> {
        self.ask(&self.aimed(verb).await, expected).await
    }

    async fn rule(&mut self, rule: Rule) -> Result<()> {
        self.ask(&Intent::rule(WORKER, rule), "ruled").await
    }

    async fn raise_to(&mut self, mode: Mode) -> Result<()> {
        self.rule(Rule::Mode(mode, self.rig.world().reader().authority().await.unwrap().epoch))
            .await
    }

    async fn grant(&mut self, way: Way) -> Result<()> {
        self.rule(Rule::Grant { way, budget: 9, millis: 600_000, shadow: false }).await
    }

    /// Stops the worker, and does these to its name.
    async fn replace(&mut self, verbs: &[Verb]) -> Result<()> {
        self.act(Verb::Stop, "APPLIED").await?;
        for verb in verbs {
            self.act(*verb, if *verb == Verb::Remove { "ruled" } else { "started" }).await?;
        }
        Ok(())
    }

    /// The request that awaits a decision with the payload of this id.
    async fn pending(&self, id: &str) -> Option<(EffectRef, Digest)> {
        let all = self.rig.world().reader().pending().await.ok()?;
        let own = all.into_iter().find(|it| subject(it.id.as_str()) == subject(id))?;
        Some((own.reference, own.display_hash))
    }

    async fn decide(&mut self, id: &str, rule: impl Fn(EffectRef, Digest) -> Rule) -> Result<()> {
        match self.pending(id).await {
            Some((reference, hash)) => self.rule(rule(reference, hash)).await?,
            None => self.breaches.require(self.strike.is_some(), || format!("{id} is not pending")),
        }
        Ok(())
    }

    async fn approve(&mut self, effect: &Intent) -> Result<()> {
        self.ask(effect, "pending").await?;
        self.decide(effect.id(), Rule::Approve).await
    }

    /// Goes ahead with an agent's own effect, and reports after these shifts.
    async fn carry_out(&mut self, own: &Intent, shifts: &[Shift], expected: &str) -> Result<()> {
        let heard = self.call(own).await?;
        self.expect(own, &heard, "go ahead");
        if matches!(heard, Heard::Effect(EffectAnswer::GoAhead)) {
            shifts.iter().for_each(|shift| self.rig.shift(*shift));
            self.ask(&Intent { verb: Verb::Report, ..own.clone() }, expected).await?;
        }
        Ok(())
    }

    /// Has seats of three domains approve.
    async fn vote(&mut self, id: &str) -> Result<()> {
        for seat in 0..3 {
            self.decide(id, |of, hash| Rule::Vote(seat, of, hash, Stance::Approve)).await?;
        }
        Ok(())
    }
}
