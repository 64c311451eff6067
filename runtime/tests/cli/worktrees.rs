//! `run --worktree`, `diff` and `rm`. `tests/programs` has each thing that keeps a worktree.

use serde_json::json;

use crate::support::{Launch, WORKTREES, World};

#[test]
fn a_worker_has_a_worktree_from_its_run_until_its_work_is_safe() {
    let world = World::with_repository();
    world
        .in_work("cd sub; stepin run --worktree -d --name a sh -c 'pwd >>~/places'; stepin wait a")
        .exits(0);
    let place = world.path(WORKTREES).canonicalize().unwrap().join("a/sub");
    world.shell("stepin restart a && stepin wait a").exits(0);
    assert_eq!(world.read("places"), format!("{0}\n{0}\n", place.display()));
    assert_eq!(world.worker("a")["directory"], json!(place));
    assert!(world.stepin("ls").stdout.contains(&format!(" ~/{WORKTREES}/a/sub")));
    assert_eq!(world.in_work("git status --porcelain --ignored").stdout, "");

    let work = r"echo 6 >>sub/one; git commit -qam two; git mv sub/one two; rmdir sub; touch -d 2001-01-01 .gitignore
        printf '\033]0;x\007\n' >'né w'; printf '\0' >binary; ln -s two link";
    world.in_worktree("a", work);
    let files = "find . -type f -exec cksum {} + | sort";
    let before = world.in_work(files).stdout;
    let diff = world.json("diff a --stat").remove(0);
    assert_eq!(
        [&diff["branch"], &diff["added"], &diff["removed"]],
        [&json!("a"), &json!(3), &json!(0)]
    );
    assert_eq!(diff["files"].as_array().unwrap().len(), 4, "{diff}");
    let shown = world.terminal("diff a", 24, 80).exits(0);
    assert!(shown.contains("\x1b[32m+⟦ESC⟧]0;x") && !shown.contains("\x1b]"), "{shown:?}");
    assert_eq!(world.in_work(files).stdout, before);
    let applied = format!(
        "git clone -q . ../copy; cd ../copy; stepin diff a | git apply; diff -r -x .git . ../{WORKTREES}/a"
    );
    world.in_work(&applied).exits(0);

    world.stepin("run --json --name a true").refused(125, "name-in-use");
    let kept = world.stepin("rm a").exits(0).stdout;
    assert!(kept.contains("2 changed files (sub/one, two), 3 untracked paths"), "{kept}");
    assert!(kept.ends_with(&format!("It is in ~/{WORKTREES}/a.\n")), "{kept}");
    world
        .in_work("stepin run --worktree a --name b -- sh -c 'git add -A; git commit -qm three'")
        .exits(0);
    let removed = "Removed b and its worktree. Kept the branch a, with 2 commits of its own.\n";
    assert_eq!(world.stepin("rm b").exits(0).stdout, removed);
    assert_eq!(world.branches_and_worktrees(), ("a main".into(), 0));
    assert!(!world.path(WORKTREES).exists());
}

#[test]
fn six_start_at_once_and_one_that_fails_leaves_nothing() {
    let world = World::with_repository();
    world.in_work("git branch cat/taken").exits(0);
    let start =
        |program| world.sh(&format!("cd work; stepin run -d --json --worktree {program}")).start();
    let [missing, started @ ..] = ["missing", "cat", "cat", "cat", "cat", "cat", "cat"].map(start);
    missing.finish().refused(125, "program-not-started");
    started.into_iter().for_each(|run| drop(run.finish().exits(0)));
    let branches = world.branches_and_worktrees();
    assert_eq!((branches.0.split(' ').count(), branches.1), (8, 6), "{branches:?}");

    world.stepin("run --json --worktree cat").refused(125, "git-failed");
    world.shell("stepin stop --all && stepin rm --all").exits(0);
    assert_eq!(world.branches_and_worktrees(), ("cat/taken main".into(), 0));
}
