//! Coming to a worker's terminal, and leaving it as it was found.

use nix::sys::signal::Signal;
use nix::sys::termios::LocalFlags;

use crate::support::{Launch, Puppet, Terminal, World, pid, signal, until_shown};

/// Each mode as a program sets it, and as it is undone.
const MODES: [(&str, &str); 7] = [
    ("\x1b[?1049h", "\x1b[?1049l"),
    ("\x1b[?1002h", "\x1b[?1002l"),
    ("\x1b[?1006h", "\x1b[?1006l"),
    ("\x1b[?2004h", "\x1b[?2004l"),
    ("\x1b[?1004h", "\x1b[?1004l"),
    ("\x1b[>5u", "\x1b[<1u"),
    ("\x1b[?25l", "\x1b[?25h"),
];

#[track_caller]
fn assert_set_and_undone(shown: &str) {
    for (set, undo) in MODES {
        assert!(shown.contains(set) && shown.rfind(undo) > shown.rfind(set), "{set:?}: {shown:?}");
    }
}

#[test]
fn a_program_that_painted_once_is_repainted_without_a_resize() {
    let world = World::new();
    let run = world.script(
        "--name w",
        r"trap 'touch signalled' WINCH; printf '\033[5;9H\033[31mready'
        until read line; do :; done; echo bye",
    );
    let mut first = Terminal::run(run, 24, 80);
    first.shows("ready");
    first.detach();
    let mut second = world.attach("w");
    second.shows("\r\n\r\n\r\n\r\n        \x1b[0;31mready");
    second.press("\r");
    assert!(second.exits(0).contains("bye"));
    assert!(!world.path("signalled").exists());
    assert_eq!((world.interventions("DRIVE").len(), world.interventions("SHAPE").len()), (1, 0));
}

#[test]
fn modes_set_ten_megabytes_ago_are_restored_and_then_undone() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    puppet.say(MODES.map(|(set, _)| set).concat());
    puppet.say(format!("\x1b[32m{}\x1b[0m\r\n", "x".repeat(69)).repeat(1 << 17));
    puppet.say("ready at last");
    world.shows("w", "ready at last");
    assert_set_and_undone(&world.attach("w").detach());
}

#[test]
fn the_terminal_is_put_back_however_the_sitting_ends() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let usual = Terminal::run(world.program("cat"), 24, 80).settings();
    puppet.say(MODES.map(|(set, _)| set).concat() + "\x1b]2;the agent's\x07ready");
    for ending in [Some(Signal::SIGTERM), Some(Signal::SIGHUP), Some(Signal::SIGQUIT), None] {
        let mut terminal = world.attach("w");
        assert!(!terminal.settings().local_flags.contains(LocalFlags::ICANON));
        match ending {
            Some(ending) => signal(terminal.child.id(), ending),
            None => world.crash_host("w"),
        }
        let shown = terminal.exits(ending.map_or(124, |ending| 128 + ending as i32));
        assert_set_and_undone(&shown);
        assert_eq!(terminal.settings(), usual);
        let title = ["\x1b[22;0t", "the agent's", "\x1b[23;0t"].map(|part| shown.find(part));
        assert!(title[0].is_some() && title.is_sorted(), "{shown:?}");
    }
}

#[test]
fn modes_are_undone_when_only_the_output_is_a_terminal() {
    let world = World::new();
    Puppet::start(&world, "w").say(MODES.map(|(set, _)| set).concat() + "painted");
    world.shows("w", "painted");
    let shell = world.sh("exec stepin attach --read-only </dev/null");
    let mut terminal = Terminal::run(shell, 24, 80);
    terminal.shows("\x1b[?25l");
    terminal.press("\x03");
    assert_set_and_undone(&terminal.exits(130));
}

#[test]
fn a_signal_that_ends_the_client_says_that_the_worker_goes_on() {
    let world = World::new();
    let job = world.script("--name w", "echo ready; sleep 600").start();
    until_shown("ready", || job.stdout.so_far());
    signal(job.child.id(), Signal::SIGINT);
    assert!(job.finish().exits(130).stderr.contains("`stepin attach w` returns"));
    assert_eq!(world.worker("w")["state"], "running");
}

#[test]
fn a_host_that_does_not_answer_is_given_up() {
    let world = World::new();
    let host = pid(&world.start("w", "echo ready; cat")["host_pid"]);
    world.shows("w", "ready");
    signal(host, Signal::SIGSTOP);
    let mut terminal = world.terminal("attach w", 24, 80);
    terminal.shows("the host does not answer");
    // It finds the terminal among its messages, and must leave it alone.
    signal(host, Signal::SIGCONT);
    assert!(!terminal.exits(125).contains("ready"));
    assert!(terminal.settings().local_flags.contains(LocalFlags::ICANON));
}

#[test]
fn a_run_that_cannot_attach_does_not_claim_that_nothing_was_done() {
    let world = World::new();
    world.stepin("ls").exits(0);
    // This leaves enough descriptors to ask the daemon, and too few to attach.
    let told = world.shell("ulimit -n 5; exec stepin run --name w -- sleep 600").exits(124).stderr;
    assert!(told.contains("w was started") && !told.contains("Nothing was done"), "{told}");
    assert_eq!(world.worker("w")["state"], "running");
}

#[test]
fn without_a_name_it_takes_the_only_worker_or_lists_them() {
    let world = World::new();
    world.stepin("attach --json").refused(125, "worker-unknown");
    world.start("first", "echo ready; cat");
    assert!(world.attach("").detach().contains("`stepin attach first`"));
    world.start("second", "cat");
    let listed = world.terminal("attach", 24, 80).exits(125);
    assert!(listed.contains("first") && listed.contains("second"), "{listed}");
}

#[test]
fn without_a_terminal_input_and_its_end_reach_the_program() {
    let world = World::new();
    for input in ["one\n", "one\ntwo"] {
        world.script("", "cat >got").feed(input.as_bytes()).finish().exits(0);
        assert_eq!(world.read("got"), input);
    }
}

#[test]
fn the_end_of_a_pipe_does_not_end_a_worker_that_was_already_running() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let job = world.command("attach w").feed(b"piped\n");
    puppet.hears("piped\n");
    signal(job.child.id(), Signal::SIGTERM);
    job.finish().exits(143);
    world.stepin("send w .").exits(0);
    assert_eq!(puppet.hears("."), "piped\n.");
}
