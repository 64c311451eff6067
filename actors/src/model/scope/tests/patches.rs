//! Patches, which change several files at once.

use serde_json::{Value, json};

use super::{reaches, resolve, subject};
use crate::model::approval::{Class, Payload};
use crate::model::scope::{Protected, Scope};

fn patch(body: &str) -> Value {
    let patch = format!("*** Begin Patch\n*** Add File: a\n+1\n{body}\n*** End Patch\n");
    json!({"tool": "apply_patch", "cwd": "/site", "patch": patch})
}

#[test]
fn a_directory_covers_a_patch_only_if_it_covers_every_file() {
    let edits = |body: &str| {
        !subject(patch(body)).touches(&Protected::default())
            && reaches(Class::FileChange, &["/site"], patch(body))
    };
    assert!(edits(
        "*** Update File: b c\n*** Move to: /site/d/e\n@@ f\n-1\r\n\n 2\n*** End of File"
    ));
    assert!(edits("+*** Delete File: /etc/passwd"));
    for heading in ["Add File", "Delete File", "Update File", "Update File: b\n*** Move to"] {
        assert!(edits(&format!("*** {heading}: c")));
        for path in ["/etc/a", "../etc/passwd", "out/passwd", "/etc/door", ".codex/config.toml"] {
            assert!(!edits(&format!("*** {heading}: {path}")), "{heading} {path}");
        }
    }
    assert!(!edits(&["*** Delete File: b"; 300].join("\n")));
}

#[test]
fn a_patch_that_programs_could_read_differently_is_no_file_change() {
    for body in [
        " *** Delete File: /etc/a",
        "\u{a0}*** Delete File: /etc/a",
        "+\r*** Delete File: /etc/a",
        "*** Delete File:/etc/a",
        "*** Delete File:  /etc/a",
        "*** Delete File: \u{feff}/etc/a",
        "*** Delete File: .mcp.json ",
        "*** Delete File: ~/a",
        "*** Delete File: file:///etc/a",
        "*** Environment ID: elsewhere",
        "*** End Patch\n*** Begin Patch",
        "text",
    ] {
        assert_eq!(Payload::from_value(patch(body)).unwrap().class(), Class::Other, "{body}");
        assert!(!reaches(Class::Other, &["apply_patch"], patch(body)), "{body}");
    }
    for text in ["", "*** Begin Patch\n*** End Patch", "*** Begin Patch\n*** Delete File: a"] {
        assert_eq!(Payload::patch("apply_patch", "/site", text).unwrap().class(), Class::Other);
    }
}

#[test]
fn only_a_patch_of_one_file_has_a_scope_of_its_own() {
    let only = |value| Scope::only(&subject(value), resolve);
    assert_eq!(
        only(patch("+2")).unwrap(),
        only(json!({"file": "/site/a", "content": ""})).unwrap()
    );
    assert_eq!(only(patch("*** Delete File: b")), None);
}
