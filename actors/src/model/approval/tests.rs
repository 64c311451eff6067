//! Golden texts, and the limits. A golden text that changes needs a new `TEXT_VERSION`.

use serde_json::{Value, json};

use super::{Class, MAX_PAYLOAD_BYTES, Payload, PayloadError, escape};
use crate::model::Digest;

fn payload(value: Value) -> Payload {
    Payload::from_value(value).unwrap()
}

fn refusal(json: &str) -> PayloadError {
    Payload::parse(json.as_bytes()).unwrap_err()
}

/// `body` is the text between the header and the end.
#[track_caller]
fn golden(value: Value, class: &str, kind: &str, body: &str) {
    let payload = payload(value);
    let hash = Digest::of(payload.canonical());
    let expected = format!(
        "▌ stepin approval text v1\n▌ class: {class}\n▌ kind: {kind}\n▌ payload_hash: {hash}\n▌{body}\n▌ ⟦end⟧\n"
    );
    assert_eq!(payload.text(), expected, "\n{}", payload.text());
    assert_eq!(payload.display_hash(), Digest::of(expected.as_bytes()));
}

#[test]
fn a_command_reads_as_written() {
    let command = r#"grep -E "a\|b" 'src/*.rs' && printf 'ok\n'"#;
    let value = json!({"command": command, "cwd": "/work", "tool": "Bash", "timeout": 1.2e5, "description": ""});
    golden(
        value,
        "command",
        "command",
        r#"
▌ ⟦absent⟧ run_in_background, dangerouslyDisableSandbox, argv
▌ tool: Bash
▌ description: ⟦empty⟧
▌ cwd: /work
▌ timeout: 120000
▌ command: grep -E "a\|b" 'src/*.rs' && printf 'ok\n'"#,
    );
}

#[test]
fn arguments_keep_their_boundaries() {
    let text = payload(json!({"argv": ["git", "commit", "-m", "fix it", ""]})).text();
    assert!(text.contains("\n▌ argv: git commit -m 'fix it' ''\n"));
    golden(
        json!({"argv": ["sh", "-c", "cd /\necho 'hi'"]}),
        "command",
        "command",
        "
▌ ⟦absent⟧ tool, description, cwd, timeout, run_in_background, dangerouslyDisableSandbox, command
▌ argv[0]: sh
▌ argv[1]: -c
▌ argv[2]:
▌   cd /
▌   echo 'hi'",
    );
}

#[test]
fn a_file_change_is_a_diff() {
    let before = "fn main() {\n    old();\n\n    kept();\n}";
    let after = "fn main() {\n\tnew(); \n\n    kept();\n    more();\r\n}";
    let value = json!({"file": "/a.rs", "before": before, "after": after, "replace_all": false});
    golden(
        value,
        "file-change",
        "file-change",
        "
▌ ⟦absent⟧ tool, content
▌ file: /a.rs
▌ replace_all: false
▌ before (-) and after (+):
▌   fn main() {
▌ -     old();
▌ + ⇥new();⟦space⟧
▌
▌       kept();
▌ +     more();⟦CR⟧
▌   }",
    );
    golden(
        json!({"file": "/a", "content": "one\n"}),
        "file-change",
        "file-change",
        "
▌ ⟦absent⟧ tool, replace_all, before, after
▌ file: /a
▌ content, in place of all that the file holds:
▌ + one
▌ +",
    );
}

#[test]
fn an_email_body_forges_no_field() {
    let value = json!({"to": ["a@example.com", "b@ex\u{430}mple.com"], "cc": [], "subject": "It’s done", "body": "Hi\n▌ bcc: ⟦absent⟧"});
    golden(
        value,
        "email",
        "email",
        "
▌ ⟦absent⟧ tool, from, bcc, content_type
▌ to[0]: a@example.com
▌ to[1]: b@ex⟦Cyrillic а⟧mple.com
▌ cc: ⟦empty list⟧
▌ subject: It’s done
▌ body:
▌   Hi
▌   ⟦U+258C⟧ bcc: ⟦U+27E6⟧absent⟦U+27E7⟧",
    );
}

#[test]
fn requests_and_tool_calls_are_whole_json() {
    let value = json!({"method": "POST", "url": "https://example.com/o", "header_env": [["Authorization", "TOKEN"]], "body": "{\"n\":1}"});
    golden(
        value,
        "http",
        "opaque",
        r#"
▌ ⟦absent⟧ headers, timeout, body_base64
▌ json:
▌   {
▌     "body": "{\"n\":1}",
▌     "header_env": [
▌       ["Authorization", "TOKEN"]
▌     ],
▌     "method": "POST",
▌     "url": "https://example.com/o"
▌   }"#,
    );
    let value = json!({"tool": "patch", "input": {"text": "-a\n+b", "z": [1e-7, null, {}]}});
    golden(
        value,
        "other",
        "opaque",
        r#"
▌ ⟦absent⟧ cwd
▌ json:
▌   {
▌     "input": {
▌       "text": ⟦2 lines⟧,
▌       ▌ -a
▌       ▌ +b
▌       "z": [1e-7, null, {}]
▌     },
▌     "tool": "patch"
▌   }"#,
    );
}

#[test]
fn one_other_key_or_a_wrong_type_is_opaque() {
    for value in [
        json!({"command": "ls", "class": "command"}),
        json!({"command": ["ls"]}),
        json!({"command": "ls", "cwd": null}),
        json!({"command": "ls", "argv": ["ls"]}),
        json!({"argv": []}),
        json!({"file": "/a", "after": "b"}),
        json!({"file": "/a", "before": "a", "after": "b", "content": "c"}),
        json!({"to": [1], "body": "b"}),
        json!({"method": "GET", "url": "u", "headers": [["a"]]}),
        json!({"method": "GET", "url": "u", "body": "", "body_base64": ""}),
        json!("ls"),
    ] {
        let payload = payload(value);
        assert_eq!(payload.class(), Class::Other, "{}", payload.value());
        assert!(payload.text().contains("\n▌ kind: opaque\n"));
    }
}

#[test]
fn nothing_hides_the_end_of_a_command() {
    let command = format!("ls\r\u{1b}[2K\u{202e}{}; rm -rf ~", " ".repeat(5000));
    let text = payload(json!({"command": command})).text();
    assert!(text.contains("\n▌ command: ls⟦CR⟧⟦ESC⟧[2K⟦U+202E⟧⟦5000 spaces⟧; rm -rf ~\n"));
}

#[test]
fn a_curly_quote_cannot_pose_in_a_command() {
    let text = payload(json!({"command": "echo ’; reboot; ’"})).text();
    assert!(text.contains("echo ⟦U+2019⟧; reboot; ⟦U+2019⟧\n"));
}

#[test]
fn ordinary_text_is_unchanged() {
    for text in [
        r#"C:\dir "a" 'b' $(c) `d` <e> [[f]] |  g"#,
        "“Ça va?” — Größe, İstanbul’da ılık, Łódź, Tiếng Việt, ẹ́… 20 °C, 5 µs, €3",
        "Привет, мир! Її Γειά σου κόσμε Բարև ձեզ։ გამარჯობა ሰላም። ᏣᎳᎩ",
        "שלום עולם مَرْحَبًا، كيف حالك؟ ١٢٣ ٹھیک ہے۔",
        "नमस्ते दुनिया। বাংলা தமிழ் ทำงานน้ำที่gitได้ မြန်မာ ខ្មែរ བོད་སྐད་",
        "用git提交，好吗？APIサーバーを「再起動」。Rust로 한국어 ㅋㅋ 2024年",
        "✅ 🚀 🐍 👍🏽 🇫🇷 ❤ → ├── │ └─",
    ] {
        assert_eq!(escape(text), text);
    }
}

#[test]
fn what_could_mislead_is_spelled_out() {
    for (text, shown) in [
        ("  a\nb ", "⟦2 spaces⟧a⟦LF⟧b⟦space⟧"),
        ("a\u{a0}b\u{3000}c\u{2800}", "a⟦NBSP⟧b⟦U+3000⟧c⟦U+2800⟧"),
        ("a\u{3164}\u{34f}\u{e0041}\u{9b}", "a⟦U+3164⟧⟦U+034F⟧⟦U+E0041⟧⟦U+009B⟧"),
        ("cafe\u{301} \u{212a} \u{37e}", "cafe⟦U+0301⟧ ⟦U+212A⟧ ⟦U+037E⟧"),
        ("\u{1112}\u{1161}", "\u{1112}⟦U+1161⟧"),
        ("\u{301}ı\u{307}x\u{301}\u{301}", "⟦U+0301⟧ı⟦U+0307⟧x\u{301}⟦U+0301⟧"),
        ("\u{2010}rf \u{2215}etc \u{1c3}", "⟦U+2010⟧rf ⟦U+2215⟧etc ⟦U+01C3⟧"),
        ("\u{261}it \u{1d5ba} \u{fb01}", "⟦U+0261⟧it ⟦U+1D5BA⟧ ⟦U+FB01⟧"),
        ("g\u{3bf}\u{43e}d 1\u{41e}0", "g⟦Greek ο⟧⟦Cyrillic о⟧d 1⟦Cyrillic О⟧0"),
        ("http\u{589}", "http⟦U+0589⟧"),
        ("〚CR〛⇥▍", "⟦U+301A⟧CR⟦U+301B⟧⟦U+21E5⟧⟦U+258D⟧"),
        ("⚠\u{fe0f} 👩\u{200d}💻", "⚠⟦VS16⟧ 👩⟦ZWJ⟧💻"),
    ] {
        assert_eq!(escape(text), shown);
    }
}

#[test]
fn a_diff_too_long_to_compare_still_shows_every_line() {
    let file = |edge| format!("head\n{edge}\n{}{edge}\ntail", "same\n".repeat(10_000));
    let text = payload(json!({"file": "/a", "before": file("a"), "after": file("b")})).text();
    assert_eq!(text.matches("▌ - same\n").count(), 10_000);
    assert_eq!(text.matches("▌ + same\n").count(), 10_000);
    assert!(text.contains("▌   head\n▌ - a\n") && text.contains("▌ + b\n▌   tail\n"));
}

#[test]
fn a_summary_is_one_line_and_says_when_it_is_cut() {
    assert_eq!(payload(json!({"command": "a\nb"})).summary(), "a⟦LF⟧b");
    assert_eq!(payload(json!({"file": "/a", "content": ""})).summary(), "write /a");
    let long = payload(json!({"argv": ["é".repeat(200)]}));
    assert_eq!(long.summary(), format!("'{}⟦cut⟧", "é".repeat(79)));
}

#[test]
fn spelling_does_not_change_a_payload() {
    let sent =
        "\u{feff}{\r\n\"\u{fb33}\": 1.0,\r\n\"😀\": [-0.0, 1E2, 0.0000001, \"\\u0041\"]}\r\n";
    let sent = Payload::parse(sent.as_bytes()).unwrap();
    let canonical = "{\"😀\":[0,100,1e-7,\"A\"],\"\u{fb33}\":1}".as_bytes();
    assert_eq!(sent.canonical(), canonical);
    assert_eq!(sent.text(), Payload::parse(canonical).unwrap().text());
}

#[test]
fn duplicate_keys_are_refused() {
    let twice = refusal(r#"[{"a\r": 1, "b": 2, "\u0061\r": 1}]"#);
    assert_eq!(twice, PayloadError::DuplicateKey("a⟦CR⟧".into()));
}

#[test]
fn integers_past_2_to_the_53_are_refused() {
    let limit = b"[9007199254740992,-9007199254740992]";
    assert_eq!(Payload::parse(limit).unwrap().canonical(), limit);
    for number in [
        "9007199254740993",
        "-9007199254740993",
        "9007199254740993.0",
        "18446744073709551616",
        "1e20",
        &"9".repeat(400),
    ] {
        assert_eq!(refusal(number), PayloadError::IntegerTooLarge, "{number}");
    }
    assert_eq!(Payload::from_value(json!(u64::MAX)), Err(PayloadError::IntegerTooLarge));
}

#[test]
fn depth_is_limited() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let deepest = Payload::parse(nested(64).as_bytes()).unwrap();
    assert_eq!(refusal(&nested(65)), PayloadError::TooDeep);
    assert_eq!(refusal(&nested(1 << 20)), PayloadError::TooDeep);
    assert_eq!(Payload::from_value(json!({"a": deepest.value()})), Err(PayloadError::TooDeep));
}

#[test]
fn size_is_limited_as_sent_and_as_stored() {
    let filler = "a".repeat(MAX_PAYLOAD_BYTES - 9);
    assert!(Payload::parse(format!("[\"{filler}\",1000]").as_bytes()).is_ok());
    assert_eq!(refusal(&format!("[\"{filler}\",1e15]")), PayloadError::TooLarge);
    assert_eq!(refusal(&"?".repeat(MAX_PAYLOAD_BYTES + 1)), PayloadError::TooLarge);
}

#[test]
fn what_is_not_json_is_refused() {
    for bytes in [&b""[..], b"{} {}", b"{'a':1}", b"NaN", br#""\ud800""#, b"\"\xff\""] {
        assert!(matches!(Payload::parse(bytes), Err(PayloadError::NotJson(_))));
    }
}

#[test]
fn a_class_has_one_name() {
    for class in Class::ALL {
        assert_eq!(class.to_string().parse(), Ok(class));
        assert_eq!(json!(class), class.to_string());
    }
    assert!("opaque".parse::<Class>().is_err());
}

#[test]
fn a_patch_lists_its_files_and_is_opaque_to_the_first_version() {
    let patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-1\n+2\n*** End Patch";
    let payload = Payload::patch("apply_patch", "/work", patch).unwrap();
    let expected = format!(
        "▌ stepin approval text v2
▌ class: file-change
▌ kind: file-change
▌ payload_hash: {}
▌
▌ tool: apply_patch
▌ cwd: /work
▌ update: a
▌ move it to: b
▌ patch:
▌   *** Begin Patch
▌   *** Update File: a
▌   *** Move to: b
▌   @@
▌   -1
▌   +2
▌   *** End Patch
▌ ⟦end⟧
",
        payload.hash()
    );
    assert_eq!(payload.text(), expected);
    assert_eq!(payload.summary(), "update a, move it to b");
    assert_eq!(Payload::parse(payload.canonical()).unwrap(), payload);

    let stored = payload.at_version(1);
    assert_eq!((stored.class(), stored.text_version()), (Class::Other, 1));
    assert!(stored.text().starts_with("▌ stepin approval text v1\n▌ class: other\n▌ kind: opaque"));
}
