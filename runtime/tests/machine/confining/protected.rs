//! The protected paths: kept from change at `full`, and watched at both levels.

use serde_json::json;

use crate::harness::Test;
use crate::sites::{BASIC, FULL, Machine, Site, at_each_level};
use crate::support::{Launch, pid, state, until};

pub const TESTS: &[Test] = at_each_level![
    a_change_that_would_make_something_run_freezes_it_and_is_shown: [],
    a_change_while_the_daemon_is_away_is_found_even_after_the_worker_has_ended: [],
    an_empty_directory_stays_empty_and_a_new_repository_in_it_is_watched: [],
    a_last_change_is_told_by_run_wait_and_rm: [],
    a_new_submodule_freezes_nothing_unless_it_leads_elsewhere: [],
    a_directory_above_the_project_can_be_writable_and_the_project_is_still_guarded: [];
    at_full_they_cannot_be_changed_nor_git_be_led_elsewhere: [FULL],
    at_full_the_persons_own_changes_freeze_nothing_and_stay_covered: [FULL],
    at_full_a_placeholder_lasts_until_its_last_worker_ends: [FULL],
    at_basic_what_everyday_commands_write_freezes_nothing: [BASIC]
];

const SET_UP: &str = "cd work; mkdir -p .claude tools/hooks shared; echo {} >.claude/settings.json; echo {} >shared/mcp
    ln -s shared/mcp .mcp.json; echo 1 >Makefile; git config core.hooksPath tools/hooks; git worktree add -q ../linked";

fn at_full_they_cannot_be_changed_nor_git_be_led_elsewhere() {
    let site = Site::on(Machine::Full);
    site.shell(&format!("{SET_UP}; stepin project --protect Makefile")).exits(0);
    site.only_unconfined_can(
        "echo >.git/hooks/pre-commit && rm .git/hooks/pre-commit
        git config core.pager cat
        echo >>.git/config
        echo . >.git/commondir && rm .git/commondir
        echo ../.. >.git/worktrees/linked/commondir
        mv .git old && mv old .git
        mv .git/worktrees old && mv old .git/worktrees
        echo >tools/hooks/pre-push && rm tools/hooks/pre-push
        mv tools old && mv old tools
        echo {} >.claude/settings.local.json && rm .claude/settings.local.json
        mkdir -p .codex && echo >.codex/config.toml && rm -r .codex
        echo {} >.mcp.json
        echo {} >shared/mcp
        rm .mcp.json && ln -s shared/mcp .mcp.json
        ln .git/config hard && rm hard
        echo >>Makefile",
    );
    site.run("", "can 'touch tools/new && git add tools/new && git mv tools/new new'");
    let in_worktree = site
        .worker_command(
            "a",
            "",
            "cannot 'echo gitdir: x >.git'; cannot 'echo >>../work/.git/config'",
        )
        .current_dir(site.path("linked"))
        .finish();
    in_worktree.exits(0);
    site.ends_well("a");
    assert_eq!(site.json("log --kind authority-freeze@1").len(), 0);
}

fn a_change_that_would_make_something_run_freezes_it_and_is_shown(site: &Site) {
    site.shell(SET_UP).exits(0);
    // No mount can cover the first two, which do not exist yet.
    let changes = [
        ("echo {} >opencode.json", "opencode.json"),
        (
            "git worktree add -q nested; echo /tmp >.git/worktrees/nested/commondir",
            "nested/commondir",
        ),
        ("echo x >tools/hooks/pre-commit", "tools/hooks/pre-commit"),
        ("git config core.fsmonitor x", ".git/config, in core.fsmonitor"),
        ("echo [] >shared/mcp", "shared/mcp"),
        ("echo [] >.claude/settings.local.json", ".claude/settings.local.json"),
    ];
    let worker = site.begin("a", "", r#"while read -r line; do sh -c "$line"; done"#);
    for (change, path) in &changes[..if site.machine == Machine::Full { 2 } else { changes.len() }]
    {
        site.command("send a --enter").arg(change).finish().exits(0);
        site.worker_has("a", json!({ "state": "frozen", "protected_path_changed": true }));
        until("it stands still", || state(pid(&worker["pid"])) == Some('T'));
        let said = site.stepin("ls").exits(0).stderr;
        assert!(said.contains(&format!("{path}\n")) && said.matches("\n  ").count() == 1, "{said}");
        site.stepin("thaw a").exits(0);
        site.worker_has("a", json!({ "state": "running", "protected_path_changed": false }));
    }
    assert!(site.stepin("log").stdout.contains("a protected path has changed"));
    assert_eq!(
        site.json("log --kind authority-freeze@1")[0]["initiator"],
        json!({ "kind": "boundary" })
    );
}

fn a_change_while_the_daemon_is_away_is_found_even_after_the_worker_has_ended(site: &Site) {
    let worker = site.begin("a", "", "until test -e go; do sleep 0.01; done; echo {} >.mcp.json");
    site.crash_daemon();
    site.shell("touch work/go").exits(0);
    until("it has ended", || state(pid(&worker["pid"])).is_none());
    site.stepin("restart a --json").refused(1, "worker-frozen");
    assert!(site.stepin("ls").stderr.contains(".mcp.json"));
}

fn an_empty_directory_stays_empty_and_a_new_repository_in_it_is_watched(site: &Site) {
    std::fs::create_dir(site.path("empty")).unwrap();
    let script = "for n in 1 2 3 4 5 6 7 8; do rm -rf .git one; test -z $(ls -A) && git init -q && git pull -q ~/work || exit 1; done
        echo cloned; read go; echo x >.git/hooks/post-commit; cat";
    site.worker_command("a", "", script).current_dir(site.path("empty")).finish().exits(0);
    site.shows("a", "cloned");
    site.stepin("send a --enter go").exits(0);
    site.worker_has("a", json!({ "state": "frozen" }));
    assert!(site.stepin("ls").stderr.contains("post-commit"));
}

fn a_last_change_is_told_by_run_wait_and_rm(site: &Site) {
    for command in ["run --confine -n a -- sh -c 'echo {} >.mcp.json'", "wait a", "rm a"] {
        let said = site.shell(&format!("cd work; stepin {command}")).exits(0).stderr;
        assert!(
            said.contains("work/.mcp.json\n") && said.contains("stepin thaw a"),
            "{command}: {said}"
        );
    }
    site.stepin("thaw a").exits(0);
    site.run("", "");
}

fn a_new_submodule_freezes_nothing_unless_it_leads_elsewhere(site: &Site) {
    site.shell("set -e; git clone -q work lib; git config --global protocol.file.allow always
        git config --global url.$HOME/.insteadOf https://origin.invalid/; cd work
        git submodule -q add https://origin.invalid/lib lib; git commit -qm lib; git worktree add -q ../linked").exits(0);
    let script = "can 'git submodule update --init && test -e lib/one'; echo cloned; read go; git -C lib config core.worktree ~; cat";
    site.worker_command("a", "", script).current_dir(site.path("linked")).finish().exits(0);
    site.shows("a", "cloned");
    site.stepin("send a --enter go").exits(0);
    site.worker_has("a", json!({ "state": "frozen" }));
    assert!(site.stepin("ls").stderr.contains("modules/lib/config, in core.worktree"));
    assert_eq!(site.json("log --kind authority-freeze@1").len(), 1);
}

fn a_directory_above_the_project_can_be_writable_and_the_project_is_still_guarded(site: &Site) {
    site.shell("mkdir all; mv work all").exits(0);
    let options = format!("--writable {}", site.path("all").display());
    let script = "can 'touch ../new'; echo x >.git/hooks/pre-commit || echo held; cat";
    site.worker_command("a", &options, script).current_dir(site.path("all/work")).finish().exits(0);
    if site.machine == Machine::Full {
        site.shows("a", "held");
    } else {
        site.worker_has("a", json!({ "state": "frozen" }));
    }
    assert!(site.path("all/new").exists());
}

fn at_full_the_persons_own_changes_freeze_nothing_and_stay_covered() {
    let site = Site::on(Machine::Full);
    let script = "read go; until ! sh -c ': >>.git/config' 2>&-; do sleep 0.01; done; can 'git config user.name | grep b'";
    site.begin("a", "", script);
    site.shell("cd work; echo x >.git/hooks/pre-push; echo {} >.claude/settings.json; git config user.name b; stepin send a --enter go").exits(0);
    site.ends_well("a");
    site.stepin("rm a").exits(0);
    assert_eq!(
        (site.json("log --kind authority-freeze@1").len(), site.read("work/.claude/settings.json")),
        (0, "{}\n".into())
    );
}

fn at_full_a_placeholder_lasts_until_its_last_worker_ends() {
    let site = Site::on(Machine::Full);
    site.begin(
        "b",
        "",
        "read go; cannot 'echo x >.git/commondir'; cannot 'mkdir -p .codex && touch .codex/x'",
    );
    site.run("", "");
    assert_eq!(
        site.shell("cd work; git status --porcelain; stepin send b --enter go >&2").exits(0).stdout,
        ""
    );
    site.ends_well("b");
    assert_eq!(site.shell("cd work; ls -A; ls .git | grep commondir").stdout, ".git\none\n");
}

fn at_basic_what_everyday_commands_write_freezes_nothing() {
    let site = Site::on(Machine::Basic);
    site.shell(
        "cd work; mkdir .claude; echo {} >.claude/settings.json; git add -A; git commit -qm two",
    )
    .exits(0);
    let script = "can 'set -e; git config user.name b; git remote add origin https://origin.invalid/
        git update-ref refs/remotes/origin/x HEAD; git switch x; git branch -m y; git worktree add nested
        for n in $(seq 50); do rm -r .claude; git restore .claude; done'";
    site.run("", script);
    site.stepin("rm a").exits(0);
    assert_eq!(site.json("log --kind authority-freeze@1").len(), 0);
}
