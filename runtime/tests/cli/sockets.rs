//! Sockets that are removed, replaced with a copy or renamed while they are listened at.

use std::fs;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Puppet, World, is_alive, pid, signal, until};

/// Each does something to the entry `$1`.
const MISHAPS: [&str; 3] = [
    r#"rm -r "$1""#,
    r#"cp -a "$1" copy && rm -r "$1" && mv copy "$1""#,
    r#"mv "$1" "$(mktemp -d -p .)""#,
];

fn befall(world: &World, mishap: &str, entry: &Path) {
    world.shell(&format!("set -- {}; {mishap}", entry.display())).exits(0);
}

#[track_caller]
fn await_listener(socket: &Path) {
    until("something listens there again", || UnixStream::connect(socket).is_ok());
}

fn host_socket(world: &World) -> PathBuf {
    let mut files = fs::read_dir(world.home().join("hosts")).unwrap().flatten().map(|f| f.path());
    files.find(|file| file.extension().is_some_and(|end| end == "sock")).unwrap()
}

#[test]
fn a_host_listens_again_and_is_adopted_by_the_next_daemon() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let socket = host_socket(&world);
    for entry in [&socket, &world.home().join("hosts")] {
        for mishap in MISHAPS {
            befall(&world, mishap, entry);
            world.attach("w").detach();
        }
    }
    until("its tag is back", || socket.with_extension("json").exists());
    befall(&world, MISHAPS[0], &socket);
    world.stepin("daemon restart").exits(0);
    world.worker_has("w", json!({ "state": "running" }));
    world.stepin("send w reached").exits(0);
    puppet.hears("reached");
}

#[test]
fn a_host_is_closed_though_its_socket_has_just_been_removed() {
    let world = World::new();
    let host = pid(&world.start("w", "true")["host_pid"]);
    world.stepin("wait w").exits(0);
    befall(&world, MISHAPS[0], &host_socket(&world));
    world.stepin("rm w").exits(0);
    until("the host has ended", || !is_alive(host));
}

#[test]
fn a_worker_starts_though_the_hosts_directory_is_gone() {
    let world = World::new();
    world.stepin("ls").exits(0);
    befall(&world, MISHAPS[0], &world.home().join("hosts"));
    world.stepin("run -- true").exits(0);
}

#[test]
fn the_daemon_listens_again() {
    let world = World::new();
    let (daemon, socket) = (world.daemon_pid(), world.home().join("daemon.sock"));
    for mishap in MISHAPS {
        befall(&world, mishap, &socket);
        await_listener(&socket);
        assert_eq!(world.daemon_pid(), daemon);
    }
    world.stepin("daemon stop").exits(0);
    assert!(!is_alive(daemon) && !socket.exists());
}

#[test]
fn the_sockets_are_put_back_in_a_home_that_has_been_renamed() {
    let world = World::new();
    world.start("w", "cat");
    let name = host_socket(&world).strip_prefix(world.home()).unwrap().to_owned();
    fs::rename(world.home(), world.path("moved")).unwrap();
    for socket in [name, "daemon.sock".into()].map(|name| world.path("moved").join(name)) {
        befall(&world, MISHAPS[0], &socket);
        await_listener(&socket);
    }
    assert!(!world.home().exists());
}

#[test]
fn the_daemon_neither_takes_nor_unlinks_a_socket_that_another_listens_at() {
    let world = World::new();
    let (daemon, socket) = (world.daemon_pid(), world.home().join("daemon.sock"));
    let other = UnixListener::bind(world.path("other")).unwrap();
    fs::rename(world.path("other"), &socket).unwrap();
    signal(daemon, Signal::SIGTERM);
    until("the daemon has ended", || !is_alive(daemon));
    UnixStream::connect(&socket).unwrap();
    other.accept().unwrap();
}

#[test]
fn a_home_that_was_deleted_is_not_made_again() {
    let world = World::new();
    world.start("w", "cat");
    let daemon = world.daemon_pid();
    fs::remove_dir_all(world.home()).unwrap();
    // This is the time in which it would mend its sockets.
    std::thread::sleep(std::time::Duration::from_millis(300));
    signal(daemon, Signal::SIGTERM);
    until("the daemon has ended", || !is_alive(daemon));
    assert!(!world.home().exists());
}
