//! What each command prints under `--json`, and its exit status.

use std::fs::File;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Inside, Launch, Terminal, World};

#[test]
fn each_command_gives_its_members_when_it_is_done() {
    let world = World::new();
    let worker = "name generation state rows cols pid host_pid pending title bell idle_s";
    let commands = [
        ("run --detach -- cat", worker),
        ("ls", worker),
        ("resize cat 30 90", "intervention_ref outcome"),
        ("send cat hello", "intervention_ref outcome"),
        ("screen cat", "name text"),
        ("stop cat", "intervention_ref outcome"),
        ("restart cat", worker),
        ("send cat \x04", "intervention_ref outcome"),
        ("wait cat", "name state status"),
        ("rm cat", "name removed"),
        ("ack --all", "acknowledged"),
        ("log --limit 1", "id seq at kind hash"),
        ("status", "pid sealed unresolved root_assurance disk_bytes actors refusals"),
        ("daemon restart", "pid"),
        ("daemon stop", "stopped"),
    ];
    for (words, members) in commands {
        let ran = world.stepin(&format!("--json {words}")).exits(0);
        assert!(members.split(' ').all(|member| ran.object().get(member).is_some()), "{ran:?}");
        assert_eq!(ran.stderr, "");
    }
    assert!(world.json("ls").is_empty());
    assert!(world.stepin("completions bash").exits(0).stdout.contains("--read-only"));
}

#[test]
fn each_refusal_has_its_code_and_status_and_says_that_nothing_was_done() {
    let world = World::new();
    world.start("live", "cat");
    world.stepin("run --name ended -- true").exits(0);
    let too_long = format!("run --name {} -- true", "n".repeat(129));
    let refusals = [
        ("run --name live -- true", 125, "name-in-use"),
        ("run --name ../up -- true", 125, "name-invalid"),
        ("run --name é -- true", 125, "name-invalid"),
        (&too_long, 125, "name-invalid"),
        ("run -- ./missing", 125, "program-not-started"),
        ("run --size 0x80 -- true", 125, "terminal-resize-degenerate"),
        ("attach nobody", 125, "worker-unknown"),
        ("wait nobody", 125, "worker-unknown"),
        ("screen nobody", 1, "worker-unknown"),
        ("stop nobody", 1, "worker-unknown"),
        ("resize live 2001 80", 1, "terminal-resize-degenerate"),
        ("resize live 30 90 --generation 2", 1, "worker-generation-stale"),
        ("resize ended 30 90", 1, "worker-exited"),
        ("send ended x", 1, "worker-exited"),
        ("send live x --id a/b", 1, "name-invalid"),
        ("restart live", 1, "worker-running"),
        ("rm live", 1, "worker-running"),
        ("ack iv_0", 1, "reference-unknown"),
        ("log --before yesterday", 1, "cursor-invalid"),
        ("inbox", 1, "not-a-worker"),
    ];
    for (words, status, code) in refusals {
        world.stepin(&format!("--json {words}")).refused(status, code);
        let told = world.stepin(words).exits(status).stderr;
        assert!(told.contains(code) && told.contains("Nothing was done"), "{told}");
    }
    for words in ["", "dance", "run", "resize live 30", "run --size 30 -- true", "ack"] {
        assert_eq!(world.stepin(words).exits(2).stdout, "", "{words}");
    }
}

#[test]
fn workers_are_named_after_their_program() {
    let world = World::new();
    let names = [(); 2].map(|()| world.stepin("run --detach -- cat").exits(0).stdout);
    assert_eq!(names, ["cat\n", "cat-2\n"]);
}

#[test]
fn output_that_cannot_be_written_does_not_change_what_happened() {
    let world = World::new();
    world.start("w", "read line; exit 7");
    let status = |words, output: Stdio| {
        let mut command = world.command(words);
        command.stdout(output).stderr(Stdio::null()).status().unwrap().code().unwrap()
    };
    let closed = || std::io::pipe().unwrap().1.into();
    assert_eq!(status("resize w 0 0", closed()), 1);
    assert_eq!(status("resize w 30 90", File::create("/dev/full").unwrap().into()), 3);
    world.worker_has("w", json!({ "rows": 30 }));
    world.command("send w").feed(b"\n").finish().exits(0);
    assert_eq!(status("wait w --json", closed()), 7);
}

#[test]
fn colour_is_only_for_a_terminal_that_wants_it() {
    let world = World::new();
    world.start("w", "cat");
    assert!(world.terminal("ls", 24, 80).exits(0).contains("\x1b[32mrunning"));
    let mut plain = world.command("ls");
    plain.env("NO_COLOR", "1");
    for shown in [Terminal::run(plain, 24, 80).exits(0), world.stepin("ls").stdout] {
        assert!(shown.contains("running") && !shown.contains('\x1b'), "{shown:?}");
    }
}

#[test]
fn a_manual_page_shows_which_options_take_a_value() {
    let world = World::new();
    world.stepin("man pages").exits(0);
    let synopsis = |page: &str| {
        let page = std::fs::read_to_string(world.path(format!("pages/{page}.1"))).unwrap();
        let mut lines = page.lines().skip_while(|line| *line != ".SH SYNOPSIS");
        lines.nth(1).unwrap().replace(r"\-", "-")
    };
    let run = synopsis("stepin-run");
    assert!(
        run.contains("[--name <NAME>] [--detach] [--worktree[=<BRANCH>]] [--size <ROWSxCOLS>]"),
        "{run}"
    );
    assert_eq!(synopsis("stepin-approve").matches("--hash <H>").count(), 1);
    assert!(!synopsis("stepin-daemon-run").contains("--background"));
}

#[test]
fn completions_offer_no_hidden_option() {
    let world = World::new();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = world.stepin(&format!("completions {shell}")).exits(0).stdout;
        assert!(script.contains("read-only") && !script.contains("background"), "{shell}");
    }
}

#[test]
fn json_holds_no_control_character_that_a_terminal_might_obey() {
    let world = World::new();
    let summary = "a\u{9b}2J\u{7f}é";
    let agent = Inside::start(&world);
    let (_task, request) = agent.ask(&format!("stepin exec --id x --summary '{summary}' -- true"));
    let shown = world.stepin(&format!("--json show {}", request["ref"].as_str().unwrap())).exits(0);
    assert!(!shown.stdout.trim_end().contains(char::is_control), "{shown:?}");
    assert_eq!(shown.object()["claim"]["summary"], summary);
}

#[test]
fn a_long_result_that_cannot_be_written_does_not_pass_for_a_refusal() {
    let world = World::new();
    let name = |nth: usize| format!("{nth:w<128}");
    for nth in 0..24 {
        world.start(&name(nth), "cat");
    }
    let status = |words: &str| {
        let mut command = world.command(words);
        command.stdout(File::create("/dev/full").unwrap()).stderr(Stdio::null());
        command.status().unwrap().code().unwrap()
    };
    let scopes: String = (0..60).map(|nth| format!(" --scope {}{nth}", name(nth))).collect();
    assert_eq!(status(&format!("grant {} --class command{scopes}", name(0))), 3);
    assert_eq!(world.json("grants").len(), 1);
    assert_eq!(status("--json freeze"), 3);
    assert_eq!(status("--json thaw"), 3);
}

#[test]
fn a_log_of_no_lines_does_not_claim_that_nothing_matches() {
    let ran = World::new().stepin("log --limit 0").exits(0);
    assert_eq!((&*ran.stdout, &*ran.stderr), ("", ""));
}

#[test]
fn the_command_that_a_kept_demo_suggests_can_be_pasted() {
    let world = World::new();
    let told = world.shell("stepin demo --script --keep 'a b'").exits(0).stderr;
    assert!(told.contains("STEPIN_HOME='a b' stepin log"), "{told}");
}

#[test]
fn the_tour_never_shows_a_size_that_the_program_has_left_behind() {
    let tour = World::new().stepin("demo --script").exits(0).stdout;
    let rows: Vec<_> = tour.split("I am ").skip(1).map(|rest| &rest[..2]).collect();
    assert_eq!(rows, ["24", "30", "30", "40", "40", "40", "50"], "{tour}");
}
