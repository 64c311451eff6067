//! A program that takes as long to start as on a disk that has stalled.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::mpsc;

use nix::libc;
use stepin::{Outcome, Run};

use crate::harness::Need;
use crate::support::{Inside, Launch, PATIENCE, World, pid, state, until};

pub const LEASES: Need =
    Need { what: "file leases", is_met: || Lease::on(&World::new(), "true").is_some() };

/// While this lasts, whoever opens the script `slow` waits in the kernel.
struct Lease(File);

impl Lease {
    fn on(world: &World, script: &str) -> Option<Self> {
        const F_SETSIG: libc::c_int = 10;
        // Written by another process, so that no child of this one can have it open.
        world.shell(&format!("printf '#!/bin/sh\\n%s' '{script}' >slow; chmod +x slow")).exits(0);
        let lease = Self(File::open(world.path("slow")).unwrap());
        // The signal that tells of a waiter would otherwise end this process.
        lease.control(F_SETSIG, libc::SIGURG);
        (lease.control(libc::F_SETLEASE, libc::F_WRLCK) == 0).then_some(lease)
    }

    fn await_waiter(&self) {
        until("the start has stalled", || self.control(libc::F_GETLEASE, 0) != libc::F_WRLCK);
    }

    #[expect(unsafe_code, reason = "nix has no leases")]
    fn control(&self, command: libc::c_int, value: libc::c_int) -> libc::c_int {
        // SAFETY: none of the commands used here takes a pointer.
        unsafe { libc::fcntl(self.0.as_raw_fd(), command, value) }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.control(libc::F_SETLEASE, libc::F_UNLCK);
    }
}

pub fn a_slow_start_does_not_delay_the_freeze_of_another_embedded_worker() {
    let files = World::new();
    let lease = Lease::on(&files, "true").unwrap();
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let world =
        runtime.block_on(stepin::World::builder(files.home()).confine(false).start()).unwrap();
    let (person, starter) = (world.person(), world.person());
    runtime.block_on(person.run(Run::new(["cat"]))).unwrap();
    let slow = Run::new([files.path("slow")]);
    let starting = runtime.spawn(async move { starter.run(slow).await });
    lease.await_waiter();

    let (tell, told) = mpsc::channel();
    runtime.spawn(async move { tell.send(person.freeze(Some("cat")).await) });
    let frozen = told.recv_timeout(PATIENCE);
    drop(lease);
    runtime.block_on(starting).unwrap().unwrap();
    runtime.block_on(world.shutdown());
    let frozen = frozen.expect("the freeze waited").unwrap().remove(0).answer.unwrap();
    assert_eq!(frozen.outcome(), Outcome::Applied);
}

pub fn a_command_that_is_slow_to_start_delays_no_freeze_and_is_then_held_too() {
    let world = World::new();
    let lease = Lease::on(&world, "until [ -e go ]; do sleep 0.01; done").unwrap();
    let inside = Inside::start(&world);
    let worker = pid(&world.worker("agent")["pid"]);
    let (task, _) = inside.approved("stepin exec --id one -- ./slow");
    lease.await_waiter();

    let freeze = world.command("freeze").start();
    until("the worker stands still", || state(worker) == Some('T'));
    drop(lease);
    freeze.finish();
    let name = |pid| std::fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
    let is_held = |pid| name(pid) == "slow\n" && state(pid) == Some('T');
    until("the command stands still", || world.processes().into_iter().any(is_held));
    std::fs::write(world.path("go"), "").unwrap();
    world.stepin("thaw").exits(0);
    task.finish().exits(0);
}
