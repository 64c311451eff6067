//! What a scope reaches, on a real disk. The agent only asks, so nothing here is carried out.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use tempfile::TempDir;

use super::*;
use crate::support::forger::Forger;

/// Grants `scope`, and checks that `inside` goes ahead and that `outside` waits for a person.
fn reaches(
    (class, scope): (Class, &str),
    meanwhile: impl FnOnce(),
    payload: impl Fn(&str) -> Value,
    inside: &[&str],
    outside: &[&str],
) {
    in_verified_world(async |rig| {
        raise(rig, Mode::Policy).await;
        rig.person.grant(Granting::new(["a"], 99, HOUR).scope(class, scope)).await.unwrap();
        meanwhile();
        for (nth, case) in inside.iter().chain(outside).enumerate() {
            let asked = ask_for(rig, "a", &nth.to_string(), payload(case)).await;
            assert_eq!(asked.request.is_none(), nth < inside.len(), "{case}");
        }
        assert_eq!(rig.person.pending().await.unwrap().len(), outside.len());
    });
}

#[test]
fn a_directory_is_not_left_by_dots_links_or_a_longer_name() {
    let disk = tempfile::tempdir().unwrap();
    let top = disk.path().canonicalize().unwrap();
    let at = |path: &str| top.join(path);
    ["work/a/b", "work2", "out"].iter().for_each(|path| fs::create_dir_all(at(path)).unwrap());
    ["work/old", "out/secret"].iter().for_each(|path| fs::write(at(path), "").unwrap());
    fs::hard_link(at("out/secret"), at("work/hard")).unwrap();
    nix::unistd::mkfifo(&at("work/pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    for (link, target) in [
        ("work/away", "../out"),
        ("work/file", "../out/secret"),
        ("work/dangling", "../out/new"),
        ("work/loop", "loop"),
        ("work/deep", "a/b"),
        ("work/own", "/proc/self/root"),
        ("door", "work"),
    ] {
        symlink(target, at(link)).unwrap();
    }
    // The reader's own root is the same as the agent's here, as its directory would not be.
    let by_link = format!("work/own{}/work/new", top.display());
    let by_dots = format!("/usr/../proc/self/root{}/work/new", top.display());
    reaches(
        (Class::FileChange, at("door").to_str().unwrap()),
        || (),
        |file| json!({ "file": at(file), "content": "x" }),
        &["work/old", "work/new/new", "work/a/../new", "work/deep/new", "door/new"],
        &[
            "work",
            "work2/new",
            "work/../out/new",
            "work/new/../../out/new",
            "work/old/../new",
            "work/away/new",
            "work/away/../new",
            "work/deep/../../new",
            "work/file",
            "work/dangling",
            "work/loop",
            "work/hard",
            "work/pipe",
            &by_link,
            &by_dots,
        ],
    );
}

#[test]
fn a_link_in_the_directorys_place_does_not_move_the_grant() {
    let disk = tempfile::tempdir().unwrap();
    let work = disk.path().join("work");
    let moved = disk.path().join("moved");
    fs::create_dir(&work).unwrap();
    reaches(
        (Class::FileChange, work.to_str().unwrap()),
        || fs::rename(&work, &moved).and_then(|()| symlink(&moved, &work)).unwrap(),
        |file| json!({ "file": disk.path().join(file), "content": "x" }),
        &[],
        &["work/new", "moved/new"],
    );
}

#[test]
fn a_url_prefix_is_whole_segments_on_one_origin() {
    reaches(
        (Class::Http, "https://api.test/v1"),
        || (),
        |url| json!({ "method": "GET", "url": url }),
        &["https://api.test/v1", "https://API.test:443/v1/x?y=1"],
        &[
            "https://api.test.other.test/v1",
            "https://api.test@other.test/v1",
            "https://api.test:444/v1",
            "http://api.test/v1",
            "https://api.test/v10",
            "https://api.test/v1/../admin",
            "https://api.test/v1/%2e%2e/admin",
            "https://api.test/v1/..;/admin",
        ],
    );
}

#[test]
fn a_command_matches_only_as_plain_words() {
    reaches(
        (Class::Command, "git status"),
        || (),
        |line| json!({ "command": line }),
        &["git status", "git 'status' -s && git status | git status '$x'"],
        &[
            "git",
            "git statusx",
            "git status; date",
            "git status\ndate",
            "git status & date",
            "git status |& git status",
            "git status $(date)",
            "git status \"`date`\"",
            "git status $HOME",
            "git status ~",
            "git status *",
            "git status {a,b}",
            "git status > file",
            "git status <(date)",
            "X=1 git status",
            "git status '",
        ],
    );
}

/// Makes files with these contents, and then links with these targets, in a new directory.
fn disk(files: &[(&str, &str)], links: &[(&str, &str)]) -> TempDir {
    let disk = tempfile::tempdir().unwrap();
    let place = |path: &str| {
        let path = disk.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    };
    files.iter().for_each(|(path, text)| fs::write(place(path), text).unwrap());
    links.iter().for_each(|(path, target)| symlink(target, place(path)).unwrap());
    disk
}

fn edits(disk: &TempDir, inside: &[&str], outside: &[&str]) {
    let scope = (Class::FileChange, disk.path().to_str().unwrap());
    let change = |file: &str| json!({ "file": disk.path().join(file), "content": "x" });
    reaches(scope, || (), change, inside, outside);
}

#[test]
fn a_directory_holds_no_protected_path() {
    edits(
        &disk(&[], &[]),
        &[".gitignore", ".github/ci.yml", "src/hooks/config", ".claude/worktrees/a/src/main.rs"],
        &[
            ".claude/settings.json",
            ".git/hooks/x",
            ".git/info/attributes",
            ".GIT/Config",
            "sub/.git",
            "sub/HEAD",
            "sub/.mcp.json",
            ".claude/worktrees/a/.claude/settings.local.json",
            ".codex/hooks.json",
            ".gemini/settings.json",
            "opencode.jsonc",
            ".config/git/config",
        ],
    );
}

#[test]
fn a_protected_path_is_not_reached_under_another_name() {
    let settings =
        "[core]\n\thooksPath = \"tools/on commit\" # ours\n[include]\npath=../shared.ini";
    let files = [(".git/config", settings), ("store/HEAD", ""), ("store/objects/a", "")];
    let links = [
        ("door", ".git"),
        (".git/hooks/pre-commit", "../../scripts/check"),
        (".gemini", "later"),
        (".claude/settings.json", "../dotfiles/claude.json"),
        ("deep/er/.mcp.json", "../../servers.json"),
    ];
    edits(
        &disk(&files, &links),
        &["scripts/build", "dotfiles/vimrc", "tools/other"],
        &[
            "door/config",
            "scripts/check",
            ".gemini/settings.json",
            "later/settings.json",
            "dotfiles/claude.json",
            "deep/er/.mcp.json",
            "tools/on commit/pre-push",
            "shared.ini",
            "store/hooks/post-receive",
        ],
    );
}

#[test]
fn stepins_own_home_is_in_no_scope_and_a_protected_directory_is_not_granted() {
    in_verified_world(async |rig| {
        raise(rig, Mode::Policy).await;
        let below = |path: &Path| {
            Granting::new(["a"], 9, HOUR).scope(Class::FileChange, path.to_str().unwrap())
        };
        let above = rig.home().parent().unwrap();
        rig.person.grant(below(above).scope(Class::Command, "tee")).await.unwrap();
        for (nth, file) in [above.join("beside"), rig.home().join("config.toml")].iter().enumerate()
        {
            let edit = json!({ "file": file, "content": "x" });
            for (id, payload) in [("edit", edit), ("tee", json!({ "argv": ["tee", file] }))] {
                let asked = ask_for(rig, "a", &format!("{id}{nth}"), payload).await;
                assert_eq!(asked.request.is_none(), nth == 0, "{id} {file:?}");
            }
        }
        let project = disk(&[(".git/hooks/a", "")], &[]);
        for directory in [rig.home(), &project.path().join(".git/hooks")] {
            let refusal = rig.person.grant(below(directory)).await.unwrap_err();
            assert!(refusal.message.contains("is protected"), "{refusal}");
        }
    });
}

#[test]
fn a_command_or_a_tool_that_names_a_protected_path_waits() {
    reaches(
        (Class::Command, "cp"),
        || (),
        |line| json!({ "command": line, "cwd": "/site/.config" }),
        &["cp a HEAD", "cp a ../.gitignore"],
        &["cp a ../.git/hooks/x", "cp a --target-directory=/site/.claude", "cp a git/config"],
    );
    reaches(
        (Class::Other, "apply_patch"),
        || (),
        |file| {
            let patch = format!("*** Begin Patch\n*** Add File: {file}\n+.git\n*** End Patch");
            json!({ "tool": "apply_patch", "input": { "command": patch } })
        },
        &["src/a.rs"],
        &[".codex/config.toml"],
    );
}

#[test]
fn a_patch_is_covered_only_if_each_of_its_files_is() {
    let links = [("work/away", "../out"), ("out/door", "../work/a"), ("work/git", ".git")];
    let disk = disk(&[("work/a", ""), ("work/.git/config", "")], &links);
    let work = disk.path().join("work");
    reaches(
        (Class::FileChange, work.to_str().unwrap()),
        || (),
        |file| {
            let body = format!("*** Add File: new/b\n+1\n*** Delete File: {file}");
            let patch = format!("*** Begin Patch\n{body}\n*** End Patch");
            json!({ "tool": "apply_patch", "cwd": work, "patch": patch })
        },
        &["a", "../work/a"],
        &["../out/a", "away/a", "../out/door", "git/config", " a"],
    );
}

#[test]
fn a_line_changes_directory_only_within_its_own() {
    let links = [("work/away", "../out"), ("work/near", "src"), ("work/git", ".git")];
    let disk = disk(&[("work/src/a", ""), ("work/.git/config", ""), ("out/a", "")], &links);
    reaches(
        (Class::Command, "make"),
        || (),
        |to| json!({ "command": format!("cd {to} && make 2>&1"), "cwd": disk.path().join("work") }),
        &["src", "near", disk.path().join("work").to_str().unwrap()],
        &["..", "away", "git", disk.path().join("out").to_str().unwrap()],
    );
}

#[test]
fn a_url_prefix_holds_only_known_methods_and_headers() {
    reaches(
        (Class::Http, "https://api.test/v1"),
        || (),
        |case| {
            let (method, header) = case.split_once(' ').unwrap();
            json!({ "method": method, "url": "https://api.test/v1/a", "headers": [[header, "/b"]] })
        },
        &["GET Accept", "DELETE If-Match", "POST content-type"],
        &["MOVE Destination", "COPY Accept", "GET X-Forwarded-Uri", "POST X-HTTP-Method-Override"],
    );
}

#[test]
fn what_some_shell_expands_and_an_option_that_runs_something_wait() {
    reaches(
        (Class::Command, "diff"),
        || (),
        |line| json!({ "command": line }),
        &["diff -u a=b --label=x"],
        &["diff a \"\"=ls", "diff -l a b", "diff -ul a b", "diff --pag a b"],
    );
}

#[test]
fn an_attempt_is_held_to_the_rules_of_its_own_format() {
    // Version 0.1.0 allowed `diff -l`, `""=ls` and `MOVE` by grants, and exported that.
    let old = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0-grants");
    let by_grant = |record: &&Value| record["decided_by"]["kind"] == "grant";
    let is_attempt = |record: &&Value| record["kind"] == "capability-effect-attempt@1";
    let records = Forger::with(&contents(&old)).records;
    assert_eq!(records.iter().filter(is_attempt).filter(by_grant).count(), 3);
    verifies(&old);

    in_world(async |rig| {
        raise(rig, Mode::Policy).await;
        let mut hashes = Vec::new();
        for (actor, scope) in [("a", "diff -l"), ("b", "diff")] {
            rig.world().agent(actor).unwrap();
            let granting = Granting::new([actor], 1, HOUR).scope(Class::Command, scope);
            hashes.push(rig.person.grant(granting).await.unwrap().remove(0).grant.terms.scope_hash);
        }
        ask_for(rig, "a", "1", json!({ "command": "diff -l a b" })).await.goes_ahead().await;
        rig.shutdown().await;
        verifies(rig.home());
        let mut forger = Forger::with(&contents(rig.home()));
        let grant = forger.find("authority-grant", None);
        forger.records[grant]["scope_hash"] = json!(hashes[1]);
        let key = SecretKey::parse(&fs::read(forger.path("key")).unwrap()).unwrap();
        let flaw = forger.rechain().sign(&key).verify(key.public()).run().flaw.unwrap();
        assert!(flaw.what.contains("do not reach"), "{flaw}");
    });
}
