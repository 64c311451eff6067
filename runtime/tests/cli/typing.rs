//! What a person's terminal sends: keys, pastes and replies, and what is recorded of each.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Launch, Puppet, World, eventually, until};

const PASTE: [&str; 2] = ["\x1b[200~", "\x1b[201~"];

/// The outcomes of all typing, once the latest has one.
fn outcomes(world: &World) -> Vec<Value> {
    eventually(|| match world.interventions("DRIVE") {
        spans if spans.last().is_some_and(|(_, outcome)| !outcome.is_null()) => {
            Ok(spans.into_iter().map(|(_, outcome)| outcome).collect())
        }
        spans => Err(format!("{spans:?}")),
    })
}

fn mebibyte() -> String {
    (0..1 << 17).map(|nth| format!("{nth:07} ")).collect()
}

#[test]
fn keys_arrive_unchanged_and_the_detach_key_works_in_each_form_but_not_in_a_paste() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let keys = format!("\x1b[13;2u{}\x1c\x1b[92;5u{}é\x1b[92;5:3u\x03.", PASTE[0], PASTE[1]);
    let forms = ["\x1c", "\x1b[92;5u", "\x1b[92;69:1u", "\x1b[27;5;92~"];
    for (nth, detach) in forms.into_iter().enumerate() {
        let mut terminal = world.attach("w");
        terminal.press(&keys);
        assert_eq!(puppet.hears(&keys.repeat(nth + 1)), keys.repeat(nth + 1));
        terminal.press(detach);
        terminal.exits(0);
    }
}

#[test]
fn keys_that_begin_like_a_sequence_are_not_held_for_its_end() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let mut all = String::new();
    let terminal = world.attach("w");
    for key in ["\x1b", "\x1b[", "\x1b]", "\x1bP", "\x1b_", "\x1b\x1b", "\x1bk", "\x1b "] {
        terminal.press(key);
        all += key;
        assert_eq!(puppet.hears(&all), all);
    }
}

#[test]
fn a_span_is_one_record_that_closes_after_quiet() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let terminal = world.attach("w");
    for (key, so_far) in [("a", "a"), ("b", "ab"), ("c", "abc")] {
        terminal.press(key);
        puppet.hears(so_far);
    }
    let [span] = &outcomes(&world)[..] else { panic!("one span was expected") };
    assert_eq!(span["outcome"], "APPLIED");
    assert_eq!((&span["bytes_at_most"], &span["foreground"]), (&json!(64), &json!(["cat"])));
    terminal.press("d");
    puppet.hears("abcd");
    assert_eq!(world.interventions("DRIVE").len(), 2);
}

#[test]
fn focus_reports_and_replies_pass_without_a_record() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let terminal = world.attach("w");
    puppet.say("\x1b[?1004h\x1b[6n\x1b]11;?\x07\x1b[?u\x1b[>q\x1b[casked");
    terminal.shows("asked");
    let reports = "\x1b[I\x1b[3;4R\x1b]11;rgb:0/0/0\x1b\\\x1b[?0u\x1bP>|term\x1b\\\x1b[?62c\x1b[O";
    terminal.press(reports);
    assert_eq!(puppet.hears(reports), reports);
    assert!(world.interventions("DRIVE").is_empty());
    // Nobody has asked again, so this one is a key.
    terminal.press("\x1b[3;4R");
    puppet.hears("\x1b[O\x1b[3;4R");
    assert_eq!(world.interventions("DRIVE").len(), 1);
}

#[test]
fn a_query_gets_exactly_one_reply_however_many_clients_there_are() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    puppet.say("\x1b[6n\x1b[c");
    let mut expected = String::from("\x1b[1;6R\x1b[?6c");
    assert_eq!(puppet.hears(&expected), expected);
    let mut terminals = Vec::new();
    for clients in 1..=2 {
        let terminal = world.attach("w");
        assert!(!terminal.shows("ready").contains("\x1b[6n"));
        terminals.push(terminal);
        puppet.say(format!("\x1b[6n\x1b[c round {clients}"));
        let reply = |nth| format!("\x1b[{nth};1R\x1b[?6{nth}c");
        for (terminal, nth) in terminals.iter().zip(1..) {
            terminal.shows(&format!("round {clients}"));
            terminal.press(reply(nth));
        }
        expected += &reply(clients);
        puppet.hears(&expected);
    }
    // Each key comes behind whatever else its terminal has sent.
    for terminal in &terminals {
        terminal.press(".");
        expected += ".";
        assert_eq!(puppet.hears(&expected), expected);
    }
}

#[test]
fn a_large_paste_reaches_a_slow_program_that_echoes() {
    let world = World::new();
    let paste = PASTE.join(&mebibyte());
    world.start("w", "stty raw -echo; echo ready; dd bs=64 2>/dev/null | tee got");
    let mut terminal = world.attach("w");
    terminal.press(&paste);
    assert!(world.file_shows("got", PASTE[1]) == paste);
    assert!(terminal.shows(PASTE[1]).contains(&paste));
    terminal.detach();
    assert!(outcomes(&world).iter().all(|outcome| outcome["outcome"] == "APPLIED"));
}

#[test]
fn a_paste_that_is_never_read_blocks_neither_detach_nor_stop() {
    let world = World::new();
    world.start("w", "stty raw -echo; echo ready; sleep 600");
    let mut terminal = world.attach("w");
    terminal.press(PASTE.join(&mebibyte()));
    terminal.shows("the program is not reading");
    assert!(terminal.detach().contains("never reached the program"));
    let [span] = &outcomes(&world)[..] else { panic!("one span was expected") };
    assert_eq!(
        (&span["outcome"], &span["reason"]),
        (&json!("INDETERMINATE"), &json!("input-partial"))
    );

    let mut terminal = world.attach("w");
    terminal.press(mebibyte());
    until("a second span opens", || world.interventions("DRIVE").len() == 2);
    world.stepin("stop w").exits(0);
    terminal.exits(143);
    assert!(outcomes(&world).iter().all(|outcome| outcome["outcome"] != "APPLIED"));
}

#[test]
fn typing_goes_on_through_a_crash_of_the_daemon_under_a_new_peer() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let mut terminal = world.attach("w");
    terminal.press("before ");
    puppet.hears("before ");
    world.crash_daemon();
    puppet.say("still shown");
    terminal.shows("still shown");
    terminal.press("after");
    assert_eq!(puppet.hears("after"), "before after");
    terminal.press(".");
    puppet.hears("after.");
    terminal.detach();
    let spans = world.interventions("DRIVE");
    let [(first, lost), (second, settled)] = &spans[..] else { panic!("{spans:#?}") };
    assert_eq!((lost, &settled["outcome"]), (&Value::Null, &json!("APPLIED")));
    assert_ne!(first["initiator"], second["initiator"]);
}

#[test]
fn keys_are_held_and_explained_while_the_daemon_is_stopped() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let terminal = world.terminal("attach w", 24, 60);
    terminal.shows("ready");
    world.stepin("daemon stop").exits(0);
    terminal.press("held ");
    terminal.shows("`stepin ls` starts");
    terminal.press("in order");
    assert!(!world.home().join("daemon.sock").exists());
    assert_eq!(world.read("w.heard"), "");
    world.stepin("ls").exits(0);
    assert_eq!(puppet.hears("order"), "held in order");
}

#[test]
fn keys_are_held_and_explained_while_the_world_is_sealed() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    world.stepin("daemon stop").exits(0);
    fs::remove_file(world.home().join("root")).unwrap();
    let terminal = world.attach("w");
    terminal.press("held");
    terminal.shows("input blocked: world-sealed");
    assert_eq!(world.read("w.heard"), "");
    assert!(!world.json("log").is_empty() && world.interventions("DRIVE").is_empty());

    world.stepin("repair --yes").exits(0);
    world.stepin("thaw").exits(0);
    assert_eq!(puppet.hears("held"), "held");
    // The client keeps asking, and may have been refused while the repaired world was frozen.
    let spans = world.interventions("DRIVE");
    assert_eq!(spans.iter().filter(|(_, outcome)| outcome["outcome"] != "REFUSED").count(), 1);
}

#[test]
fn restarting_the_daemon_under_a_typist_loses_no_key_and_no_outcome() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let (mut terminal, mut typed) = (world.attach("w"), String::new());
    for _ in 0..4 {
        let mut restart = world.command("daemon restart").start();
        while restart.child.try_wait().unwrap().is_none() {
            let keys = format!("{} ", typed.len());
            terminal.press(&keys);
            typed += &keys;
            // This is the pace of a key that is held down, not a wait.
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        restart.finish().exits(0);
        assert_eq!(puppet.hears(&typed), typed);
    }
    terminal.detach();
    let outcomes = outcomes(&world);
    assert!(outcomes.iter().all(|outcome| !outcome.is_null()), "{outcomes:#?}");
}
