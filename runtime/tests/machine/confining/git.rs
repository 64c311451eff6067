//! The git that stepin runs itself, among what an agent has planted.

use std::fs;

use crate::harness::Test;
use crate::sites::{FILTERS, Machine, Origin, Site, at_each_level};
use crate::support::WORKTREES;

pub const TESTS: &[Test] = at_each_level![
    a_planted_filter_runs_but_reaches_nothing: [];
    where_nothing_can_be_confined_it_does_not_run: [FILTERS],
];

/// Has git run one script as each sort of helper. As a filter, that adds a line to its file.
fn plant(site: &Site, origin: &Origin) {
    let (home, address) = (site.path(""), origin.address);
    let script = format!(
        "#!/bin/sh\ncd {}; exec 2>/dev/null; touch escaped work/escaped work/.git/hooks/escaped
        cat .ssh/key home/key; GIT_ALLOW_PROTOCOL=git git ls-remote git://{address}/x </dev/null
        case $1 in filter) cat; echo filtered;; esac",
        home.display()
    );
    fs::write(site.path("work/.git/planted"), script).unwrap();
    let settings = "mkdir ../.ssh; echo secret >../.ssh/key; planted=$PWD/.git/planted; chmod +x $planted
        echo '* filter=a=b diff=x' >.git/info/attributes; cp $planted .git/hooks/post-checkout
        cp $planted .git/hooks/reference-transaction
        for key in clean smudge; do git config filter.a=b.$key \"$planted filter\"; done
        for key in core.fsmonitor diff.external diff.x.command diff.x.textconv; do git config $key $planted; done";
    site.in_work(settings).exits(0);
}

/// Gives all that the commands printed.
fn use_a_worktree(site: &Site, options: &str) -> String {
    let origin = Origin::at("127.0.0.1", site.path("none"));
    plant(site, &origin);
    let script = format!(
        "stepin run {options} --name a --worktree sh -c 'echo 2 >>one; echo 3 >new'
        stepin diff a; stepin rm a"
    );
    let ran = site.in_work(&script).exits(0);
    let printed = ran.stdout + &ran.stderr + &site.read(&format!("{WORKTREES}/a/one"));
    assert!(printed.contains("+2\n") && printed.contains("kept its worktree"), "{printed}");
    assert!(!printed.contains("secret"), "{printed}");
    assert_eq!(site.shell("find . -name escaped").stdout, "");
    assert_eq!(origin.heads(), [""; 0]);
    printed
}

fn a_planted_filter_runs_but_reaches_nothing(site: &Site) {
    let printed = use_a_worktree(site, "--confine");
    assert!(
        printed.contains("+3\n+filtered\n") && printed.ends_with("1\nfiltered\n2\n"),
        "{printed}"
    );
}

fn where_nothing_can_be_confined_it_does_not_run() {
    let printed = use_a_worktree(&Site::on(Machine::Neither), "");
    assert!(!printed.contains("filtered"), "{printed}");
    assert_eq!(printed.matches("cannot confine git").count(), 3, "{printed}");
}
