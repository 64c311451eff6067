//! A person at a worker's terminal, while their client, its host or the daemon stands still.

use nix::sys::signal::Signal;
use nix::sys::termios::LocalFlags;

use crate::support::{Puppet, Terminal, World, is_alive, pid, signal, state, until};

/// A shell with job control, which reads a password once its client is suspended.
const SHELL: &str = r#"set -m
sh -c 'echo $$ >client; exec stepin attach w'
stty sane; echo password:; until [ -e go ]; do sleep 0.02; done
read -r secret; echo "$secret" >secret; read -r enter; fg"#;

fn is_raw(terminal: &Terminal) -> bool {
    !terminal.settings().local_flags.contains(LocalFlags::ICANON)
}

/// Gives what the terminal had been shown when the shell asked.
fn type_a_password_after(suspension: Signal) -> String {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    puppet.say("\x1b[?2004h");
    let mut terminal = Terminal::run(world.sh(SHELL), 24, 80);
    terminal.shows("\x1b[?2004h");
    terminal.press("before ");
    puppet.hears("before ");

    signal(world.read("client").trim().parse().unwrap(), suspension);
    let shown = terminal.shows("password:");
    terminal.press("correct horse battery staple\r");
    // The host has its turn at the keys before the shell does.
    terminal.shows("staple");
    world.shows("w", "ready");
    puppet.say("meanwhile");
    world.shows("w", "meanwhile");
    std::fs::write(world.path("go"), "").unwrap();
    assert_eq!(world.file_shows("secret", "\n"), "correct horse battery staple\n");
    terminal.press("\r");
    // It is drawn only by the repaint, once the client is back.
    terminal.shows("readymeanwhile");
    assert!(is_raw(&terminal));
    terminal.press("after");
    assert_eq!(puppet.hears("after"), "before after");
    assert_eq!(terminal.detach().matches("meanwhile").count(), 1);
    shown
}

#[test]
fn a_suspended_client_puts_the_terminal_back_and_the_worker_gets_nothing() {
    assert!(type_a_password_after(Signal::SIGTSTP).contains("\x1b[?2004l"));
}

#[test]
fn what_is_typed_at_the_shell_of_a_stopped_client_is_the_shells() {
    type_a_password_after(Signal::SIGSTOP);
}

#[test]
fn what_is_typed_while_the_client_is_stopped_and_nobody_reads_is_dropped() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let terminal = world.attach("w");
    terminal.press("before ");
    puppet.hears("before ");
    let client = terminal.child.id();
    signal(client, Signal::SIGSTOP);
    until("the client is stopped", || state(client) == Some('T'));
    terminal.press("secret");
    puppet.say(" again");
    world.shows("w", "ready again");
    signal(client, Signal::SIGCONT);
    terminal.shows("ready again");
    terminal.press("after");
    assert_eq!(puppet.hears("after"), "before after");
}

#[test]
fn a_stopped_host_is_named_and_gets_the_keys_once_it_goes_on() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let (terminal, host) = (world.attach("w"), pid(&world.worker("w")["host_pid"]));
    signal(host, Signal::SIGSTOP);
    terminal.press("held ");
    terminal.shows("its host does not answer");
    signal(host, Signal::SIGCONT);
    puppet.hears("held ");
    until("the notice is painted over", || terminal.shows("ready").matches("ready").count() > 1);
    terminal.press("after");
    assert_eq!(puppet.hears("after"), "held after");
}

#[test]
fn the_detach_key_gives_the_terminal_back_while_the_host_or_the_daemon_is_stopped() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    puppet.say("\x1b[?1049hready");
    let host = pid(&world.worker("w")["host_pid"]);
    for (stopped, word) in [(host, "host does not answer"), (world.daemon_pid(), "not answered")] {
        let mut terminal = world.attach("w");
        terminal.shows("\x1b[?1049h");
        signal(stopped, Signal::SIGSTOP);
        terminal.press("late");
        terminal.shows(word);
        terminal.press("\x1b[92;5u");
        let shown = terminal.shows("[detached");
        assert!(shown.contains("\x1b[?1049l") && shown.contains("never reached"), "{shown:?}");
        assert!(!is_raw(&terminal));
        until("the client has ended", || !is_alive(terminal.child.id()));
        signal(stopped, Signal::SIGCONT);
        // The host leaves a terminal alone that is no longer its client's.
        assert!(!terminal.exits(0).rsplit("[detached").next().unwrap().contains("\x1b[7m"));
    }
    world.stepin("send w .").exits(0);
    assert_eq!(puppet.hears("."), ".");
}

#[test]
fn a_person_who_waits_for_a_stopped_host_is_told_and_can_give_up() {
    let world = World::new();
    signal(pid(&world.start("w", "cat")["host_pid"]), Signal::SIGSTOP);
    let mut terminal = world.terminal("attach w", 30, 90);
    terminal.shows("Waiting for the host of w");
    terminal.press("\x03");
    terminal.exits(130);
}
