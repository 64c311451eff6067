//! Holds the manual to the product.

use stepin::Code;

#[test]
fn every_refusal_is_listed_with_its_meaning() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/commands.md"))
        .unwrap();
    let (_, refusals) = page.split_once("## Refusals").unwrap();
    let listed: Vec<_> = refusals.lines().filter(|line| line.starts_with("| `")).collect();
    assert_eq!(listed.len(), Code::ALL.len());
    for (line, code) in listed.iter().zip(Code::ALL) {
        assert!(line.starts_with(&format!("| `{code}` | {} |", code.meaning())), "{line}");
    }
}
