//! `stepin exec`, `request` and `report`, and a person deciding them.

use std::fs;

use serde_json::json;

use crate::support::{Inside, Shop, World, is_alive, reference, status_figure, until, until_shown};

#[test]
fn a_status_and_all_output_are_passed_on_and_the_first_mebibyte_is_saved() {
    let world = World::new();
    let agent = Inside::start(&world);
    let call = "stepin exec --id a -- sh -c 'echo ran >>runs; echo oh >&2; seq 400000; exit 7'";
    let whole: String = (1..=400_000).map(|number| format!("{number}\n")).collect();
    let first = agent.allowed(call).exits(7);
    assert!(first.stdout == whole && first.stderr.ends_with("oh\n"), "{}", first.stderr);

    let saved = agent.run(call).exits(7);
    assert!(saved.stdout == whole[..(1 << 20) - 3] && saved.stderr.starts_with("oh\n"));
    assert!(saved.stderr.contains("saved result") && saved.stderr.contains("cut"));
    let object = agent.run(&call.replace("exec", "exec --json")).exits(7).object();
    assert_eq!((&object["cut"], &object["outcome"]), (&json!(true), &json!("APPLIED")));
    agent
        .run(&format!("cd /; {}", call.replace("exec", "exec --json")))
        .refused(125, "invocation-conflict");
    assert_eq!(world.read("runs"), "ran\n");

    let receipts = agent.run("stepin --json receipts").exits(0).objects();
    assert_eq!(receipts.iter().map(|record| &record["effect_ref"]).collect::<Vec<_>>(), ["a"; 4]);
    assert!(agent.run("stepin receipts").exits(0).stdout.contains("APPLIED"));
}

#[test]
fn a_timeout_or_a_signal_is_unknown_and_a_missing_program_is_refused() {
    let world = World::new();
    let agent = Inside::start(&world);
    let unknown = [
        ("--id a --timeout 0.2 -- sleep 600", "timed-out"),
        ("--id b -- sh -c 'kill -9 $$'", "signalled"),
    ];
    for (words, reason) in unknown {
        let call = format!("stepin --json exec {words}");
        assert_eq!(agent.allowed(&call).exits(124).object()["reason"], reason);
        agent.run(&call).refused(124, "invocation-requires-reconciliation");
    }
    let call = "stepin --json exec --id c -- ./later";
    agent.allowed(call).refused(125, "program-not-started");
    agent.run(&format!("cp /bin/true later; {call}")).refused(125, "program-not-started");
    world.stepin("--json exec --id d -- true").refused(125, "not-a-worker");
    agent.run("stepin --json exec --id 'a/b' -- true").refused(125, "name-invalid");
}

#[test]
fn a_command_gets_no_input_and_no_terminal() {
    let world = World::new();
    let agent = Inside::start(&world);
    world.stepin("send agent typed --enter").exits(0);
    let call = "echo piped | stepin exec --id a -- sh -c 'cat; head -1 </dev/tty; echo end'";
    assert_eq!(agent.allowed(call).exits(0).stdout, "end\n");
}

#[test]
fn a_wait_and_a_command_both_outlive_the_daemon_and_nothing_runs_again() {
    let world = World::new();
    let agent = Inside::start(&world);
    world.shell("mkfifo go").exits(0);
    let call = "stepin --json exec --id a -- sh -c 'echo $$ >>runs; cat go; seq 200000; echo >end'";
    let (task, request) = agent.ask(call);
    world.stepin("daemon restart").exits(0);
    world.approve(&request);
    let command: u32 = world.file_shows("runs", "\n").trim().parse().unwrap();
    agent.run(call).refused(124, "invocation-in-progress");

    world.crash_daemon();
    task.finish().refused(124, "participant-indeterminate");
    let (reference, shown) = (reference(&request), world.show(&request));
    assert_eq!(shown["state"], "running");
    agent.run(call).refused(124, "invocation-in-progress");
    let snapshot = shown["snapshot"].as_str().unwrap();
    let finding =
        format!("--json reconcile {reference} --snapshot {snapshot} --finding failed --reason x");
    world.stepin(&finding).refused(1, "effect-running");

    fs::write(world.path("go"), "").unwrap();
    world.file_shows("end", "\n");
    until("the command has ended", || !is_alive(command));
    until_shown("invocation-requires-reconciliation", || agent.run(call).exits(124).stdout);
    world.stepin(&finding).exits(0);
    assert_eq!(agent.run(call).exits(124).object()["finding"], "failed");
    assert_eq!(world.read("runs"), format!("{command}\n"));
}

#[test]
fn a_request_shows_in_ls_notifies_and_lets_one_caller_go_ahead() {
    let world = World::new();
    world.configure("notify_command = 'echo $STEPIN_EVENT $STEPIN_NAME $STEPIN_REF >>$HOME/told'");
    let agent = Inside::start(&world);
    let call = r#"echo '{"order":"tea"}' | stepin --json request --id a"#;
    let (task, request) = agent.ask(call);
    let [reference, hash] = ["ref", "display_hash"].map(|key| request[key].as_str().unwrap());
    assert_eq!(world.file_shows("told", "\n"), format!("request agent {reference}\n"));
    assert_eq!(world.worker("agent")["pending"], 1);

    let approve = format!("--json approve {reference} --hash {}", &hash[..8]);
    for words in [&approve, &format!("--json deny {reference}"), "--json repair", "--json export x"]
    {
        agent.run(&format!("stepin {words}")).refused(1, "human-consent-required");
    }
    let tried = world.json("status")[0]["refusals"][0].clone();
    assert_eq!((&tried["call"], &tried["actor"]), (&json!("approve"), &json!("agent")));
    world.stepin(&approve).exits(0);
    task.finish().exits(0);
    assert_eq!(world.worker("agent")["pending"], 0);

    agent.run(call).refused(3, "invocation-in-progress");
    agent.run("stepin report --id a --status 201 --output placed").exits(0);
    assert_eq!(agent.run(call).exits(1).object()["stdout"], "placed");
    agent.run("stepin --json report --id b").refused(1, "invocation-unknown");
}

#[test]
fn a_result_that_cannot_be_printed_never_passes_for_a_go_ahead() {
    let world = World::new();
    let agent = Inside::start(&world);
    let call = "echo 1 | stepin --json request --id a";
    agent.allowed(call).exits(0);
    agent.run("seq 100000 | stepin report --id a --output @-").exits(0);
    assert_eq!(agent.run(&format!("({call}; echo $? >&2) | head -c 1")).stderr, "1\n");

    let call = "stepin --json exec --id b -- sh -c 'seq 100000; exit 7' >/dev/full";
    agent.allowed(call).exits(7);
}

#[test]
fn a_caller_whose_daemon_died_for_good_is_not_told_that_nothing_was_done() {
    let world = World::new();
    let (task, _) = Inside::start(&world).ask("stepin exec --id a -- true");
    task.warns("waiting");
    world.crash_daemon();
    task.finish().exits(124);
}

#[test]
fn nothing_in_a_command_or_a_claim_can_hide_its_end() {
    let world = World::new();
    let agent = Inside::start(&world);
    let hiding = format!("\r\x1b[2K\u{202e}{}", " ".repeat(5000));
    let call = format!("stepin exec --id a --summary '{hiding}safe' -- echo 'hi{hiding}THE-END'");
    let (task, request) = agent.ask(&call);
    let reference = reference(&request);
    let text = world.show(&request)["text"].as_str().unwrap().to_owned();
    assert_eq!(request["display_hash"], json!(stepin::Digest::of(text.as_bytes())));
    assert!(["THE-END", "[2K", "202E", "5000"].iter().all(|part| text.contains(part)), "{text}");
    for words in [&format!("show {reference}"), "pending", "log"] {
        let shown = world.stepin(words).exits(0).stdout;
        assert!(shown.contains("agent") && !shown.contains(['\r', '\x1b', '\u{202e}']), "{shown}");
    }
    world.stepin(&format!("deny {reference} --reason no\x1b[2Kway")).exits(0);
    let told = task.finish().exits(125).stderr;
    assert!(told.contains("denied") && told.contains("way") && !told.contains('\x1b'), "{told}");
}

#[test]
fn each_limit_is_refused_by_name_under_a_cap_on_memory() {
    const CAP_KIB: u64 = 200 << 10;
    let world = World::new();
    let agent = Inside::start(&world);
    let http = format!("http GET {} -d @-", Shop::open(&world, |_| None).origin);
    let many = |text: &str, bytes: usize| format!("yes '{text}' | tr -d '\\n' | head -c {bytes}");
    let cases = [
        ("cat /dev/zero".into(), "request", "input-too-large", "8 MiB"),
        ("cat /dev/zero".into(), &*http, "input-too-large", "8 MiB"),
        (many("[", 8 << 20), "request", "payload-invalid", "64 deep"),
        (format!("{}; {}", many("[", 65), many("]", 65)), "request", "payload-invalid", "64 deep"),
        (r#"echo '{"a":1,"\u0061":2}'"#.into(), "request", "payload-invalid", "duplicate key"),
        (
            format!("echo [; {}; {}", many("0,", 7 << 20), many("[", 64)),
            "request",
            "payload-invalid",
            "64 deep",
        ),
        (
            format!("echo {{; {}", many("\"\":0,", 7 << 20)),
            "request",
            "payload-invalid",
            "duplicate key",
        ),
        ("echo 9007199254740993".into(), "request", "payload-invalid", "2^53"),
        ("true".into(), "request", "payload-invalid", "not JSON"),
    ];
    for (input, call, code, named) in cases {
        let script = format!("ulimit -d {CAP_KIB}; ({input}) | stepin --json {call} --id a");
        let ran = agent.run(&script).refused(1, code);
        assert!(ran.stdout.contains(named), "{ran:?}");
    }
    assert!(status_figure(format!("/proc/{}", world.daemon_pid()), "VmHWM").unwrap() < CAP_KIB);
    assert_eq!(world.json("log --all").len(), 3);
}
