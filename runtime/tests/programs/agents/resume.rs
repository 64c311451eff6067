//! A conversation outlives its worker.

use super::lab::Lab;
use super::steps::shell;
use super::{AgentTests, agent_tests};
use crate::support::{Launch, kill, pid, until};

pub const TESTS: AgentTests =
    agent_tests![after_a_crash_of_everything_each_goes_on_and_nothing_runs_twice: each at [full]];

fn after_a_crash_of_everything_each_goes_on_and_nothing_runs_twice(lab: &Lab) {
    let ways = [("a", "--auto"), ("b", "--gate")];
    let firsts = ways.map(|(name, way)| {
        lab.launch(name, way);
        lab.play(name, [shell(&format!("echo ran >>count-{name}; sleep 1000"))])
    });
    lab.approve(&lab.request_of("b"));
    for (name, _) in ways {
        lab.file_shows(&format!("work/count-{name}"), "ran");
    }

    let hosts = ways.map(|(name, _)| pid(&lab.worker(name)["host_pid"]));
    lab.crash_daemon();
    hosts.into_iter().for_each(kill);
    until("no process is left", || lab.processes().is_empty());
    lab.as_user("stepin").args(["restart", "--all"]).finish().exits(0);

    for ((name, _), first) in ways.into_iter().zip(&firsts) {
        lab.comes_to(name, "idle");
        let next = lab.play(name, [shell(&format!("touch next-{name}"))]);
        // It is run in the same way as before.
        if name == "b" {
            lab.approve(&lab.request_of(name));
        }
        lab.ends(name, &next);
        let told = next.told();
        assert!(told.contains(&first.prompt), "{told}");
        let is_news = |line: &&str| line.contains("unknown outcome") && line.contains("count-");
        let news = Vec::from_iter(told.lines().filter(is_news));
        assert!(matches!(news[..], [it] if it.contains(&format!("count-{name}"))), "{told}");
        assert_eq!(lab.read(&format!("work/count-{name}")), "ran\n");
        assert!(lab.path(format!("work/next-{name}")).exists());
    }
    assert!(!lab.json("log --unresolved").is_empty());
    assert_eq!(lab.json("ack --all")[0]["acknowledged"].as_array().unwrap().len(), 2);
    assert!(lab.json("log --unresolved").is_empty());

    lab.stepin("stop a").exits(0);
    lab.as_user("stepin").args(["restart", "a", "--fresh"]).finish().exits(0);
    lab.comes_to("a", "idle");
    let fresh = lab.play("a", []);
    lab.ends("a", &fresh);
    assert!(!fresh.told().contains(&firsts[0].prompt));
}
