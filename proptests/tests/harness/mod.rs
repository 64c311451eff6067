//! Runs the real command.

use std::process::Command;

use serde_json::Value;

/// Runs the harness, which must find nothing. Gives its output and its counts.
pub fn harness(arguments: &str) -> (String, impl Fn(&str) -> u64 + use<>) {
    let scratch = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_proptests"));
    command.args(arguments.split(' ')).args(["--json", "--seed", "1"]);
    let output = command.env("TMPDIR", scratch.path()).output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "{out}{errors}");
    let counts: Value = out.lines().last().unwrap().parse().unwrap();
    assert_eq!(counts["violations"], 0);
    (out, move |name: &str| counts[name].as_u64().unwrap())
}
