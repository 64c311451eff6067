//! Worlds beside each other, under a parent, and after one another.

use std::time::Duration;

use stepin::ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SupervisionEvent};
use stepin::{Code, Participant, Query, RestartLimit, Run, World};
use tokio::sync::mpsc;

use crate::support::*;

/// Passes on which of its children have failed.
struct Parent(mpsc::UnboundedSender<ActorCell>);

impl Actor for Parent {
    type Msg = ();
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<()>, (): ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        _: ActorRef<()>,
        event: SupervisionEvent,
        (): &mut (),
    ) -> Result<(), ActorProcessingErr> {
        if let SupervisionEvent::ActorFailed(child, _) = event {
            self.0.send(child)?;
        }
        Ok(())
    }
}

#[test]
fn two_worlds_in_one_process_share_nothing() {
    in_world(async |rig| {
        let home = tempfile::tempdir().unwrap();
        let other = World::builder(&home).confine(false).start().await.unwrap();
        let here = rig.cat("agent").await;
        let neighbour = other.person();
        let there = neighbour.run(Run::new(["cat"]).name("agent")).await.unwrap();

        assert!(other.kill(&Participant::Coordinator).await);
        let reference = applied(neighbour.shape(there.aim(), TALL).await).intervention_ref;
        assert_eq!(rig.size("agent").await, FIRST);
        assert_eq!(rig.restarts(&Participant::Coordinator).await, 0);
        turned_away(rig.person.story(reference).await, Code::ReferenceUnknown);

        other.shutdown().await;
        assert_eq!([here.pid, there.pid].map(|pid| is_alive(pid.unwrap())), [true, false]);
        rig.applies(here.aim(), WIDE).await;
    });
}

#[test]
fn a_world_past_its_restart_limit_fails_up_and_its_successor_adopts_its_workers() {
    let limit = RestartLimit { restarts: 0, within: Duration::from_secs(3600) };
    let body = async |rig: &mut Rig| {
        let worker = rig.cat("agent").await;
        rig.shutdown().await;
        let (failures, mut failed) = mpsc::unbounded_channel();
        let (parent, _) = Actor::spawn(None, Parent(failures), ()).await.unwrap();

        let mut worlds = Vec::new();
        for victim in [Participant::Receipts, Participant::Terminal(worker.name.clone())] {
            let world = rig.builder.clone().start_under(parent.clone()).await.unwrap();
            let person = world.person();
            assert_eq!(person.worker("agent").await.unwrap().pid, worker.pid);
            applied(person.shape(worker.aim(), WIDE).await);

            assert!(world.kill(&victim).await);
            assert_eq!(failed.recv().await.unwrap().get_id(), world.cell().get_id());
            // A parent starts the next at once, with the failed one still in its hand.
            worlds.push((world, person));
        }
        for (world, person) in worlds {
            world.ended().await;
            turned_away(person.shape(worker.aim(), TALL).await, Code::ParticipantNotApplied);
        }

        let last = rig.builder.clone().start_under(parent.clone()).await.unwrap();
        parent.stop(None);
        last.ended().await;
        rig.start().await;
        assert_eq!(rig.size("agent").await, WIDE);
    };
    in_world_with(|builder| builder.restart_limit(limit), body);
}

#[test]
fn handles_that_outlive_their_world_are_refused() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        let mut tail = rig.person.follow(Query::newest().limit(1)).items();
        tail.recv().await.unwrap();
        rig.shutdown().await;

        turned_away(rig.person.shape(worker.aim(), WIDE).await, Code::ParticipantNotApplied);
        turned_away(rig.person.records(Query::newest()).await, Code::ParticipantUnavailable);
        turned_away(tail.recv().await, Code::ParticipantUnavailable);
        rig.start().await;
        assert_eq!(rig.size("agent").await, FIRST);
    });
}
