//! What holds for every approval text.

use std::collections::HashMap;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use super::{Payload, escape};

/// Pieces that hide, that look like one another, or that imitate the renderer.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "", "a", "e", "é", "\u{301}", "\u{323}", "\u{430}", "K", "\u{212a}", "가", "\u{1100}", "\u{1161}",
    " ", "  ", "\t", "⇥", "\n", "\r", "\u{1b}[2K", "\u{7f}", "\u{9b}", "\u{a0}", "\u{200b}", "\u{200d}",
    "\u{2028}", "\u{202e}", "\u{fe0f}", "\u{3164}", "\u{2800}", "▌ ", "⟦empty⟧", "⟦space⟧", "⟦LF⟧",
    "- ", "+ ", "'", "' '", "\"", "\", \"", "\\", "cwd: ",
];

/// Every place where two strings could trade characters or pass for each other.
fn placements(a: &str, b: &str) -> Vec<Value> {
    let joined = format!("{a}{b}");
    vec![
        json!({"command": joined}),
        json!({"command": a, "cwd": b}),
        json!({"argv": [joined]}),
        json!({"argv": [a, b]}),
        json!({"file": a, "content": b}),
        json!({"file": "f", "before": a, "after": b}),
        json!({"file": "f", "before": joined, "after": joined}),
        json!({"to": joined, "body": ""}),
        json!({"to": [a, b], "body": ""}),
        json!({"to": "t", "subject": a, "body": b}),
        json!({"method": "GET", "url": "u", "headers": [[a, b]]}),
        json!({"tool": a, "input": b}),
        json!({a: b}),
        json!([joined]),
        json!([a, b]),
        json!([[[[[[[a, {b: 1}]]]]]]]),
    ]
}

fn is_invisible(c: char) -> bool {
    // A skeleton drops exactly the default-ignorable characters.
    !c.is_ascii() && unicode_security::skeleton(&c.to_string()).next().is_none()
        || c.general_category_group() == GeneralCategoryGroup::Other
}

/// What is left of a text for someone who looks at it, and skips the hash.
fn as_seen(text: &str) -> String {
    let blank = |c: char| {
        if c.is_whitespace() || c == '\u{2800}' { ' ' } else { c }
    };
    let mut seen = String::new();
    for line in text.split('\n').filter(|line| !line.starts_with("▌ payload_hash: ")) {
        let visible = line.chars().filter(|c| matches!(c, ' '..='~' | '▌') || !is_invisible(*c));
        seen += visible.map(blank).nfc().collect::<String>().trim_end();
        seen.push('\n');
    }
    seen
}

fn is_inert(line: &str) -> bool {
    line.chars().all(|c| matches!(c, ' '..='~') || !c.is_whitespace() && !is_invisible(c))
}

/// Two payloads that look the same, if there are any.
fn collision(values: impl IntoIterator<Item = Value>) -> Option<(Value, Value)> {
    let mut seen = HashMap::new();
    values.into_iter().find_map(|value| {
        let payload = Payload::from_value(value).unwrap();
        let other = seen.insert(as_seen(&payload.text()), payload.clone())?;
        (other.canonical() != payload.canonical())
            .then(|| (other.value().clone(), payload.value().clone()))
    })
}

fn piece() -> impl Strategy<Value = String> {
    prop_oneof![
        6 => select(PIECES).prop_map(str::to_owned),
        2 => any::<char>().prop_map(String::from),
        1 => (30..36usize).prop_map(|count| " ".repeat(count)),
    ]
}

fn string() -> impl Strategy<Value = String> {
    prop::collection::vec(piece(), 0..5).prop_map(|pieces| pieces.concat())
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(|number| f64::from(number).into()),
        (-9e15..9e15, 0..30)
            .prop_map(|(number, shift): (f64, i32)| (number / 10f64.powi(shift)).into()),
        string().prop_map(Value::from),
    ];
    let any_json = leaf.prop_recursive(8, 24, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((string(), inner), 0..3).prop_map(Value::from_iter),
        ]
    });
    prop_oneof![any_json, (string(), string()).prop_flat_map(|(a, b)| select(placements(&a, &b)))]
}

#[test]
fn no_two_pairs_of_pieces_look_the_same() {
    let pairs = PIECES.iter().flat_map(|a| PIECES.iter().map(move |b| (a, b)));
    assert_eq!(collision(pairs.flat_map(|(a, b)| placements(a, b))), None);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(8785),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Unrelated payloads nearly always differ, so this compares near neighbours.
    #[test]
    fn a_reader_tells_payloads_apart(a in string(), b in string(), extra in piece(), other in value()) {
        let values = [
            placements(&a, &b),
            placements(&b, &a),
            placements(&format!("{a}{extra}"), &b),
            placements(&a, &format!("{extra}{b}")),
            placements(&a.nfd().collect::<String>(), &b.nfc().collect::<String>()),
            vec![json!([other]), json!(other.to_string()), other],
        ];
        prop_assert_eq!(collision(values.concat()), None);
    }

    #[test]
    fn a_terminal_only_prints_it(value in value(), claim in string()) {
        let payload = Payload::from_value(value).unwrap();
        for line in payload.text().split_terminator('\n') {
            prop_assert!(line.starts_with('▌') && is_inert(line), "{line:?}");
        }
        prop_assert!(is_inert(&payload.summary()));
        prop_assert!(is_inert(&escape(&claim)) && !escape(&claim).contains('▌'));
    }

    #[test]
    fn the_canonical_form_fixes_the_text(value in value()) {
        let payload = Payload::from_value(value).unwrap();
        let stored = Payload::parse(payload.canonical()).unwrap();
        prop_assert_eq!(stored.text(), payload.text());
        prop_assert_eq!(stored, payload);
    }
}
