//! What a terminal sends, and what a program's output means to its host.

use super::after;
use crate::protocol::viewing::Key;
use crate::screen::KeySorter;
use crate::screen::modes::Modes;
use crate::screen::queries::QueryKind;

#[track_caller]
fn is_sent_as(key: Key, forms: &str, others: &str) {
    let sort = |form: &str| {
        let sorted =
            KeySorter::new([key]).sort(format!("a\x1b{form}").as_bytes(), &Modes::default(), true);
        (sorted.key, String::from_utf8(sorted.typed).unwrap())
    };
    for form in forms.split(' ') {
        assert_eq!(sort(form), (Some(key), "a".into()), "{form}");
    }
    for other in others.split(' ') {
        assert_eq!(sort(other), (None, format!("a\x1b{other}")), "{other}");
    }
}

#[test]
fn a_control_key_is_known_with_shift_and_in_other_layouts() {
    let control = |key: u8| Key::Control(key & 0x1f);
    is_sent_as(
        control(b'^'),
        "[54;6u [54:94;6u [54;5u [94;5u [27;6;94~",
        "[54;2u [54:38;6u [54;6:3u",
    );
    is_sent_as(control(b'_'), "[45;6u [45:95;70u [27;6;95~", "[45;5u");
    is_sent_as(
        control(b']'),
        "[93;5u [1098::93;5u [1098;5u [27;5;1098~",
        "[93;6u [1098;1u [61::93;5u",
    );
    is_sent_as(control(b'a'), "[1092::97;5u [1092;5u [945::97;5u", "[97:65;6u [1092;7u");
}

#[test]
fn a_function_key_is_known_in_each_encoding() {
    is_sent_as(Key::Function(1), "OP [P [11~ [1;129P [1;1:1P", "OQ [1;2P [1;1:3P");
    is_sent_as(Key::Function(3), "OR [13~", "[R [1;1R [13;5~");
    is_sent_as(Key::Function(5), "[15~ [15;65~", "[15;2~ [15;1:3~ [17~");
    is_sent_as(Key::Function(12), "[24~ [24;1:1~", "[23~ [24;5~");
}

#[test]
fn a_long_reply_goes_where_a_short_one_would() {
    let reply = format!("\x1b]52;c;{}\x1b\\", "QUJD".repeat(3000));
    for (is_ours, step) in [(true, 4096), (false, 4096), (true, 1), (false, 1000)] {
        let (mut sorter, mut typed, mut reports) = (KeySorter::new([]), Vec::new(), Vec::new());
        sorter.expect(QueryKind::Osc(52), is_ours, "");
        for chunk in format!("a{reply}b").as_bytes().chunks(step) {
            let sorted = sorter.sort(chunk, &Modes::default(), is_ours);
            typed.extend(sorted.typed);
            reports.extend(sorted.reports);
        }
        assert!(
            typed == b"ab" && reports == if is_ours { reply.as_bytes() } else { b"" },
            "{step}"
        );
    }
}

#[test]
fn only_a_notification_rings() {
    let rings = |command: &str| after("").feed(format!("\x1b]{command}\x07").as_bytes()).bell;
    for command in ["9;done", "9;42 passed", "99;;done", "99;i=1:p=body;done", "777;notify;a;b"] {
        assert!(rings(command), "{command}");
    }
    for command in ["9;9;/tmp", "9;4;1;50", "9;12", "777;precmd", "99;i=1:p=?;", "99;i=1:d=0;a"] {
        assert!(!rings(command), "{command}");
    }
}
