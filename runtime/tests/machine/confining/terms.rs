//! A launch's terms and level: what is refused, what is recorded, and what a restart keeps.

use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{CONFINEMENT, Test, tests};
use crate::sites::{BASIC, FILTERS, FULL, Machine, Site, TRACING};
use crate::support::Launch;

pub const TESTS: &[Test] = tests![
    a_path_that_is_missing_a_link_or_around_the_home_is_refused: [CONFINEMENT],
    started_in_the_users_home_it_cannot_write_there_and_run_says_so: [CONFINEMENT],
    the_record_has_the_level_and_the_terms_and_a_restart_keeps_them: [CONFINEMENT],
    a_restart_never_lowers_the_level: [FULL, BASIC],
    a_git_file_that_a_worker_left_gives_the_next_no_other_repository: [CONFINEMENT],
    settings_hold_for_a_repository_with_its_worktrees_and_survive_bad_edits: [CONFINEMENT],
    with_neither_level_nothing_starts_unless_a_person_says_so: [FILTERS],
    doctor_gives_the_level_the_cause_and_the_step: [FULL, BASIC, TRACING],
];

fn recorded_terms(site: &Site) -> Value {
    let launch = site.json("log --all --kind worker-started@1").pop().unwrap();
    let recipe = site.read(&format!("home/payloads/{}", launch["command_hash"].as_str().unwrap()));
    serde_json::from_str::<Value>(&recipe).unwrap()["terms"].take()
}

fn a_path_that_is_missing_a_link_or_around_the_home_is_refused() {
    let site = Site::on(Machine::Full);
    site.shell("mkdir beside .ssh; ln -s ../beside work/link").exits(0);
    for (directory, options, why) in [
        ("work", "--writable missing", "No such file"),
        ("work", "--readable missing", "No such file"),
        ("work", "--writable link", "it is a link to"),
        ("work", "--writable ..", "stepin's own files"),
        ("work", "--writable /", "stepin's own files"),
        ("work", "--readable ../home/key", "stepin's own files"),
        ("home/ledger", "", "stepin's own files"),
        (".ssh", "", "it holds credentials"),
    ] {
        let ran = site.worker_command("a", options, "").current_dir(site.path(directory)).finish();
        assert!(ran.stdout.contains(why), "{ran:?}");
        ran.refused(125, "terms-invalid");
    }
    for options in [
        "--allow-host https://a.org",
        "--allow-host localhost",
        "--publish 0",
        "--unconfined --writable .",
    ] {
        site.worker_command("a", options, "").finish().exits(2);
    }
    assert_eq!(site.json("log --kind worker-start-attempt@1").len(), 0);
}

fn started_in_the_users_home_it_cannot_write_there_and_run_says_so() {
    let site = Site::on(Machine::Full);
    let script =
        "cannot 'touch new'; cannot 'touch work/new'; can 'cat work/one'; cannot 'cat home/key'";
    site.worker_command("a", "", script).current_dir(site.path("")).finish().exits(0);
    site.ends_well("a");
    let said = |place| {
        site.shell(&format!("cd {place}; stepin run --confine --detach -- true")).exits(0).stderr
    };
    assert!(
        said(".").contains("It cannot write to") && said("/").contains("It cannot write to /,")
    );
    assert_eq!(said("work"), "");
}

fn the_record_has_the_level_and_the_terms_and_a_restart_keeps_them() {
    let site = Site::on(Machine::Full);
    site.shell("mkdir -p extra/out private").exits(0);
    let script = "can 'touch ../extra/out/kept'; cannot 'touch ../private/new'; can 'mkdir -p $TMPDIR/a/b; chmod 0 $TMPDIR/a/b $TMPDIR/a'";
    let worker = site.begin("a", "--writable ../extra/out --allow-host A.org", script);
    site.ends_well("a");
    let launch = site.json("log --kind worker-started@1").remove(0);
    assert!(
        worker["confined"] == true
            && launch["confined"] == true
            && launch["confinement"] == worker["confinement"]
    );
    let terms =
        json!({ "hosts": ["a.org"], "writable": [site.path("extra/out"), site.path("work")] });
    assert_eq!(recorded_terms(&site), terms);

    site.configure("confine = false");
    site.shell(
        "cd work; stepin project --writable ../private; stepin daemon restart; stepin restart a",
    )
    .exits(0);
    site.ends_well("a");
    assert_eq!(recorded_terms(&site), terms);
    let scratch = || {
        [1, 2].map(|run| {
            Path::new(&format!("/tmp/stepin-{}-{run}", launch["worker_ref"].as_str().unwrap()))
                .exists()
        })
    };
    assert_eq!(scratch(), [false, true]);

    site.shell("rm -r extra/out; ln -s ../private extra/out").exits(0);
    assert!(
        site.stepin("restart a --json").refused(1, "terms-invalid").stdout.contains("it is a link")
    );
    site.stepin("rm a").exits(0);
    assert_eq!(scratch(), [false, false]);
    let unasked = site.begin("b", "", "");
    assert_eq!((&unasked["confined"], &unasked["confinement"]), (&json!(false), &json!("none")));
    assert_eq!(site.begin("c", "--confine", "")["confined"], true);
}

fn a_restart_never_lowers_the_level() {
    let mut site = Site::on(Machine::Full);
    site.run("", "");
    site.stepin("daemon stop").exits(0);
    site.machine = Machine::Basic;
    site.on_its_machine("stepin restart a --json").finish().refused(1, "confinement-unavailable");
    site.run("", "");
}

fn a_git_file_that_a_worker_left_gives_the_next_no_other_repository() {
    let site = Site::on(Machine::Full);
    site.shell("cd work; git worktree add -q ../linked; stepin project --allow-host a.org; cd ..; mkdir plain").exits(0);
    for leads_to in ["../work/.git", "../work/.git/worktrees/linked"] {
        std::fs::write(site.path("plain/.git"), format!("gitdir: {leads_to}\n")).unwrap();
        let mut run = site.worker_command("a", "", "can 'git log'; cannot 'git branch planted'");
        run.current_dir(site.path("plain")).finish().exits(0);
        site.ends_well("a");
        assert_eq!(recorded_terms(&site), json!({ "writable": [site.path("plain")] }));
    }
}

fn settings_hold_for_a_repository_with_its_worktrees_and_survive_bad_edits() {
    let site = Site::on(Machine::Full);
    site.shell(
        "mkdir extra plain work/sub; cd work; git worktree add -q ../linked; cd sub
        stepin project --writable ../../extra --allow-host a.org --allow-host b.org && stepin project --everywhere --pass-env A_TOKEN &&
        stepin project --remove --allow-host b.org",
    )
    .exits(0);
    site.shell("cd work; stepin project --json --writable missing").refused(1, "terms-invalid");
    let saved = site.read("home/projects.json");
    std::fs::write(
        site.home().join("projects.json"),
        format!("\u{feff}{}", saved.replace('\n', "\r\n")),
    )
    .unwrap();
    for (directory, hosts, attempt) in
        [("linked", json!(["a.org"]), "can"), ("plain", Value::Null, "cannot")]
    {
        let mut run = site.worker_command(
            "a",
            "",
            &format!("{attempt} 'touch ~/extra/new'; can 'test $A_TOKEN'"),
        );
        run.current_dir(site.path(directory)).env("A_TOKEN", "1").finish().exits(0);
        site.ends_well("a");
        assert_eq!(recorded_terms(&site)["hosts"], hosts);
    }
    let broken = saved.replace("a.org", "a org");
    std::fs::write(site.home().join("projects.json"), &broken).unwrap();
    assert!(
        site.worker_command("a", "", "")
            .finish()
            .refused(125, "config-invalid")
            .stdout
            .contains("a host is a name")
    );
    site.stepin("project --json --allow-host c.org").refused(1, "config-invalid");
    assert_eq!(site.read("home/projects.json"), broken);
}

fn with_neither_level_nothing_starts_unless_a_person_says_so() {
    let site = Site::on(Machine::Neither);
    let refused =
        site.worker_command("a", "", "touch ran").finish().refused(125, "confinement-unavailable");
    assert!(refused.stdout.contains("Landlock") && !site.path("work/ran").exists(), "{refused:?}");
    let said = site.shell("cd work; stepin run --confine -- true").exits(125).stderr;
    assert!(said.contains("stepin doctor") && said.contains("--unconfined"), "{said}");
    assert_eq!(site.json("log --kind worker-start-attempt@1").len(), 0);
    assert_eq!(site.begin("a", "--unconfined", "")["confinement"], "none");
    assert_eq!(
        site.on_its_machine("stepin doctor --json").finish().exits(1).object()["level"],
        "none"
    );
}

fn doctor_gives_the_level_the_cause_and_the_step() {
    let mut site = Site::on(Machine::Full);
    let full = site.json("doctor").remove(0);
    assert_eq!((&full["level"], &full["obstacles"]), (&json!("full"), &json!([])));
    site.machine = Machine::Old;
    let old = site.on_its_machine("stepin doctor --json").finish().object();
    assert_eq!((&old["level"], &old["landlock"]), (&json!("basic"), &json!(4)));
    let said = site.on_its_machine("stepin doctor").finish().stdout;
    assert!(
        said.contains("Not `full`, because namespaces were refused")
            && said.contains(old["obstacles"][0]["remedy"].as_str().unwrap()),
        "{said}"
    );
}
