mod everyday;
mod patches;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Protected, Rules, Scope, ScopeError, Subject, covers};
use crate::model::approval::{Class, Payload};

/// Stands in for a disk on which `/site/out` is a link to `/etc`.
fn resolve(path: &Path) -> Option<PathBuf> {
    match path.to_str()? {
        "/site/out/passwd" | "/site/../etc/passwd" => Some("/etc/passwd".into()),
        "/site/src/../a" | "/alias/a" => Some("/site/a".into()),
        "/site/out" => Some("/etc".into()),
        "/etc/door" => Some("/site/a".into()),
        "/site/loop" => None,
        _ => Some(path.into()),
    }
}

fn subject(value: Value) -> Subject {
    Payload::from_value(value).unwrap().subject()
}

fn reaches(class: Class, scopes: &[&str], value: Value) -> bool {
    reaches_by(Rules::Current, class, scopes, value)
}

fn reaches_by(rules: Rules, class: Class, scopes: &[&str], value: Value) -> bool {
    let scopes: Vec<_> = scopes.iter().map(|text| Scope::parse(class, text).unwrap()).collect();
    covers(&scopes, &subject(value), rules, resolve)
}

fn runs(value: Value) -> bool {
    reaches(Class::Command, &["cargo test", "git", "echo", "cat 'a b'"], value)
}

fn fetches(value: Value) -> bool {
    reaches(Class::Http, &["https://api.example.com/v1/"], value)
}

#[test]
fn a_chain_of_granted_commands_matches() {
    for line in [
        "cargo test",
        " cargo\ttest --lib --features=a,b X=1\n",
        r#""cargo" 'te'st"#,
        r"cat a\ b",
        "git diff HEAD~1 HEAD^ && cargo test || echo no; git log | echo\n\necho if done",
        "git commit -m \"fix(x): it's [not] *bad*! #1\n\nCosts \\$5\"",
        "echo '$(reboot) `reboot` > ~' \\; é",
        "cargo test \\\n  --lib &&\n  echo",
    ] {
        assert!(runs(json!({"command": line})), "{line}");
    }
}

#[test]
#[rustfmt::skip]
fn anything_else_in_a_line_does_not() {
    for line in [
        "", " \n", "cargo", "cargo testx", "'cargo test'", "./git", "cat a b", r#""\git""#,
        "git; rm a", "git && rm a", "git || rm a", "git | sh", "git\nrm a", r"echo \\; rm a", r"echo '\'; rm a",
        "echo $(rm a)", "echo \"$(rm a)\"", "echo `rm a`", "echo \"`rm a`\"", "echo <(rm a)",
        "echo $A", "echo ${A}", "echo $((1))", "echo $'a'", "echo !!", "echo =ls",
        "git *", "git a?", "echo [a]", "echo {a,b}", "echo ~", "echo a=~", "echo a=b:~",
        "A=1 git", "A=1", "A=1; git", "A+=1 git",
        "git > a", "git 2>a", "git < a", "git <<E\nE", "git |& echo", "git &", "git & git",
        "(git)", "{ git; }", "! git", "time git", "coproc git", "if git; then git; fi", "git() { git; }",
        "echo # '\nrm a\n#'", "echo 'a", "echo \\", "gi\\\nt", "git &&", "git ;; git", "git\r", "git \0",
    ] {
        assert!(!runs(json!({"command": line})), "{line}");
    }
}

#[test]
fn hostile_lines_do_not_match_and_need_little_stack() {
    let check = || {
        for unit in [
            "(",
            "$(",
            "\"${a:-",
            "{ ",
            "if ",
            "while git; do ",
            "case a in a) ",
            "time ",
            "a=[",
            "git|",
            "git&&",
        ] {
            for size in [200, 16_000, 100_000] {
                let line = unit.repeat(size / unit.len());
                assert!(!runs(json!({"command": line})), "{unit}");
            }
        }
        assert!(runs(json!({"command": "git|".repeat(4000) + "git"})));
        assert!(!runs(json!({"command": "git;".repeat(5000)})));
    };
    let small = std::thread::Builder::new().stack_size(256 << 10);
    small.spawn(check).unwrap().join().unwrap();
}

#[test]
fn arguments_are_not_read_as_shell() {
    assert!(runs(json!({"argv": ["cargo", "test", "$(a); *"]})));
    assert!(!runs(json!({"argv": ["cargo test"]})));
    assert!(!runs(json!({"argv": ["sh", "-c", "git"]})));
}

#[test]
fn a_command_that_asks_for_more_does_not_match() {
    for flag in ["dangerouslyDisableSandbox", "run_in_background"] {
        assert!(runs(json!({"command": "git", flag: false})));
        assert!(!runs(json!({"command": "git", flag: true})));
        assert!(!runs(json!({"argv": ["git"], flag: true})));
    }
    assert!(!runs(json!({"command": "git", "env": {"PATH": "."}})));
}

#[test]
fn a_directory_holds_what_really_lies_below_it() {
    let edits =
        |scope, file| reaches(Class::FileChange, &[scope], json!({"file": file, "content": ""}));
    for file in ["/site/a", "/site/b/c", "/site/src/../a", "/alias/a"] {
        assert!(edits("/site", file) && edits("/site/", file), "{file}");
    }
    for file in [
        "/site",
        "/siteshop/a",
        "/site/../etc/passwd",
        "/site/out/passwd",
        "/site/loop",
        "/site/unresolved/../../a",
        "site/a",
        "/site/a\0",
    ] {
        assert!(!edits("/site", file), "{file}");
    }
    assert!(!edits("/site/out", "/site/out/passwd"));
}

#[test]
fn a_url_prefix_holds_whole_segments_on_one_origin() {
    let gets = |url: &str| fetches(json!({"method": "GET", "url": url}));
    for path in ["/v1", "/v1/", "/v1/a.b/c%20%C3%A9?next=../%2f", ":443/v1/a"] {
        assert!(gets(&format!("https://api.example.com{path}")), "{path}");
    }
    assert!(gets("HTTPS://API.Example.com/v1"));
    for rest in [
        "",
        "/v10",
        "/V1",
        "?/v1",
        "/v1/../a",
        "/v1/..",
        "/v1/./a",
        "/v1/..;/a",
        "/v1/..%20/a",
        "/v1/%2e%2E/a",
        "/v1/..%2fa",
        "/v1/..%5ca",
        "/v1/..\\a",
        "/v1/%252e%252e/a",
        "/v1/%c0%ae%c0%ae/a",
        "/v1/%u002e",
        "/v1/%00",
        "/v1/a b",
        "/v1#a",
        ".test/v1",
        ":444/v1",
        ":65979/v1",
        "@other.test/v1",
        ":443@other.test/v1",
    ] {
        assert!(!gets(&format!("https://api.example.com{rest}")), "{rest}");
    }
    for url in [
        "http://api.example.com/v1",
        "http://api.example.com:443/v1",
        "https://me@api.example.com/v1",
        "api.example.com/v1",
        "/v1",
    ] {
        assert!(!gets(url), "{url}");
    }
    let anywhere = json!({"method": "GET", "url": "http://[::1]:8080/a"});
    assert!(reaches(Class::Http, &["http://[::1]:8080"], anywhere));
}

#[test]
fn a_request_that_names_another_destination_does_not_match() {
    let url = "https://api.example.com/v1";
    for field in ["headers", "header_env"] {
        let sends = |name| fetches(json!({"method": "GET", "url": url, field: [[name, "a"]]}));
        assert!(sends("Accept"));
        for name in ["Host", "hOST", "Host ", "X-Original-URL"] {
            assert!(!sends(name), "{name}");
        }
    }
    assert!(!fetches(json!({"method": "CONNECT", "url": url})));
}

#[test]
fn a_tool_scope_reaches_only_calls_of_that_tool() {
    let calls = |value| reaches(Class::Other, &["Send"], value);
    assert!(calls(json!({"tool": "Send", "input": {}})));
    assert!(calls(json!({"tool": "Send", "to": "a", "body": "b"})));
    assert!(!calls(json!({"tool": "SendAll", "input": {}})));
    assert!(!calls(json!({"to": "a", "body": "b"})));
    assert!(!calls(json!({"tool": "Send", "command": "reboot"})));
    assert!(!calls(json!({"tool": "Send", "command": "reboot", "input": {}})));
}

#[test]
fn bad_scopes_are_refused() {
    for (class, error, texts) in [
        (Class::FileChange, ScopeError::Directory, ["", "work", "/site/..", "~/a"]),
        (
            Class::Http,
            ScopeError::Url,
            ["a.test", "ftp://a.test", "http://a.test/?q", "http://a.test/*"],
        ),
        (Class::Command, ScopeError::Command, ["", "git *", "git; ls", "A=1 git"]),
        (Class::Email, ScopeError::Tool, ["", "a b", "mcp__*", "a\n"]),
    ] {
        for text in texts {
            assert_eq!(Scope::parse(class, text), Err(error), "{text}");
        }
    }
    assert!(serde_json::from_value::<Scope>(json!({"command": ""})).is_err());
    assert!(serde_json::from_value::<Scope>(json!({"directory": ""})).is_err());
}

#[test]
fn a_scope_is_stored_and_shown_as_written() {
    for (class, tag, text) in [
        (Class::FileChange, "directory", "/site"),
        (Class::Http, "url", "https://a.test/v1"),
        (Class::Command, "command", "cat 'a b'"),
        (Class::Other, "tool", "mcp__db__query"),
    ] {
        let scope = Scope::parse(class, text).unwrap();
        assert_eq!(scope.to_string(), text);
        assert_eq!(json!(scope), json!({tag: text}));
        assert_eq!(serde_json::from_value::<Scope>(json!(scope)).unwrap(), scope);
    }
}

/// Checks lines that the presets' scopes reach, and lines that they reached only in format 1.
fn presets(still: &[&str], no_longer: &[&str]) {
    let scopes = [super::programs::READERS, super::programs::CARGO, super::programs::NPM].concat();
    let runs = |rules, line| reaches_by(rules, Class::Command, &scopes, json!({"command": line}));
    for line in still.iter().chain(no_longer) {
        assert!(runs(Rules::Format1, line), "{line}");
        assert_eq!(runs(Rules::Current, line), still.contains(line), "{line}");
    }
}

#[test]
#[rustfmt::skip]
fn a_line_that_shells_read_differently_does_not_match() {
    presets(
        &["echo a=b '=a' \"a\"=b \\=a", "echo HEAD^^ '^a' ''", r"grep 'a\.b' a\ b", r"echo 'it'\''s'", "echo \"a! \\!b\""],
        &[
            "echo \"\"=ls", "echo ''=ls", "echo a==ls", "echo a=b:=ls", "echo ^a", "diff -^a", "echo 'a''b'",
            r"echo 'a\' '; date; echo \'", r"diff \x2dl a b", r"ca\t", "echo \"!!\"", "echo a\u{2003}b",
        ],
    );
}

#[test]
#[rustfmt::skip]
fn an_option_that_takes_a_presets_command_elsewhere_does_not_match() {
    presets(
        &[
            "ls -l", "diff -ru --label=a -- a b", "grep -rl --color=never --file=a --fixed-strings b",
            "cargo test -j4 -p a --features=b c::d -- --exact --nocapture", "cargo fmt --all -- --check",
            "cargo clippy --all-targets -- -D warnings", "npm test -s -- --run src/a.test.js",
        ],
        &[
            "diff -l a b", "diff a b -ul", "diff --pa a b", "grep --filter=a:b c", "grep -rQ", "grep ---a",
            "cargo build --config a.toml", "cargo check --config=a", "cargo build -Zunstable-options",
            "cargo build -qZa", "cargo test --manifest-path a/Cargo.toml", "cargo build --target-dir=a",
            "cargo build --target a.json", "cargo test -- --logfile a", "cargo clippy --fix",
            "cargo clippy -- -Clinker=a", "cargo clippy -- @a", "cargo fmt -- /a.rs", "cargo fmt -- ../a.rs",
            "cargo fmt -- --print-config default a", "npm test --script-shell=a", "npm run build --prefix a",
            "npm run lint --node-options=-ra", "npm run lint -- -o a", "ls && npm test -C a",
        ],
    );
    let granted = |line| reaches(Class::Command, &["cargo clippy --fix"], json!({"command": line}));
    assert!(granted("cargo clippy --fix -q") && !granted("cargo clippy --fix --config a"));
}

#[test]
fn an_exact_scope_reaches_that_request_and_none_like_it() {
    let line = |line: &str| json!({"command": line, "cwd": "/a"});
    let http = |method: &str, url: &str| json!({"method": method, "url": url});
    let call = |path: &str| json!({"tool": "remove", "input": {"path": path}});
    let mail = |to: &str| json!({"tool": "Send", "to": to, "body": "b"});
    let edit = |file: &str, content: &str| json!({"file": file, "content": content});
    let url = "https://a.test/b";
    let cases = [
        (
            line("cd b && rm -r c"),
            json!({"command": "cd b && rm -r c", "cwd": "/a", "description": "d", "timeout": 1}),
            vec![
                line("cd b && rm -r c d"),
                line("rm -r c"),
                line("cd b; rm -r c"),
                json!({"command": "cd b && rm -r c"}),
                json!({"command": "cd b && rm -r c", "cwd": "/"}),
                json!({"command": "cd b && rm -r c", "cwd": "/a", "dangerouslyDisableSandbox": true}),
            ],
        ),
        (
            http("GET", url),
            json!({"url": url, "timeout": 1, "method": "GET"}),
            vec![
                http("DELETE", url),
                http("GET", "https://a.test/b/c"),
                http("GET", "https://a.test/b?c"),
                json!({"method": "GET", "url": url, "header_env": [["Authorization", "A"]]}),
            ],
        ),
        (call("build"), call("build"), vec![call("src")]),
        (mail("a"), mail("a"), vec![mail("b")]),
        (
            edit("/alias/a", "1"),
            edit("/site/a", "2"),
            vec![edit("/site/b", "1"), edit("/site/a/b", "1")],
        ),
    ];
    for (first, again, others) in cases {
        let scope = Scope::only(&subject(first), resolve).unwrap();
        let stored: Scope = serde_json::from_value(json!(scope)).unwrap();
        let reaches =
            |value| covers(std::slice::from_ref(&stored), &subject(value), Rules::Current, resolve);
        assert!(json!(scope)["exact"].is_string() && reaches(again), "{scope}");
        others.into_iter().for_each(|other| assert!(!reaches(other.clone()), "{other}"));
    }
    for changing in [line("rm $A"), line("rm *"), call(&"a".repeat(20_000)), json!({"a": 1})] {
        assert_eq!(Scope::only(&subject(changing), resolve), None);
    }
}

#[test]
fn a_protected_path_may_be_read_but_not_otherwise_named() {
    let names = |value| subject(value).touches(&Protected::default());
    let line = |line, cwd| names(json!({"command": line, "cwd": cwd}));
    assert!(!line("cat .git/config | grep --exclude-dir=.git a", "/a/.claude"));
    assert!(!line("git diff HEAD -- .gitignore", "/a/.claude/worktrees/b"));
    for command in ["ls; tee .git/config", "dd of=.mcp.json", "sort -o.mcp.json", "diff -l .git a"]
    {
        assert!(line(command, "/a"), "{command}");
    }
    assert!(line("make", "/a/.git/hooks"));
    assert!(names(json!({"tool": "Edit", "cwd": "/a", "input": {"edits": [{"to": ".claude/a"}]}})));
    assert!(!names(json!({"tool": "Edit", "cwd": "/a", "input": {"edits": [{"to": "b/a.rs"}]}})));
}
