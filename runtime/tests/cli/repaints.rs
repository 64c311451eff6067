//! What a terminal holds after an attach.

use crate::support::{Puppet, Window, World, eventually};

#[test]
fn wide_text_that_has_scrolled_looks_as_if_it_had_come_directly() {
    let world = World::new();
    let line = |nth: usize| format!("{nth} 日本語 🙂 e\u{301} {}|\n", "長".repeat(nth % 50));
    std::fs::write(world.path("wide.txt"), (0..45).map(line).collect::<String>()).unwrap();
    let script = "cat wide.txt; printf 'half a line'; cat";
    let direct = Window::open(&world, 24, 80, script).shows("half a line");
    world.start("w", script);
    world.shows("w", "half a line");
    let window = Window::open(&world, 24, 80, "stepin attach w");
    eventually(|| match window.text() {
        through if through == direct => Ok(()),
        through => Err(format!("directly:\n{direct}\nattached:\n{through}")),
    });
}

#[test]
fn scrollback_is_there_after_an_attach() {
    let world = World::new();
    world.start("w", "seq 500; cat");
    world.shows("w", "500");
    let window = Window::open(&world, 24, 80, "echo earlier; stepin attach w");
    window.shows("500");
    let all = window.history();
    let numbers: String = (1..=500).map(|nth| format!("{nth}\n")).collect();
    assert!(all.starts_with("earlier\n") && all.contains(&numbers), "{all}");
}

#[test]
fn a_viewer_of_another_size_sees_the_part_that_fits_and_all_once_it_has_the_size() {
    let world = World::new();
    let puppet = Puppet::start(&world, "w");
    let small = Window::open(&world, 3, 20, "stepin attach w --read-only");
    let large = Window::open(&world, 30, 100, "stepin attach w --read-only");
    small.shows("ready");
    large.shows("ready");
    let wide = "0123456789".repeat(9);
    puppet.say(format!("\x1b[23H{wide}\r\n\x1b[6nlast"));
    let (row, rest) = wide.split_at(80);
    assert_eq!(small.shows("last"), format!("{}\n{rest}\nlast\n", &row[..20]));
    let whole = format!("{}{row}\n{rest}\nlast\n", "\n".repeat(21));
    assert_eq!(large.shows("last"), whole.clone() + &"\n".repeat(6));
    puppet.hears("\x1b[24;1R");
    small.resize(24, 80);
    small.shows(&whole);
}
