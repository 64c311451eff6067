//! The overview, and going between workers while attached.

use std::time::Duration;

use serde_json::json;
use vt100::Color;

use crate::support::{Inside, Launch, Window, World, until};

const OVERVIEW: &str = "\x1b[15~";
const NEXT: &str = "\x1b[15;2~";

fn open(world: &World, words: &str) -> Window {
    Window::open(world, 24, 80, &format!("stepin {words}; echo left $?; cat"))
}

/// Presses a command's key, and then the rest after a person's pause. Sooner, it would be a word.
fn command(window: &Window, key: &str, rest: &str) {
    window.press(key);
    until("it asks", || ["cancel", "y yes"].iter().any(|it| window.text().contains(it)));
    std::thread::sleep(Duration::from_millis(130));
    window.press(rest);
}

#[test]
fn a_newcomer_starts_prompts_freezes_and_removes_a_worker_by_keys() {
    let world = World::new();
    assert!(world.stepin("").exits(2).stderr.contains("Everyday"));
    let window = open(&world, "");
    window.shows("No worker yet");
    window.press("?");
    window.shows("Also while attached");
    window.press("x");
    command(&window, "c", "\x15--unconfined nothing-of-that-name\r");
    window.shows("program-not-started");
    command(&window, "c", "\x15--unconfined sed -u 's/^/got /'\r");
    window.shows("❯ sed");
    window.press("i");
    window.shows("Prompt for sed");
    window.paste("one\x03 two");
    window.press("\r");
    window.shows("got one two");
    for (keys, wanted) in [
        ("fy", "frozen"),
        ("ty", "running"),
        ("xn", "running"),
        ("xy", "stopped"),
        ("ry", "running"),
        ("dy", "No worker yet"),
    ] {
        command(&window, &keys[..1], &keys[1..]);
        let has_it = |line: &str| line.contains(wanted) && (line.contains('❯') || keys == "dy");
        until(wanted, || {
            window.text().lines().any(has_it)
                && !["…", "y yes"].iter().any(|it| window.text().contains(it))
        });
    }
    window.press("q");
    window.shows("left 0");
    assert_eq!(world.interventions("STOP").len(), 2);
}

#[test]
fn looking_changes_nothing_keeps_escapes_in_their_pane_and_outlives_the_daemon() {
    let world = World::new();
    let hostile = r"\033]2;ti\302\233tle\342\200\256\007\033[?1049h\033[2J\033[?1000h\033]52;c;eA==\007\033[1;200H!\033[H";
    let script = format!(r"seq 900; printf '{hostile}\033[31mred\342\200\256\033[m\n'; cat");
    world.script("--detach --name loud --size 50x200", &script).finish().exits(0);
    world.start("failed", "exit 3");
    world.shows("loud", "red");
    world.worker_has("failed", json!({"status": 3}));
    let before = world.json("log --all");

    let window = open(&world, "");
    assert!(window.shows("1 needs you").contains("❯ failed"));
    window.press("/lou\r");
    window.shows("1 of 2 workers");
    until("its screen is in colour", || window.text_in(Color::Idx(1)).contains("red"));
    window.press("h/123\r");
    assert!(window.shows("Match 1 of 1").contains("  122\n  123\n"));
    window.press("\x1b[D");
    window.shows("started");
    assert_eq!(world.json("log --all"), before);
    assert_eq!(world.worker("loud")["cols"], 200);
    for escape in ["?1000h", "]52", "\u{9b}", "\u{202e}"] {
        assert!(!window.transcript().contains(escape), "{escape}");
    }

    window.press("\x1b[D");
    world.stepin("daemon restart").exits(0);
    world.stepin("send loud again").exits(0);
    world.start("louder", "cat");
    assert!(window.shows("2 of 3 workers").contains("louder"));
    window.shows("again");
}

#[test]
fn an_attached_person_hears_of_a_request_decides_it_and_is_back_in_place() {
    let world = World::new();
    let inside = Inside::start(&world);
    world.start("mine", r"seq 100; printf '\033]2;its own\007\033[24Hstatus\033[9Hhere\0337\033[5H'; read a; printf '\0338!'; cat");
    let window = open(&world, "attach mine");
    let before = window.shows("status");
    assert!(window.transcript().ends_with("\x1b]2;mine: its own\x07"));

    let (task, _) = inside.ask("stepin exec --id one -- echo done");
    let told = window.shows("Shift-F5: agent asks: echo done");
    assert!(told.lines().take(23).eq(before.lines().take(23)), "{told}");
    window.press(NEXT);
    window.shows("⟦end⟧");
    window.shows("y approve");
    window.press("y\r");
    assert_eq!(task.finish().exits(0).stdout, "done\n");
    until("it is as it was", || window.text() == before);
    window.press("\r");
    window.shows("here!");
    assert_eq!(world.interventions("DRIVE").len(), 1);
}

#[test]
fn going_back_and_forth_piles_nothing_up_and_an_end_leads_to_the_overview() {
    let world = World::new();
    world.configure("next_key = 'ctrl-]'");
    world.start("a", "seq -f 'first %g.' 100; cat");
    world.start("b", r"seq -f 'second %g.' 100; read a; printf '\a'; read a");
    world.shows("a", "100");
    let window = open(&world, "attach a");
    for _ in 0..3 {
        window.shows("first 100.");
        window.press(OVERVIEW);
        window.shows("❯ a");
        window.press(OVERVIEW);
        until("it has left the overview", || !window.text().contains("❯"));
    }
    window.shows("first 100.");
    window.press("\x1d");
    window.shows("No other worker needs you.");
    world.stepin("send b --enter ring").exits(0);
    window.shows("Ctrl-]: b rang its bell");
    window.press("\x1d");
    window.shows("second 100.");
    assert_eq!(window.history().matches("first 50.").count(), 1);
    assert!(!window.history().contains("first 100."));
    window.press("\r");
    window.shows("exited 0");
    window.press("\x1b[Hnot ready\r");
    window.shows("Keys were ignored");
    window.press("\x1c");
    window.shows("left 0");
    assert_eq!((world.json("ls").len(), world.interventions("STOP").len()), (2, 0));
}

#[test]
fn a_sentence_that_was_meant_for_an_agent_does_nothing() {
    let world = World::new();
    world.start("a", "cat");
    let before = world.json("log --all");
    for sentence in ["quick fix\r", "can you\r", "it works\r", "dy\r"] {
        let window = open(&world, "");
        window.shows("❯ a");
        window.press(sentence);
        window.shows("Keys were ignored");
        window.press("\x03");
        window.shows("left 0");
    }
    assert_eq!(world.json("log --all"), before);
}
