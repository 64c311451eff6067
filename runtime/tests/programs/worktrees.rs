//! Worktrees, among all that git lets one do in them.

use serde_json::{Value, json};

use crate::harness::{Test, tests};
use crate::sites::{Site, at_each_level};
use crate::support::{WORKTREES, World};

pub const TESTS: &[Test] = tests![
    whatever_would_be_lost_keeps_a_worktree: [],
    a_submodules_work_keeps_it_too: [],
    the_last_worker_in_it_takes_it_away_also_a_lost_one: [],
    a_branch_that_exists_is_checked_out_and_never_deleted: [],
    the_word_after_the_option_is_the_branch_only_if_it_is_not_the_program: [],
    a_diff_leaves_out_what_was_taken_in_and_needs_no_worktree: [],
    a_subdirectory_that_the_branch_has_as_a_link_starts_nothing: [],
];

pub const CONFINED: &[Test] = at_each_level![confined_workers_commit_while_others_come_and_go: []];

/// Does `work` in a new worktree, and gives what `rm` says of that.
#[track_caller]
fn removal_after(world: &World, name: &str, work: &str) -> Value {
    world.in_work(&format!("stepin run --name {name} --worktree true")).exits(0);
    world.in_worktree(name, work);
    let removal = world.json(&format!("rm {name}")).remove(0)["worktree"].take();
    let is_there = world.path(WORKTREES).join(name).exists();
    assert_eq!(is_there, removal["fate"] == "kept", "{work}: {removal}");
    removal
}

#[track_caller]
fn check_each(world: &World, cases: &[(&str, &str)]) {
    for (nth, (kinds, work)) in cases.iter().enumerate() {
        let removal = removal_after(world, &format!("w{nth}"), work);
        let found =
            removal["remains"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap());
        assert_eq!(Vec::from_iter(found).join(" "), *kinds, "{work}: {removal}");
    }
}

fn whatever_would_be_lost_keeps_a_worktree() {
    let world = World::with_repository();
    let settings = r"git config status.showUntrackedFiles no
        printf '*.pyc\nnode_modules\nbuild/\n.claude/\n' >.git/info/exclude";
    world.in_work(settings).exits(0);
    check_each(
        &world,
        &[
            (
                "",
                "mkdir -p target/a sub/node_modules __pycache__ .claude; touch target/a/b sub/node_modules/c __pycache__/d.pyc; chmod 500 target/a",
            ),
            (
                "",
                "touch package.json; git add -A; git commit -qm a; git commit -q --amend -m b; mkdir build; touch build/a",
            ),
            ("", "git switch -q --detach; git commit -q --allow-empty -m tagged; git tag t"),
            ("changed", "echo 6 >>sub/one"),
            ("changed", "echo 6 >>sub/one; git add -A; seq 5 >sub/one"),
            ("untracked", "touch new"),
            ("untracked", "git init -q sub"),
            ("ignored", "touch secret.env"),
            ("ignored", "mkdir build; touch build/notes"),
            ("overlooked", "git update-index --assume-unchanged sub/one; echo 6 >>sub/one"),
            ("overlooked", "git update-index --skip-worktree sub/one; echo 6 >>sub/one"),
            ("commit", "git switch -q --detach; git commit -q --allow-empty -m detached"),
            (
                "commit",
                "git switch -q --detach; git commit -q --allow-empty -m left; git switch -q -",
            ),
            (
                "under-way",
                "git commit -q --allow-empty -m a; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi main",
            ),
            ("under-way", "git merge -q --no-commit --no-ff t"),
            ("locked", "git worktree lock ."),
            ("failure", "rm .git; git init -q"),
            ("failure", "echo nonsense >$(git rev-parse --git-path index)"),
        ],
    );
    let gone = removal_after(&world, "gone", "git worktree remove $PWD");
    assert_eq!([&gone["fate"], &gone["branch_fate"]], ["gone", "deleted"]);
}

fn a_submodules_work_keeps_it_too() {
    let world = World::with_repository();
    let add = "git config --global protocol.file.allow always; git clone -q . ../library
        git submodule -q add ../library lib; git commit -qm lib";
    world.in_work(add).exits(0);
    let with = |work| format!("git submodule -q update --init; {work}");
    let commit = "git -C lib commit -q --allow-empty -m a; git commit -qam lib";
    check_each(
        &world,
        &[
            ("", ":"),
            ("", &with("mkdir lib/target; touch lib/target/a")),
            ("untracked", "touch lib/hidden"),
            ("changed", &with("echo 6 >>lib/sub/one")),
            ("ignored", &with("touch lib/secret.env")),
            ("submodule", &with(commit)),
            ("submodule", &with(&format!("{commit}; git submodule -q deinit -f lib"))),
            (
                "submodule",
                "git init -q own; git -C own commit -q --allow-empty -m a; git add own; git commit -qm own",
            ),
        ],
    );
}

fn the_last_worker_in_it_takes_it_away_also_a_lost_one() {
    let world = World::with_repository();
    world.in_work("stepin run --name a --worktree true").exits(0);
    world.in_worktree("a/sub", "stepin run -d --name b cat");
    world.in_work("stepin run --json --worktree=a true").refused(125, "git-failed");
    assert!(world.stepin("rm a").exits(0).stdout.contains("1 other worker in it (b)"));
    world.crash_host("b");
    world.crash_daemon();
    world.worker_has("b", json!({ "state": "lost" }));
    assert_eq!(world.json("diff b")[0]["branch"], "a");
    assert_eq!(world.json("rm b")[0]["worktree"]["fate"], "removed");
    assert_eq!(world.branches_and_worktrees(), ("main".into(), 0));
}

fn a_branch_that_exists_is_checked_out_and_never_deleted() {
    let world = World::with_repository();
    let branches = "git branch old; git update-ref refs/remotes/origin/theirs $(git commit-tree -p HEAD -m theirs HEAD^{tree})";
    world.in_work(branches).exits(0);
    let head = |branch| {
        world
            .in_work(&format!("stepin run --worktree={branch} git --no-pager log -1 --format=%s"))
            .exits(0)
            .stdout
    };
    assert_eq!([head("old"), head("theirs")], ["one\r\n", "theirs\r\n"]);
    for branch in ["main", "a..b", "-f", "@{-1}", "old/below", ""] {
        world
            .in_work(&format!("stepin run --json '--worktree={branch}' true"))
            .refused(125, "git-failed");
    }
    let refused = world.in_work("stepin run --json --worktree=old/below true").object();
    assert_eq!(refused["refusal"]["happened"], "nothing");
    world.stepin("rm --all").exits(0);
    assert_eq!(world.branches_and_worktrees(), ("main old".into(), 0));
    assert!(!world.path(WORKTREES).exists());
}

fn the_word_after_the_option_is_the_branch_only_if_it_is_not_the_program() {
    let world = World::with_repository();
    for (words, branch, printed) in [
        ("--worktree echo a", "echo", "a"),
        ("--worktree --size 9x90 echo a", "echo-2", "a"),
        ("--worktree echo a -- b", "echo-3", "a -- b"),
        ("--worktree test -- echo a", "test", "a"),
        ("--worktree true --size 9x90 -- echo a", "true", "a"),
        ("--worktree fix/it echo a", "fix/it", "a"),
        ("--worktree=false echo --worktree b -- c", "false", "--worktree b -- c"),
    ] {
        let ran = world.in_work(&format!("stepin run {words}")).exits(0);
        assert!(ran.stderr.contains(&format!("on the branch {branch},")), "{words}: {ran:?}");
        assert_eq!(ran.stdout.trim(), printed);
    }
    assert_eq!(
        world.in_work("stepin run echo --worktree b -- c").stdout.trim(),
        "--worktree b -- c"
    );
}

fn a_diff_leaves_out_what_was_taken_in_and_needs_no_worktree() {
    let world = World::with_repository();
    let work = |name| {
        let diff = world.json(&format!("diff {name} --stat")).remove(0);
        (diff["branch"].as_str().unwrap().to_owned(), diff["added"].as_u64().unwrap())
    };
    world.in_work("stepin run --name a --worktree true; stepin run --name plain true").exits(0);
    world.in_worktree("a", "seq 2 >own; git add -A; git commit -qm own");
    world.in_work("seq 30 >theirs; git add -A; git commit -qm theirs; seq 7 >new").exits(0);
    assert_eq!([work("a"), work("plain")], [("a".into(), 2), ("main".into(), 7)]);
    let commit =
        world.in_worktree("a", "git rebase -q main; git switch -q --detach; git rev-parse HEAD");
    assert_eq!(work("a"), (commit[..7].into(), 2));

    world.shell("stepin run --name none true; git init -qb first empty; cd empty; seq 4 >a; stepin run --name unborn true").exits(0);
    assert_eq!(work("unborn"), ("first".into(), 4));
    world.stepin("diff none --json").refused(1, "git-failed");
    world.shell("cd empty; stepin run --json --worktree true").refused(125, "git-failed");
}

fn a_subdirectory_that_the_branch_has_as_a_link_starts_nothing() {
    let world = World::with_repository();
    world.in_work("git switch -qc linked; ln -s ~ out; git add -A; git commit -qm out; git switch -q main; mkdir out new").exits(0);
    world.in_work("cd out; stepin run --json --worktree=linked true").refused(125, "git-failed");
    assert_eq!(world.branches_and_worktrees(), ("linked main".into(), 0));
    assert!(
        world
            .in_work("cd new; stepin run --worktree pwd")
            .exits(0)
            .stdout
            .ends_with("/pwd/new\r\n")
    );
}

fn confined_workers_commit_while_others_come_and_go(site: &Site) {
    let script = "read go; can 'echo $STEPIN_WORKER >own; git add -A; git commit -qm own'; cannot 'touch ../x'
        cannot 'touch ~/work/x'";
    std::thread::scope(|scope| {
        for name in ["a", "b", "c", "d"] {
            scope.spawn(move || site.begin(name, "--worktree", script));
        }
        scope.spawn(|| site.in_work("stepin run --confine --worktree missing").exits(125));
    });
    for name in ["a", "b", "c", "d"] {
        site.stepin(&format!("send {name} --enter go")).exits(0);
        site.ends_well(name);
        assert!(site.stepin(&format!("diff {name}")).stdout.ends_with(&format!("+{name}\n")));
        assert_eq!(site.json(&format!("rm {name}"))[0]["worktree"]["fate"], "removed");
    }
    assert_eq!(site.branches_and_worktrees(), ("a b c d main".into(), 0));
    assert_eq!(site.json("log --kind authority-freeze@1").len(), 0);
}
