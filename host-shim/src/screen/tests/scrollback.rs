//! What is kept of the lines that have left the screen.

use std::ops::RangeInclusive;

use super::{SIZE, after, feed, looks, some_edits};
use crate::protocol::{Scrollback, Size};
use crate::screen::Screen;

fn numbered(numbers: RangeInclusive<u32>, end: &str) -> String {
    numbers.map(|nth| format!("line {nth}{end}")).collect()
}

fn keeping(lines: u32) -> Screen {
    Screen::new(SIZE, Scrollback::new(lines).unwrap())
}

#[test]
fn exactly_as_many_lines_are_kept_as_were_asked_for() {
    for kept in [0, 7, 300, 10_000] {
        let mut screen = keeping(kept);
        feed(&mut screen, numbered(1..=30_000, "\r\n") + "end");
        let first = 30_000 - kept - SIZE.rows + 2;
        assert!(screen.history() == numbered(first..=30_000, "\n") + "end", "{kept}");
    }
}

#[test]
fn an_attach_replays_a_thousand_rows_in_their_colours() {
    let mut screen = after(format!("\x1b[32m{}end", numbered(1..=30_000, "\r\n")));
    let repaint = String::from_utf8(screen.repaint(Some(SIZE.rows))).unwrap();
    assert!(repaint.contains("\x1b[0;32mline 28992\x1b[0m\r\n"));
    assert_eq!(after(repaint).history().trim_start(), numbered(28_992..=30_000, "\n") + "end");
}

#[test]
fn setting_lines_aside_unread_changes_nothing() {
    let plain = "\x1b[31m|\x1b[1;44m|\x1b[39m|\x1b[K|\x1b]8;;a:b\x07|\x1b]8;;\x07|\r|\t|日本語|\x08|\
        word |a line that is long enough to wrap|\r\n|\r\n|\r\n|\n";
    let plain: Vec<_> = plain.split('|').collect();
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut lazy, mut eager) = (keeping(600), keeping(600));
        for _ in 0..3 {
            let mut output = some_edits(&mut random, 6);
            let count = if seed == 0 { 30_000 } else { random.usize(..3000) };
            output.extend((0..count).map(|_| plain[random.usize(..plain.len())]));
            feed(&mut lazy, &output);
            // Too few lines at a time for any to be set aside.
            for chunk in output.as_bytes().chunks(300) {
                eager.feed(chunk);
                eager.grid();
            }
            let size = Size::new(random.u32(5..20), random.u32(20..50));
            if random.bool() {
                lazy.resize(size);
                eager.resize(size);
            }
            assert_eq!(looks(&mut lazy), looks(&mut eager), "seed {seed}");
        }
        assert!(lazy.history() == eager.history(), "seed {seed}");
    }
}

#[test]
fn wrapped_lines_are_joined_and_no_resize_loses_or_repeats_one() {
    let end = format!(" {}{}", "word ".repeat(9), "長".repeat(21));
    let mut screen = after("");
    for (turn, (rows, cols)) in (0..).zip([(40, 100), (5, 7), (24, 81), (3, 200), (10, 30)]) {
        feed(&mut screen, numbered(turn * 300 + 1..=turn * 300 + 300, &format!("{end}\r\n")));
        screen.resize(Size::new(rows, cols));
        let expected = numbered(1..=turn * 300 + 300, &format!("{end}\n"));
        assert!(screen.history() == expected.trim_end(), "at {rows}x{cols}");
    }
}

#[test]
fn a_program_that_draws_its_history_anew_leaves_one_copy() {
    let all = numbered(1..=9000, "\r\n");
    for clear in ["\x1b[2J\x1b[3J\x1b[H", "\x1bc"] {
        let mut screen = after(format!("{all}{clear}{all}"));
        assert!(screen.history() == numbered(1..=9000, "\n").trim_end(), "{clear:?}");
    }
    // Ctrl-L clears only the screen.
    let mut screen = after(format!("{all}\x1b[H\x1b[2Jnew"));
    assert!(screen.history() == numbered(1..=9000, "\n") + "new");
}

#[test]
fn lines_that_scroll_within_margins_are_kept_if_they_leave_at_the_top() {
    let lines = numbered(1..=9000, "\r\n");
    let mut screen = after(format!("\x1b[10Hprompt\x1b[1;8r{lines}"));
    assert!(screen.history() == numbered(1..=9000, "\n") + "\n\nprompt");
    let mut screen = after(format!("title\x1b[2;4r\x1b[2H{lines}"));
    assert_eq!(screen.history(), "title\nline 8999\nline 9000");
}

#[test]
fn the_alternate_screen_adds_nothing() {
    let (main, other) = (numbered(1..=500, "\r\n"), numbered(501..=20_000, "\r\n"));
    let mut screen = after(format!("{main}\x1b[?1049h{other}"));
    let main = numbered(1..=500, "\n");
    assert_eq!(screen.history(), format!("{main}{}", numbered(19_992..=20_000, "\n").trim_end()));
    feed(&mut screen, "\x1b[?1049l");
    assert_eq!(screen.history(), main.trim_end());
}

#[test]
fn a_line_that_never_ends_is_kept_only_in_part() {
    let mut screen = keeping(1000);
    feed(&mut screen, "x".repeat(2 << 20) + "end");
    let kept = screen.history();
    assert!(kept.ends_with("xend") && (100_000..1 << 20).contains(&kept.len()), "{}", kept.len());
}
