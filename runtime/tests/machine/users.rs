//! Two users on one machine. Only root can be both.

use std::os::unix::process::CommandExt;

use crate::harness::{ROOT, Test, tests};
use crate::support::{Launch, World};

pub const TESTS: &[Test] = tests![another_users_home_is_refused_at_both_ends: [ROOT]];

fn another_users_home_is_refused_at_both_ends() {
    let world = World::new();
    world.shell("cp $(command -v stepin) .; mkdir home; chown 65534 home; chmod 755 .").exits(0);
    world.stepin("ls --json").refused(1, "home-unusable");
    let owner = || world.program("./stepin").uid(65534).args(["status", "--json"]).finish();
    owner().exits(0);
    world.stepin("daemon stop --json").refused(1, "home-unusable");
    // Now only the socket's other end is a stranger.
    world.shell("chown 0 home").exits(0);
    let told = world.stepin("send w secret --json").refused(1, "home-unusable").stdout;
    assert!(told.contains("its daemon is another user's"), "{told}");
    world.shell("chown 65534 home").exits(0);
    assert_eq!(owner().exits(0).object()["refusals"][0]["code"], "home-unusable");
}
