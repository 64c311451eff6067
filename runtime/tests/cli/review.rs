//! `stepin review`, as a person sees it in a terminal.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use vt100::Color;

use crate::support::{Inside, Terminal, Window, World, reference, signal, until};

const ARMED: &str = "y approve";
const END: &str = "\x1b[F";

fn review(world: &World) -> Window {
    let window = Window::open(world, 30, 80, "stepin review; echo left $?; cat");
    window.shows("stepin review");
    window
}

/// Starts an agent that asks for `payload`, and waits until it has.
fn ask(world: &World, agent: &str, options: &str, payload: Value) {
    std::fs::write(world.path(agent), payload.to_string()).unwrap();
    world.start(agent, &format!("stepin request --id one {options} <{agent}; echo status $?; cat"));
    until("it is pending", || {
        world.json("pending").iter().any(|request| request["actor"] == agent)
    });
}

fn decisions(world: &World) -> Vec<Value> {
    world.json("log --kind capability-effect-decision@1")
}

#[test]
fn a_stream_of_y_and_enter_approves_nothing() {
    let world = World::new();
    let mut terminal = world.terminal("review", 30, 80);
    terminal.shows("waiting");
    let (stop, stopped) = channel::<()>();
    std::thread::scope(|scope| {
        let terminal = &terminal;
        terminal.press("y\r");
        scope.spawn(move || {
            while stopped.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout)
            {
                terminal.press("y\r");
            }
        });
        ask(&world, "a", "", json!({ "command": "deploy" }));
        terminal.shows("⟦end⟧");
        // This is how long the stream goes on: past every delay after which a key could count.
        std::thread::sleep(Duration::from_millis(2300));
        drop(stop);
    });
    terminal.press("q");
    terminal.exits(0);
    assert_eq!((world.json("pending").len(), decisions(&world)), (1, vec![]));
}

#[test]
fn enter_and_a_paste_approve_nothing_and_a_lone_y_names_the_hash() {
    let world = World::new();
    let command = "true\n".repeat(50) + "deploy";
    ask(&world, "a", "--summary 'only tidies up'", json!({ "command": command }));
    let window = review(&world);
    window.shows("once you have seen the end");
    window.press(END);
    let screen = window.shows(ARMED);
    assert!(screen.contains("\nagent's summary  only tidies up\n"), "{screen}");
    assert!(screen.contains("\n▌   deploy\n"), "{screen}");
    window.press("\r");
    window.paste("y");
    window.shows("Keys were ignored");
    window.shows(ARMED);
    let request = world.json("pending").remove(0);
    window.press("y");
    window.shows("Approved one of a.");
    world.shows("a", "status 0");
    assert_eq!(decisions(&world)[0]["display_hash"], request["display_hash"]);
}

#[test]
fn a_long_diff_must_be_seen_to_its_end_and_no_wrapped_row_passes_for_a_line() {
    let world = World::new();
    let forged = format!("{}+ forged", "x".repeat(76));
    let lines: String = (0..5000).map(|nth| format!("line {nth}\n")).collect();
    ask(
        &world,
        "a",
        "",
        json!({ "file": "/a", "before": "gone", "after": format!("{forged}\n{lines}") }),
    );
    let window = review(&world);
    let screen = window.shows("once you have seen the end");
    assert!(screen.contains("\n↪ + forged\n▌ + line 0\n"), "{screen}");
    let [red, green] = [1, 2].map(|colour| window.text_in(Color::Idx(colour)));
    assert!(red.contains("- gone\n") && green.contains("+ line 0\n"), "{red}{green}");
    window.press(" ");
    window.shows("▌ + line 25\n");
    window.press(&format!("y{END}"));
    assert!(window.shows("Keys were ignored").contains("▌ + line 4999\n"));
    window.press("q");
    window.shows("left 0");
    assert_eq!(world.json("pending").len(), 1);
}

#[test]
fn a_queue_is_skipped_through_and_denied_across_a_restart_of_the_daemon() {
    let world = World::new();
    let window = review(&world);
    ask(&world, "a", "", json!({ "command": "first" }));
    window.shows("command: first");
    world.stepin("daemon restart").exits(0);
    ask(&world, "b", "", json!({ "command": "second" }));
    assert!(window.shows("1 of 2 requests from 2 agents").contains("command: first"));
    window.press("s");
    window.shows("command: second");
    window.press("ntry qa\r");
    world.shows("b", "try qa");
    window.shows("command: first");
    world.stepin("freeze a").exits(0);
    window.shows("one of a no longer waits");
    window.press("q");
    window.shows("left 0");
}

#[test]
fn a_grant_is_shown_in_full_and_made_only_on_a_second_yes() {
    let world = World::new();
    ask(&world, "a", "", json!({ "command": "cargo test --workspace" }));
    let window = review(&world);
    window.shows("⟦end⟧");
    window.press("g");
    let screen = window.shows("y grant, and set the mode to policy");
    assert!(
        [r#"  exactly {"command":"cargo test --workspace"}"#, "20 requests", "30m"]
            .iter()
            .all(|words| screen.contains(words)),
        "{screen}"
    );
    assert_eq!(
        (world.json("grants"), &world.json("mode")[0]["mode"]),
        (vec![], &json!("human-gated"))
    );
    window.press("y");
    world.shows("a", "status 0");
    assert_eq!(
        world.json("grants")[0]["scopes"],
        json!([r#"exactly {"command":"cargo test --workspace"}"#])
    );
    assert_eq!(decisions(&world)[0]["decided_by"]["kind"], "grant");
}

/// Has the one pending request's grant on the screen, with `y` ready to make it.
fn offered(world: &World) -> Window {
    let window = review(world);
    window.shows("⟦end⟧");
    window.press("g");
    window.shows("y grant");
    window
}

#[test]
fn a_grant_from_a_request_allows_only_that_command_in_that_directory() {
    let world = World::new();
    world.shell("mkdir build src").exits(0);
    let inside = Inside::start(&world);
    let (first, _) = inside.ask("stepin exec --id first -- rm -rf build");
    let window = offered(&world);
    window.press("y");
    first.finish().exits(0);
    inside.run("stepin exec --id again -- rm -rf build").exits(0);
    for script in [
        "stepin exec --id more -- rm -rf build src",
        "cd src; stepin exec --id there -- rm -rf build",
    ] {
        let (task, request) = inside.ask(script);
        world.stepin(&format!("deny {}", reference(&request))).exits(0);
        assert_ne!(task.finish().status, 0);
    }
    assert!(world.path("src").exists());
    world.stepin("verify").exits(0);
}

#[test]
fn a_grant_that_was_made_is_told_of_when_the_mode_is_then_refused() {
    let world = World::new();
    ask(&world, "a", "", json!({ "command": "make deploy" }));
    let window = offered(&world);
    world.stepin("mode policy").exits(0);
    window.press("y");
    window.shows("epoch");
    // The request goes, if the grant has not already allowed it, and the refusal stays.
    world.stepin("freeze a").exits(0);
    let screen = window.shows("No request is waiting").replace('\n', " ");
    assert_eq!(world.json("log --kind authority-grant@1").len(), 1);
    assert!(screen.contains("was made") && !screen.contains("Nothing was"), "{screen}");
    assert_eq!(world.json("log --kind authority-revocation@1").len(), 1);
}

#[test]
fn a_slow_daemon_is_told_of_and_leaving_says_that_the_decision_is_unknown() {
    let world = World::new();
    ask(&world, "a", "", json!({ "command": "deploy" }));
    let window = review(&world);
    window.shows("⟦end⟧");
    signal(world.daemon_pid(), Signal::SIGSTOP);
    window.press("n\r");
    window.shows("The daemon has not answered");
    window.press("\x03\x03");
    assert!(window.shows("left 3").contains("unknown"));
}

#[test]
fn a_signal_gives_the_terminal_back() {
    let world = World::new();
    let script = r#"was=$(stty -g); sh -c 'echo $$ >pid; exec stepin review'; status=$?
        [ "$was" = "$(stty -g)" ] && exit $status"#;
    for sent in [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT] {
        let mut terminal = Terminal::run(world.sh(script), 24, 80);
        terminal.shows("waiting");
        signal(world.file_shows("pid", "\n").trim().parse().unwrap(), sent);
        let written = terminal.exits(128 + sent as i32);
        assert!(
            ["\x1b[?1049l", "\x1b[?2004l", "\x1b[?25h"].iter().all(|undo| written.contains(undo))
        );
    }
}

#[test]
fn without_a_terminal_it_says_what_to_use() {
    assert!(World::new().stepin("review").exits(1).stderr.contains("`stepin pending`"));
}
