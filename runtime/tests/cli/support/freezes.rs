//! Freezing a worker, and looking at its processes.

use super::{World, pid, state};

/// The state of each of the world's processes, but for the daemon and this worker's host.
pub fn states(world: &World, worker: &str) -> String {
    let ours = [world.daemon_pid(), pid(&world.worker(worker)["host_pid"])];
    world.processes().into_iter().filter(|pid| !ours.contains(pid)).filter_map(state).collect()
}

/// Runs a command that acts on one worker, which must be APPLIED.
#[track_caller]
pub fn applies(world: &World, words: &str) {
    let [answer] = &world.json(words)[..] else { panic!("{words} did not sweep one worker") };
    assert_eq!(answer["outcome"], "APPLIED", "{answer}");
}

/// Checks that this interactive shell has its jobs after a freeze as it had them before.
pub fn keeps_its_jobs(shell: &str) {
    let world = World::new();
    world.stepin(&format!("run --detach --name a -- {shell}")).exits(0);
    let types = |line: &str| drop(world.shell(&format!("stepin send a --enter '{line}'")).exits(0));
    types("sleep 600 & kill -STOP $!; wait");
    types("sed s/ping/pong/");
    for round in 0..5 {
        types(&format!("ping{round}"));
        world.shows("a", &format!("pong{round}"));
        applies(&world, "freeze");
        applies(&world, "thaw");
    }
    types("ping.");
    let screen = world.shows("a", "pong.");
    assert!(
        !screen.lines().any(|line| line.contains("Stopped") && line.contains("sed")),
        "{screen}"
    );
    assert_eq!(states(&world, "a").matches('T').count(), 1, "only the job that was stopped is");
}
