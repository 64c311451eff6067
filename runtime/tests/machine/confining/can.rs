//! What a worker can do with no option. `tests/programs` has the same with other people's programs.

use super::reach::REACH;
use crate::harness::Test;
use crate::sites::{Site, at_each_level};
use crate::support::{Launch, is_alive, pid, state, until};

pub const TESTS: &[Test] = at_each_level![
    commit_branch_stash_and_rebase_in_a_checkout_a_subdirectory_and_a_worktree: [],
    commit_as_the_person_after_they_have_changed_their_settings: [],
    use_temporary_files_terminals_and_servers_of_its_own: [],
    be_frozen_and_stopped_with_all_that_it_has_left_running: [],
];

fn commit_branch_stash_and_rebase_in_a_checkout_a_subdirectory_and_a_worktree(site: &Site) {
    let script = r#"export n=$(basename $PWD); can 'set -ex
        test -z "$(git status --porcelain)"
        git switch -c $n-base; git switch -c $n-topic; echo 1 >$n-1; git add -A; git commit -m one
        git switch $n-base; echo 2 >$n-2; git add -A; git commit -m two; git switch $n-topic
        echo 3 >>$n-1; echo 4 >$n-new; git stash -u; git rebase $n-base; git stash pop
        git add -A; git commit -m three; git branch -D $n-base; git gc -q
        git switch -c $n-next origin/main; git switch -
        test -z "$(git status --porcelain)"'"#;
    site.shell("git config --global commit.gpgsign true; cd work; mkdir sub; touch sub/kept; git add -A
        git commit --no-gpg-sign -qm sub; git worktree add -q ../linked
        git remote add origin https://origin.invalid/; git update-ref refs/remotes/origin/main HEAD").exits(0);
    for directory in ["work/sub", "work", "linked"] {
        site.shell("cd work; git switch -q main").exits(0);
        let before =
            site.shell(&format!("ls -A {directory} | grep '^[.]'; ls work/.git/commondir")).stdout;
        site.worker_command("a", "", script).current_dir(site.path(directory)).finish().exits(0);
        site.ends_well("a");
        assert_eq!(
            site.shell(&format!("cd {directory}; git log -1 --format=%s; git status --porcelain"))
                .stdout,
            "three\n"
        );
        assert_eq!(
            site.shell(&format!("ls -A {directory} | grep '^[.]'; ls work/.git/commondir")).stdout,
            before
        );
        site.stepin("rm a").exits(0);
    }
    assert_eq!(site.json("log --kind authority-freeze@1").len(), 0);
}

fn commit_as_the_person_after_they_have_changed_their_settings(site: &Site) {
    site.shell("git config -f .more user.name Included; git config --global include.path .more")
        .exits(0);
    site.begin(
        "a",
        "",
        "read go; can 'git commit --allow-empty -m two'; cannot 'git config --global a.b c'",
    );
    site.shell("git config --global color.ui never; stepin send a --enter go").exits(0);
    site.ends_well("a");
    assert_eq!(site.shell("git -C work log -1 --format='%s %an'").stdout, "two Included\n");
}

fn use_temporary_files_terminals_and_servers_of_its_own(site: &Site) {
    REACH.install(site);
    let script = r#"can 'echo >$(mktemp)'; can 'mkdir -p a/b && mv one a/b && mv a $TMPDIR'
        can 'rm $(mktemp -p /dev/shm)'
        can 'echo >/dev/tty >/dev/null && tty && echo | cat /dev/fd/0 && head -c 1 /dev/urandom >/dev/stderr'
        can '~/reach terminal'; can '~/reach own'
        can 'mkdir -p ${XDG_CACHE_HOME:-~/.cache} && echo 1 >${XDG_CACHE_HOME:-~/.cache}/planted'"#;
    site.run("", script);
    assert!(!site.path(".cache/planted").exists());
    if site.level() == "full" {
        site.run("", "can 'echo >/tmp/by-name; echo >/var/tmp/by-name'");
    }
}

fn be_frozen_and_stopped_with_all_that_it_has_left_running(site: &Site) {
    let before = site.processes();
    let worker = site.begin("a", "", "(setsid sleep 601 &); echo ready; exec sleep 602");
    site.shows("a", "ready");
    let sleepers = || {
        let is_one = |pid: &u32| {
            std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|it| it.starts_with(b"sleep"))
        };
        site.processes().into_iter().filter(is_one).collect::<Vec<_>>()
    };
    until("both sleep", || sleepers().len() == 2);
    let sleepers = sleepers();
    assert!(sleepers.contains(&pid(&worker["pid"])));
    assert_eq!(site.json("freeze a")[0]["outcome"], "APPLIED");
    assert!(sleepers.iter().all(|pid| state(*pid) == Some('T')));
    site.stepin("thaw a").exits(0);
    assert_eq!(site.json("stop a")[0]["outcome"], "APPLIED");
    assert!(!sleepers.into_iter().any(is_alive));
    site.stepin("rm a").exits(0);
    until("nothing of it is left", || site.processes().iter().all(|pid| before.contains(pid)));
}
