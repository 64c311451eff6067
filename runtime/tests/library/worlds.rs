//! Worlds beside each other, under a parent, and after one another.

use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use stepin::faults::Point;
use stepin::ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SupervisionEvent};
use stepin::{Code, Launcher, Outcome, Participant, Reach, RestartLimit, Run, WorkerState, World};
use tokio::sync::mpsc;

use crate::rig::*;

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
        let other = World::builder(&home).start().await.unwrap();
        let (here, neighbour) = (rig.cat("agent").await, other.person());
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

/// Kills a host process, which would otherwise outlive a test that fails.
struct Host(Option<u32>);

impl Drop for Host {
    fn drop(&mut self) {
        if let Some(pid) = self.0.filter(|pid| is_alive(*pid)) {
            let _ = kill(Pid::from_raw(pid as i32), Signal::SIGKILL);
        }
    }
}

fn with_host_processes(builder: stepin::Builder) -> stepin::Builder {
    builder.launcher(Launcher::process(env!("CARGO_BIN_EXE_stepin")))
}

#[test]
fn a_host_process_outlives_its_runtime_and_is_adopted_by_an_unrelated_one() {
    in_world_with(with_host_processes, async |rig| {
        let worker = rig.sh("agent", "echo ready; exec cat").await;
        let _host = Host(worker.host_pid);
        assert_ne!(worker.host_pid, Some(std::process::id()));
        let lone = rig.lone(worker.aim(), WIDE, Point::BeforeSettle).await;
        rig.crash().await;
        rig.builder = with_host_processes(World::builder(rig.home()).deadlines(generous()));
        rig.start().await;

        assert_eq!(rig.observation(lone).await.rows, WIDE.rows);
        assert_eq!(rig.person.worker("agent").await.unwrap().pid, worker.pid);
        assert_eq!(rig.person.screen("agent").await.unwrap(), "ready");
        rig.applies(worker.aim(), TALL).await;
        assert_eq!(applied(rig.person.stop(worker.aim()).await).reach, Some(Reach::Tree));
        rig.person.remove("agent").await.unwrap();
        eventually(async || (!is_alive(worker.host_pid?)).then_some(())).await;
    });
}

#[test]
fn a_worker_whose_host_is_killed_under_an_act_is_lost_and_the_act_unknown() {
    in_world_with(with_host_processes, async |rig| {
        let worker = rig.cat("agent").await;
        let host = Host(worker.host_pid);
        let stall = rig.link.on(stepin::faults::LinkPoint::Request).stall();
        let held = rig.shape_aside(worker.aim(), WIDE);
        stall.fired().await;
        drop(host);
        assert_eq!(rig.person.wait("agent").await.unwrap(), None);

        stall.release();
        settled(held.await.unwrap(), Outcome::Indeterminate);
        assert_eq!(rig.person.worker("agent").await.unwrap().state, WorkerState::Lost);
        refused_as(rig.person.shape(worker.aim(), WIDE).await, Code::TerminalNotAttached);
    });
}
