//! What a program finds around it, which should be what it would find without stepin.

use std::fs;

use nix::sys::signal::Signal;

use crate::support::{Launch, Puppet, Terminal, World, pid, signal, state, until};

#[test]
fn a_program_that_stops_itself_goes_on_unless_it_is_frozen() {
    let world = World::new();
    let script =
        "kill -STOP $$; kill -TSTP $$; echo once; read line; kill -STOP 0; echo twice; cat";
    let program = pid(&world.start("w", script)["pid"]);
    world.shows("w", "once");
    world.stepin("freeze").exits(0);
    signal(program, Signal::SIGSTOP);
    world.shows("w", "once");
    assert_eq!(state(program), Some('T'));
    world.stepin("thaw").exits(0);
    world.stepin("send w line --enter").exits(0);
    world.shows("w", "twice");
}

#[test]
fn a_program_that_waits_for_fg_after_ctrl_z_goes_on() {
    let world = World::new();
    let script = "stty raw; echo ready; head -c 1; stty sane
        trap 'echo continued; exec cat' CONT; kill -TSTP 0; sleep 600 & wait";
    world.start("w", script);
    let terminal = world.attach("w");
    terminal.press("\x1a");
    terminal.shows("continued");
}

#[test]
fn a_job_that_its_shell_has_stopped_stays_so() {
    let world = World::new();
    let script = "set -m; sh -c 'echo $$ >job; kill -STOP $$'; kill -STOP $$; echo went on; cat";
    world.start("w", script);
    world.shows("w", "went on");
    assert_eq!(state(world.read("job").trim().parse().unwrap()), Some('T'));
}

#[test]
fn a_program_has_the_pixels_of_the_terminal_that_it_was_last_shown_in() {
    let world = World::new();
    let start = "run --name w -- sh -c";
    let mut run = world.command(start);
    run.arg("stty raw -echo; printf 'ready\\033[16t'; exec cat >heard");
    let mut first = Terminal::with_pixels(run, (24, 80), (484, 805));
    first.shows("\x1b[16t");
    let terminal = format!("/proc/{}/fd/0", world.worker("w")["pid"]);
    let pixels = || Terminal::pixels_of(&terminal);
    assert_eq!(pixels(), (484, 805));
    // The host answers what this terminal has not.
    first.detach();
    world.file_shows("heard", "\x1b[6;20;10t");
    for (cells, new) in [((30, 100), (900, 1500)), ((30, 100), (600, 1100))] {
        let mut later = Terminal::with_pixels(world.command("attach w"), cells, new);
        later.shows("ready");
        until("it has those pixels", || pixels() == new);
        later.detach();
    }
    fs::write(&terminal, "\x1b[14t\x1b[>q").unwrap();
    world.file_shows("heard", "\x1b[4;600;1100t\x1bP>|stepin ");
}

#[test]
fn a_worker_has_its_callers_limits_or_run_says_which_it_lacks() {
    let world = World::new();
    world.shell("ulimit -n 512; ulimit -S -s 4096; nice -n 3 stepin ls").exits(0);
    let tell = "sh -c 'echo $(nice) $(ulimit -H -n) $(ulimit -S -s) $(ulimit -S -t)'";
    let figures = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
    for before in ["ulimit -S -t 999;", "ulimit -n 256; nice -n 5"] {
        let own = figures(&world.shell(&format!("{before} {tell}")).stdout);
        let ran = world.shell(&format!("{before} stepin run -- {tell}")).exits(0);
        let got = figures(&ran.stdout);
        assert_eq!(own[2..], got[2..]);
        // Only with privileges can a host give more than it has.
        for (nth, named) in ["niceness", "nofile limit of 512"].into_iter().enumerate() {
            assert!(own[nth] == got[nth] || ran.stderr.contains(named), "{got:?} {}", ran.stderr);
        }
        assert!(!before.contains("nice") || own == got && !ran.stderr.contains("daemon"));
    }
}

#[test]
fn a_program_has_a_term_even_if_its_caller_has_none() {
    let world = World::new();
    let run = || world.command("run -- printenv TERM");
    let (mut without, mut with) = (run(), run());
    without.env_remove("TERM");
    with.env("TERM", "dumb");
    assert_eq!(without.finish().stdout, "xterm-256color\r\n");
    assert_eq!(with.finish().stdout, "dumb\r\n");
}

#[test]
fn stop_hangs_up_on_a_program_that_would_not_heed_term() {
    let world = World::new();
    for (name, traps, status) in [
        ("shell", "trap '' TERM; trap 'exit 1' HUP", 1),
        ("server", "trap 'exit 2' TERM; trap 'exit 1' HUP", 2),
        ("reloader", "trap : HUP", 143),
    ] {
        world.start(name, &format!("{traps}; echo ready; while :; do read line; done"));
        world.shows(name, "ready");
        world.stepin(&format!("stop {name}")).exits(0);
        world.stepin(&format!("wait {name}")).exits(status);
    }
    assert!(world.interventions("STOP").iter().all(|(_, end)| end["outcome"] == "APPLIED"));
}

#[test]
fn alternate_scrolling_and_changed_colours_are_undone_on_detach() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let mut terminal = world.attach("w");
    puppet.say("\x1b[?1007h\x1b]11;#102030\x07set");
    terminal.shows("set");
    let shown = terminal.detach();
    assert!(shown.contains("\x1b[?1007l") && shown.contains("\x1b]111\x1b\\"), "{shown:?}");
    world.attach("w").shows("\x1b[?1007h\x1b]11;#102030\x1b\\");
}
