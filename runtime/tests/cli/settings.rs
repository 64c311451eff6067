//! `config.toml`.

use crate::support::World;

#[test]
fn a_mistake_is_named_with_its_line_and_nothing_starts() {
    let world = World::new();
    let mistakes: [(&[u8], &str); 9] = [
        (b"log_level = \"info\"\ndetatch_key = \"ctrl-a\"", "line 2: unknown field `detatch_key`"),
        (b"log_level = \"loud\"", "`loud`"),
        (b"detach_key = \"ctrl-m\"", "Enter"),
        (b"detach_key = \"q\"", "such as \"ctrl-]\""),
        (b"notify_command = 3", "a shell command"),
        (b"scrollback = -1", "from 0 to 100000"),
        (b"scrollback = 100001", "from 0 to 100000"),
        (b"\n\n[", "line 3"),
        (b"# \xff", "cannot be read"),
    ];
    for (settings, named) in mistakes {
        world.configure(settings);
        world.stepin("ls --json").refused(1, "config-invalid");
        let told = world.stepin("run -- touch started").exits(125).stderr;
        assert!(told.contains(named) && told.contains("config.toml"), "{told}");
    }
    assert!(!world.path("started").exists());
}

#[test]
fn a_mistake_does_not_cost_the_running_daemon() {
    let world = World::new();
    let daemon = world.daemon_pid();
    world.configure("nonsense");
    world.stepin("daemon restart --json").refused(1, "config-invalid");
    assert_eq!(world.daemon_pid(), daemon);
}

#[test]
fn the_detach_key_can_be_changed() {
    let world = World::new();
    world.configure("detach_key = \"ctrl-]\"");
    world.start("w", "stty raw -echo; echo ready; cat -v");
    let mut terminal = world.attach("");
    terminal.press("\x1c");
    terminal.shows("^\\");
    terminal.press("\x1d");
    assert!(terminal.exits(0).contains("[detached"));
}
