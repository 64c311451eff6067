//! What a host draws by itself in a viewer's terminal.

use super::{after, feed, looks, some_edits};
use crate::protocol::{Scrollback, Size};
use crate::screen::{Crop, Flash, Screen};

#[test]
fn a_flash_leaves_the_screen_the_cursors_and_the_modes_as_they_were() {
    let modes = ["", "\x1b[?7l\x1b[10H", "\x1b[4h", "\x1b[2;8r\x1b[?6h", "\x1b(0", "\x1b[?25l"];
    for seed in 0..600 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut output = modes[seed as usize % modes.len()].to_owned();
        let (mut screen, mut terminal, mut flash) =
            (after(&output), after(&output), Flash::new("news"));
        for _ in 0..4 {
            let mut more = some_edits(&mut random, 8);
            if output.contains("?6h") {
                // The library would restore the cursor to outside its margins.
                more = more.replace("\x1b8", "").replace("\x1b[?1049l", "");
            }
            output += &more;
            feed(&mut screen, &more);
            feed(&mut terminal, &more);
            feed(&mut terminal, flash.draw(&mut screen).unwrap());
            assert!(terminal.text().contains(" news"), "after {output:?}");
            feed(&mut terminal, flash.erase().unwrap());
            // A repaint makes all cells alike that only look blank, such as one that held a tab.
            let repainted = |screen| looks(&mut after(looks(screen)));
            assert_eq!(repainted(&mut terminal), repainted(&mut screen), "after {output:?}");
        }
    }
}

#[test]
fn a_flash_waits_for_the_end_of_a_sequence_or_a_character() {
    for half in [&b"\x1b[3"[..], b"\x1b]2;tit", b"\xe6\x97"] {
        assert_eq!(Flash::new("news").draw(&mut after(half)), None);
    }
}

#[test]
fn a_smaller_window_gets_the_part_with_the_cursor_and_the_modes_for_its_keys() {
    let window = Size::new(3, 6);
    let cropped = |output: &str| {
        let (mut crop, mut terminal) =
            (Crop::new(String::new()), Screen::new(window, Scrollback::default()));
        feed(&mut terminal, crop.frame(&mut after(output), window).unwrap());
        (crop, terminal)
    };
    let rows = "first row\r\nsecond row\r\nthird日\r\nfourth row\r\nfifth row";
    let (crop, mut terminal) = cropped(&format!("\x1b[?1049;2004h\x1b[>1u{rows}"));
    assert_eq!(terminal.text(), "third\nfourth\nfifth");
    assert!(terminal.modes().is_on(2004) && terminal.modes().keyboard_flags() == 1);
    feed(&mut terminal, crop.undo());
    assert_eq!(looks(&mut terminal), looks(&mut Screen::new(window, Scrollback::default())));
    assert_eq!(cropped(&format!("{rows}\x1b[2H")).1.history(), "second\nthird\nfourth");
}
