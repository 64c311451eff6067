//! A home that changes under a live daemon, or is no home.

use std::fs;

use crate::support::{Launch, World};

#[test]
fn the_daemon_follows_a_renamed_home() {
    let world = World::new();
    world.start("agent", "cat");
    world.stepin("send agent once --id first").exits(0);
    let daemon = world.daemon_pid();
    fs::rename(world.home(), world.path("moved")).unwrap();

    let moved = |words: &str| {
        world.command(words).env("STEPIN_HOME", world.path("moved")).finish().exits(0)
    };
    assert_eq!(moved("--json send agent twice --id second").object()["outcome"], "APPLIED");
    assert_eq!(moved("--json send agent once --id first").object()["repeated"], true);
    assert_eq!(moved("--json status").object()["pid"], daemon);
    moved("run --detach -- cat");
    moved("daemon stop");
    moved("verify");
    assert!(!world.home().exists());
}

#[test]
fn a_backup_that_is_copied_over_a_live_home_seals_it_across_a_restart() {
    let world = World::new();
    world.start("agent", "cat");
    world.stepin("send agent x --id early").exits(0);
    world.shell("mkdir backup; cp -a home/ledger home/root backup").exits(0);
    world.stepin("send agent x --id once").exits(0);
    world.shell("cp -a backup/. home").exits(0);
    assert_ne!(world.stepin("send agent x --id other").status, 0);
    assert_eq!(world.json("status")[0]["sealed"], true);

    world.stepin("daemon restart").exits(0);
    world.stepin("--json send agent x --id once").refused(1, "world-sealed");
    let verdict = world.stepin("verify").exits(1).stdout;
    assert!(verdict.contains("sealed"), "{verdict}");
    world.stepin("repair").exits(0);
    world.stepin("verify").exits(0);
}

#[test]
fn an_export_is_no_home() {
    let world = World::new();
    world.stepin("export bundle").exits(0);
    let listing = || world.shell("ls -lRa --full-time bundle/*; ls -a bundle").exits(0).stdout;
    let before = listing();
    let log = world.command("--json log").env("STEPIN_HOME", world.path("bundle")).finish();
    assert!(log.refused(1, "home-unusable").stdout.contains("it is an export"));
    let log =
        world.command("--json log").env("STEPIN_HOME", world.path("bundle/payloads")).finish();
    assert!(log.refused(1, "home-unusable").stdout.contains("among the evidence"));
    world.stepin("--json export bundle/ledger/inner").refused(1, "export-failed");
    assert_eq!(listing(), before);
    world.stepin("verify bundle").exits(0);
}

#[test]
fn no_export_is_made_among_a_homes_own_entries() {
    let world = World::new();
    world.shell("stepin ls && ln -s home/ledger link").exits(0);
    for place in ["home/ledger/bundle", "link/bundle", "home/sealed"] {
        world.stepin(&format!("--json export {place}")).refused(1, "export-failed");
    }
    world.stepin("export home/exports/first").exits(0);
    world.stepin("verify").exits(0);
}

#[test]
fn the_root_is_never_kept_in_a_file_that_holds_something_else() {
    let world = World::new();
    fs::write(world.path("notes"), "precious").unwrap();
    for file in ["config.toml", "key", "ledger/root", "../home/daemon.log", "../notes"] {
        let settings = format!("root_file = {file:?}");
        world.configure(&settings);
        world.stepin("--json ls").refused(1, "config-invalid");
        assert_eq!(
            (world.read("home/config.toml"), world.read("notes")),
            (settings, "precious".into())
        );
    }
    world.configure("root_file = '../root'");
    assert_eq!(world.json("status")[0]["sealed"], false);
}
