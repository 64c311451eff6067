//! The lines that a scope reaches, as real shells read them.

use serde_json::json;
use stepin::Class;
use stepin::approval::Payload;
use stepin_actors::model::scope::{Rules, Scope, covers};

use crate::harness::{Test, tests};
use crate::support::{Launch, World};

pub const TESTS: &[Test] = tests![every_shell_finds_the_same_words_in_a_line_that_is_granted: []];

const SHELLS: [&str; 4] =
    ["sh", "bash", "zsh -f", "zsh -f -o extendedglob -o magicequalsubst -o rcquotes"];
/// Every word of up to four of these is tried. `ls` is there for zsh to find on the path.
const PIECES: [&str; 12] = ["ls", "=", ":", "-", "^", "~", "%", "''", "'", "\"\"", "\"", "\\"];

fn every_shell_finds_the_same_words_in_a_line_that_is_granted() {
    let scopes = [Scope::parse(Class::Command, "printf").unwrap()];
    let is_granted = |line: &String| {
        let subject = Payload::from_value(json!({ "command": line })).unwrap().subject();
        covers(&scopes, &subject, Rules::Current, |_| None)
    };
    let longer = |words: &Vec<String>| {
        Some(words.iter().flat_map(|word| PIECES.map(|piece| format!("{word}{piece}"))).collect())
    };
    let words = std::iter::successors(Some(vec![String::new()]), longer).take(5).flatten();
    // After a letter, `^` may match files, which adds no option. That is what lets `HEAD^` through.
    let words = words.filter(|word| !word.split_once('^').is_some_and(|it| it.0.contains("ls")));
    let lines = words.map(|word| format!("printf '<%s>\\n' {word}")).filter(is_granted);
    let lines: Vec<_> = lines.collect();
    assert!(lines.len() > 1000, "{}", lines.len());

    let world = World::new();
    std::fs::write(world.path("lines"), lines.join("\n")).unwrap();
    let read = |shell| world.sh(&format!("{shell} lines")).finish().exits(0).stdout;
    let [plain, others @ ..] = SHELLS.map(read);
    for (shell, other) in SHELLS[1..].iter().zip(others) {
        assert_eq!(other.lines().count(), lines.len(), "{shell}");
        for (line, (plain, other)) in lines.iter().zip(plain.lines().zip(other.lines())) {
            assert_eq!(other, plain, "{shell}: {line}");
        }
    }
}
