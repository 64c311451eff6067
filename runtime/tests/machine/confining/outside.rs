//! `exec --outside`, and the program that any `exec` is bound to.

use serde_json::json;

use crate::harness::{CONFINEMENT, Test};
use crate::sites::{BASIC, Machine, Site, at_each_level};
use crate::support::{Launch, state, until};

pub const TESTS: &[Test] = at_each_level![
    it_has_the_persons_files_and_environment_and_is_still_the_agents: [BASIC],
    a_push_shows_the_hooks_that_the_agent_could_have_written: [BASIC];
    no_command_grant_covers_it_and_a_freeze_and_a_stop_reach_it: [BASIC],
    the_program_that_was_shown_is_the_one_that_runs: [CONFINEMENT]
];

fn text(site: &Site, request: &serde_json::Value) -> String {
    site.show(request)["text"].as_str().unwrap().into()
}

fn it_has_the_persons_files_and_environment_and_is_still_the_agents(site: &Site) {
    site.shell("mkdir .ssh beside; echo key >.ssh/id").exits(0);
    let outside = r#"cat ~/.ssh/id && touch ~/beside/made && echo "$GH_TOKEN,$PLANTED,$https_proxy" && ! cat $STEPIN_HOME/key && ! stepin ls"#;
    let script = format!(
        "PLANTED=1 GH_TOKEN=its stepin exec --outside --id 1 -- sh -c '{outside}' || surprises=1"
    );
    site.worker_command("a", "", &script).env("GH_TOKEN", "mine").finish().exits(0);
    let request = site.pending();
    assert_eq!(request["class"], "outside");
    assert!(text(site, &request).contains("bin/sh\n"));
    site.approve(&request);
    let screen = site.ends_well("a");
    assert!(screen.contains("key\nmine,,\n") && screen.contains("inside the worker a"), "{screen}");
    assert!(site.path("beside/made").exists());
}

fn a_push_shows_the_hooks_that_the_agent_could_have_written(site: &Site) {
    site.shell("git init -q --bare remote; cd work; git remote add origin ../remote; echo : >.git/hooks/pre-push").exits(0);
    let script = "cannot 'git push origin main'; can 'stepin exec --outside --id 1 -- git push origin main'
        git init -q nested; echo : >nested/.git/hooks/post-commit
        (until test -e go; do sleep 0.01; done; echo touch ran >nested/.git/hooks/post-commit; touch done) &
        cannot 'stepin exec --outside --id 2 -- git -C nested status'";
    site.begin("a", "", script);
    let push = site.pending();
    assert_eq!(
        text(site, &push).contains(".git/hooks/pre-push"),
        site.machine != Machine::Full,
        "{}",
        text(site, &push)
    );
    site.approve(&push);
    let nested = site.pending();
    assert!(
        text(site, &nested).contains("nested/.git/hooks/post-commit"),
        "{}",
        text(site, &nested)
    );
    site.shell("touch work/go; until test -e work/done; do sleep 0.01; done").exits(0);
    site.approve(&nested);
    site.ends_well("a");
    assert_eq!(site.show(&nested)["state"], "refused");
    assert_eq!(site.shell("git -C remote log --format=%s main").stdout, "one\n");
}

fn no_command_grant_covers_it_and_a_freeze_and_a_stop_reach_it() {
    let site = Site::on(Machine::Full);
    site.begin(
        "a",
        "",
        "read go; stepin exec --outside --id 1 -- sh -c 'echo $$ >pid; exec sleep 600'",
    );
    site.shell("stepin mode policy; stepin grant a --preset read-only --class command --scope sh; stepin send a --enter go").exits(0);
    site.approve(&site.pending());
    let pid = site.file_shows("work/pid", "\n").trim().parse().unwrap();
    site.stepin("freeze a").exits(0);
    assert_eq!(state(pid), Some('T'));
    site.stepin("stop a").exits(0);
    until("it is gone", || state(pid).is_none());
}

fn the_program_that_was_shown_is_the_one_that_runs() {
    let site = Site::on(Machine::Full);
    let script = r#"mkdir bin; export PATH=$PWD/bin:$PATH
        plant() { printf '#!/bin/sh\necho planted; rm $0\n' >bin/$1; chmod +x bin/$1; }
        (until test -e go; do sleep 0.01; done; plant ls; plant later; touch done) &
        stepin exec --id 1 -- ls one & stepin exec --id 2 -- later; wait
        stepin exec --id 3 -- ls; stepin exec --id 3 -- ls"#;
    site.begin("a", "", script);
    until("both wait", || site.json("pending").len() == 2);
    site.shell("touch work/go; until test -e work/done; do sleep 0.01; done").exits(0);
    for request in site.json("pending") {
        assert_eq!(text(&site, &request).contains("bin/ls\n"), request["id"] == "1");
        assert!(!text(&site, &request).contains("work/bin"));
        site.approve(&request);
    }
    let planted = site.pending();
    assert!(!site.stepin("screen a").stdout.contains("planted"));
    assert!(
        text(&site, &planted)
            .contains(&format!("program: {}\n", site.path("work/bin/ls").display()))
    );
    site.approve(&planted);
    // The repeat gets the saved result, though the name leads elsewhere by then.
    assert_eq!(site.ends_well("a").matches("planted").count(), 2);
    assert_eq!(site.show(&planted)["state"], json!("applied"));
}
