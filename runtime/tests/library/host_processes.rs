//! Hosts that are processes of their own, as the daemon's are.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use stepin::faults::{LinkPoint, Point};
use stepin::{Builder, Code, Launcher, Outcome, Reach, WorkerState, World};

use crate::support::*;

/// Kills a host process, which would otherwise outlive a test that fails.
struct Host(Option<u32>);

impl Drop for Host {
    fn drop(&mut self) {
        if let Some(pid) = self.0.filter(|pid| is_alive(*pid)) {
            let _ = kill(Pid::from_raw(pid as i32), Signal::SIGKILL);
        }
    }
}

fn with_host_processes(builder: Builder) -> Builder {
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
        rig.builder =
            with_host_processes(World::builder(rig.home()).confine(false).deadlines(generous()));
        rig.start().await;

        assert_eq!(rig.observation(lone).await.rows, WIDE.rows);
        assert_eq!(rig.person.worker("agent").await.unwrap().pid, worker.pid);
        assert_eq!(rig.person.screen("agent").await.unwrap(), "ready");
        rig.applies(worker.aim(), TALL).await;
        assert_eq!(applied(rig.person.stop(worker.aim()).await).reach, Some(Reach::Tree));
        rig.person.remove("agent").await.unwrap();
        until(async || !is_alive(worker.host_pid.unwrap())).await;
    });
}

#[test]
fn a_worker_whose_host_is_killed_under_an_act_is_lost_and_the_act_unknown() {
    in_world_with(with_host_processes, async |rig| {
        let worker = rig.cat("agent").await;
        let host = Host(worker.host_pid);
        let stall = rig.link.on(LinkPoint::Request).stall();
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
