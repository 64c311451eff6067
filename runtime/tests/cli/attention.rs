//! Which agent needs a person: titles, bells, idle time and `notify_command`.

use serde_json::json;

use crate::support::{Puppet, World, until};

#[test]
fn ls_shows_the_title_the_bell_and_the_idle_time() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    puppet.say("\x1b]0;thinking \u{202e}hard\x07");
    world.worker_has("w", json!({ "title": "thinking \u{202e}hard", "bell": false }));
    puppet.say("\x07");
    world.worker_has("w", json!({ "bell": true }));
    let listed = world.stepin("ls").stdout;
    assert!(listed.contains("bell  ") && listed.contains("thinking"), "{listed}");
    assert!(!listed.contains('\u{202e}'), "{listed}");

    world.stepin("daemon restart").exits(0);
    world.attach("w --read-only").detach();
    assert_eq!(world.worker("w")["bell"], true);
    world.attach("w").detach();
    assert_eq!(world.worker("w")["bell"], false);

    until("it has been idle", || world.worker("w")["idle_s"].as_u64() >= Some(1));
    until("output ends that", || {
        puppet.say(".");
        world.worker("w")["idle_s"] == 0
    });
}

#[test]
fn a_bell_that_rings_while_no_daemon_runs_is_told_to_the_next() {
    let world = World::new();
    world.configure("notify_command = 'echo $STEPIN_EVENT >>$HOME/told'");
    world.start("w", r"until [ -e go ]; do sleep 0.01; done; printf '\a'; echo >rang; exec cat");
    world.stepin("daemon stop").exits(0);
    std::fs::write(world.path("go"), "").unwrap();
    world.file_shows("rang", "\n");
    world.stepin("ls").exits(0);
    assert_eq!(world.file_shows("told", "\n"), "bell\n");
}

#[test]
fn notify_command_hears_of_bells_and_exits_and_gets_titles_as_data() {
    let world = World::new();
    let line = "$STEPIN_EVENT|$STEPIN_NAME|$STEPIN_TITLE|$STEPIN_STATUS";
    world.configure(format!(r#"notify_command = 'cd; echo "{line}" >>told'"#));
    let title = "$(touch run); `touch run` \"'";
    Puppet::start(&world, "w").say(format!("\x1b]2;{title}\x07\x07"));
    world.file_shows("told", "\n");
    world.stepin("stop w").exits(0);
    assert_eq!(world.file_shows("told", "143\n"), format!("bell|w|{title}|\nexit|w||143\n"));
    assert!(!world.path("run").exists());
}
