//! What a repaint keeps.

use super::{SIZE, after, feed, looks, some_edits};
use crate::protocol::{Scrollback, Size};
use crate::screen::{Crop, Screen};

#[test]
fn a_repaint_reproduces_the_screen_and_its_modes() {
    let output = format!(
        "{}\x1b[1;31m日本語 e\u{301} 🙂\x1b[0m\x1b[>1u\x1b[?1049h\x1b[?1002;1006;2004h\x1b[>5u\
             \x1b[2;9r\x1b[3;4H\x1b[38;2;1;2;3m{}",
        "line\r\n".repeat(25),
        "wrapped ".repeat(6)
    );
    let mut first = after(&output);
    let mut second = after(first.repaint(Some(SIZE.rows)));
    for more in ["", "more", "\x1b[?1049l!"] {
        first.feed(more.as_bytes());
        second.feed(more.as_bytes());
        assert_eq!(first.text(), second.text());
        assert_eq!(first.modes().undo(), second.modes().undo());
    }
    assert!(second.text().ends_with("日本語 e\u{301} 🙂!"), "{}", second.text());
}

#[test]
fn a_repaint_reproduces_whatever_editing_has_left() {
    for seed in 0..3000 {
        let output = some_edits(&mut fastrand::Rng::with_seed(seed), seed % 60);
        let mut first = after(&output);
        let mut second = after(first.repaint(Some(SIZE.rows)));
        assert_eq!(first.text(), second.text(), "after {output:?}");
        assert_eq!(
            first.feed(b"\x1b[6n").queries,
            second.feed(b"\x1b[6n").queries,
            "after {output:?}"
        );
    }
}

#[test]
fn a_viewer_can_join_inside_a_sequence_or_a_character() {
    let output = "ab\x1b[31m日".as_bytes();
    for cut in 0..output.len() {
        let mut viewer = after(after(&output[..cut]).repaint(None));
        viewer.feed(&output[cut..]);
        assert_eq!(viewer.repaint(None), after(output).repaint(None), "cut at {cut}");
    }
}

#[test]
fn links_are_kept_on_the_screen_in_the_scrollback_and_while_open() {
    let link = |target: &str| format!("\x1b]8;{target}\x1b\\");
    let (old, new, end) = (link("id=7;https://old"), link(";https://new?a;b"), link(";"));
    let mut screen = after(format!("{old}old{end} plain{}{new}new", "\r\n".repeat(500)));
    let repaint = String::from_utf8(screen.repaint(Some(SIZE.rows))).unwrap();
    assert!(repaint.contains(&format!("{old}old{end} plain")), "{repaint:?}");
    assert!(repaint.contains(&format!("{new}new{end}")) && repaint.ends_with(&new), "{repaint:?}");
    assert!(screen.history().starts_with("old plain\n"));
}

#[test]
fn changed_colours_are_set_again_and_undone_until_the_program_resets_them() {
    let mut screen =
        after("\x1b]4;1;#ff0000;2;?;3;blue\x07\x1b]10;red;#101010\x1b\\\x1b]104;3\x07");
    let set = "\x1b]4;1;#ff0000\x1b\\\x1b]10;red\x1b\\\x1b]11;#101010\x1b\\";
    assert!(looks(&mut screen).contains(set), "{:?}", looks(&mut screen));
    assert!(screen.modes().undo().ends_with("\x1b]104;1\x1b\\\x1b]110\x1b\\\x1b]111\x1b\\"));
    feed(&mut screen, "\x1b]104\x07\x1b]110\x07\x1b]111\x1b\\");
    assert_eq!(screen.modes().undo(), after("").modes().undo());
}

#[test]
fn a_joined_emoji_takes_two_cells_and_what_follows_is_put_in_its_column() {
    for emoji in ["👨‍👩‍👧", "👩🏽‍💻", "👍🏽", "🏳️‍🌈", "❤️‍🔥"]
    {
        let mut screen = after(format!("a{emoji}b\x1b[5Gc"));
        assert_eq!(screen.text(), format!("a{emoji}bc"));
        let repaint = looks(&mut screen);
        assert!(repaint.contains(&format!("{emoji}\x1b[?7h\x1b[4Gbc")), "{repaint:?}");
    }
    // A joiner between letters, or between emoji that make no one, takes no cell away.
    let mut letters = after("क्\u{200d}ष🙂\u{200d}日");
    assert_eq!(letters.feed(b"\x1b[6n").queries[0].1, "\x1b[1;7R");
}

#[test]
fn an_image_is_drawn_again_where_it_has_scrolled_to_until_it_is_gone() {
    // Both are three rows high.
    let sixels = format!("\x1bPq\"1;1;8;40#0{}\x1b\\", "~".repeat(9000));
    let chunk = "A".repeat(4096);
    let kittys = |[first, last]: [&str; 2]| {
        format!("\x1b_Ga=T,i=7,s=8,v=40,m=1{first};{chunk}\x1b\\\x1b_Gm=0{last};AAAA\x1b\\")
    };
    let both = [(sixels.clone(), sixels), (kittys(["", ""]), kittys([",C=1,q=2", ",q=2"]))];
    for (image, again) in both {
        let mut screen = after(format!("\x1b[9Hab{image}\r\nbelow"));
        assert_eq!(screen.text(), "\n\n\n\n\n\nab\n\n\nbelow");
        assert!(looks(&mut screen).contains(&format!("\x1b[7;3H{again}")));
        for end in ["\x1b[7;3Hx", "\x1b[2J", "\x1b[7S"] {
            assert!(!looks(&mut after(format!("\x1b[9Hab{image}\r\n{end}"))).contains(&again));
        }
    }
    assert!(!looks(&mut after(kittys(["", ""]) + "\x1b_Ga=d,d=I,i=7\x1b\\")).contains("_G"));
}

#[test]
fn only_the_newest_images_are_kept() {
    let image = |bytes| format!("\x1bPq{}\x1b\\\r\n", "~".repeat(bytes));
    let output = image(3 << 19).repeat(3) + &image(5 << 20);
    assert_eq!(looks(&mut after(output)).matches("\x1bPq").count(), 2);
}

#[test]
fn only_the_newest_links_are_kept() {
    let linked = |nth: usize| format!("\x1b]8;;x:{nth}/{}\x07x", "y".repeat(4000));
    let repaint = after((0..1500).map(linked).collect::<String>()).repaint(Some(SIZE.rows));
    let repaint = String::from_utf8(repaint).unwrap();
    assert!(repaint.len() < 3 << 20 && repaint.contains("x:1499/"), "{}", repaint.len());
}

#[test]
fn no_output_at_any_size_upsets_a_look() {
    let odd = "\x1bPq\"1;1;9;4294967295~\x1b\\|\x1b_Ga=T,c=9999999,s=1,v=99;AA\x1b\\|\x1b_Ga=T,m=1;A\x1b\\|\
        🏳️‍🌈|\u{200d}|🏽|\x1b[99b|\x1b[99S|\x1b[2J|\x1b[3J|\x1bc|\x1b[?7l|\x1b[4h|\x1b[?6h|\x1b[14t|\x1b#8";
    let odd: Vec<_> = odd.split('|').collect();
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut screen = Screen::new(SIZE, Scrollback::new(random.u32(..200)).unwrap());
        for _ in 0..12 {
            let [size, window] = [(); 2].map(|()| Size::new(random.u32(1..6), random.u32(1..9)));
            let lines = "a\r\n".repeat(random.usize(..200));
            screen.resize(size);
            feed(&mut screen, lines + &some_edits(&mut random, 4) + odd[random.usize(..odd.len())]);
            assert!(Crop::new(String::new()).frame(&mut screen, window).is_some());
            assert!(!screen.repaint(Some(window.rows)).is_empty());
            assert!(!screen.history().replace('\n', "").contains(char::is_control), "seed {seed}");
        }
    }
}
