//! What a host tells its program of a resize, and what a resize costs it.

use crate::support::{Puppet, World, status_figure};

const REPORT_SIZES: &str = "\x1b[?2048h";

#[test]
fn a_program_that_asked_for_sizes_in_band_gets_each_once() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    world.stepin("resize w 25 81").exits(0);
    puppet.say(format!("{REPORT_SIZES}asked"));
    world.shows("w", "asked");
    world.stepin("resize w 30 90").exits(0);
    world.stepin("resize w 30 90").exits(0);
    puppet.say("\x1b[?2048lno more");
    world.shows("w", "no more");
    world.stepin("resize w 31 91").exits(0);
    world.stepin("send w .").exits(0);
    assert_eq!(puppet.hears("."), "\x1b[48;25;81;0;0t\x1b[48;30;90;0;0t.");
}

#[test]
fn a_terminal_that_reports_sizes_itself_adds_only_its_pixels() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let terminal = world.attach("w");
    puppet.say(REPORT_SIZES);
    terminal.shows(REPORT_SIZES);
    terminal.press("\x1b[48;24;80;480;800t");
    let first = puppet.hears("t");
    assert_eq!(first, "\x1b[48;24;80;480;800t");

    terminal.press("\x1b[48;30;90;600;900t");
    terminal.resize(30, 90);
    world.worker_has("w", serde_json::json!({ "rows": 30 }));
    world.stepin("resize w 10 40").exits(0);
    terminal.press(".");
    assert_eq!(puppet.hears("."), first + "\x1b[48;30;90;600;900t\x1b[48;10;40;200;400t.");
}

#[test]
fn a_full_wide_screen_that_is_narrowed_costs_little_more_and_is_given_back() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let host = format!("/proc/{}", world.worker("w")["host_pid"]);
    let mebibytes = |figure| status_figure(&host, figure).unwrap() >> 10;
    world.stepin("resize w 300 2000").exits(0);
    puppet.say("x".repeat(2000 * 1300) + "\r\nready again");
    world.shows("w", "ready again");
    let full = mebibytes("VmRSS");
    assert!(full > 30, "{full} MiB");

    let shown = world.attach("w").shows("ready again");
    assert!(shown.contains(&"x".repeat(80 * 900)), "the history is lost");
    let (peak, left) = (mebibytes("VmHWM"), mebibytes("VmRSS"));
    assert!(peak < 2 * full && left < 32, "{full} MiB went by {peak} to {left}");
}
