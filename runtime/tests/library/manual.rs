//! Holds the manual to the product.

use std::path::Path;

use stepin::Code;
use stepin::records::Body;

use crate::support::{contents, json, old_home};

fn page(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(name))
        .unwrap()
}

#[test]
fn every_refusal_is_listed_with_its_meaning() {
    let page = page("commands.md");
    let (_, refusals) = page.split_once("## Refusals").unwrap();
    let listed: Vec<_> = refusals.lines().filter(|line| line.starts_with("| `")).collect();
    assert_eq!(listed.len(), Code::ALL.len());
    for (line, code) in listed.iter().zip(Code::ALL) {
        assert!(line.starts_with(&format!("| `{code}` | {} |", code.meaning())), "{line}");
    }
}

#[test]
fn the_format_page_has_every_kind_and_every_member_in_it() {
    let page = page("format.md");
    let files = contents(&old_home().path().join("ledger"));
    let text: String = files.iter().map(|(_, bytes)| str::from_utf8(bytes).unwrap()).collect();
    assert!(!text.is_empty());
    let members = |line| json(line).as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let kinds = Body::KINDS.iter().map(ToString::to_string);
    for word in text.lines().flat_map(members).chain(kinds) {
        assert!(page.contains(&format!("`{word}`")), "docs/format.md lacks {word}");
    }
}
