//! The lines that have left a worker's screen.

use crate::support::World;

#[test]
fn ten_thousand_lines_are_kept_in_memory_only_unless_the_setting_says_otherwise() {
    let world = World::new();
    let history = |name: &str| {
        world.start(name, "seq -f 'printed%g' 30000");
        world.stepin(&format!("wait {name}")).exits(0);
        world.stepin(&format!("screen {name} --history")).exits(0).stdout
    };
    // The screen has the last 23.
    let from =
        |first: u32| (first..=30_000).map(|nth| format!("printed{nth}\n")).collect::<String>();
    assert!(history("usual") == from(19_978));
    assert!(!world.every_file().contains("printed25000"));
    world.configure("scrollback = 0");
    world.stepin("daemon restart").exits(0);
    assert_eq!(history("none"), from(29_978));
    assert!(world.stepin("screen usual --history").stdout == from(19_978));
}
