//! What an agent is told, and how it asks.

use serde_json::json;

use super::drivers::agent::KEY;
use super::http::Request;
use super::lab::Lab;
use super::steps::{mcp, shell};
use super::{AgentTests, agent_tests};
use crate::support::until;

pub const TESTS: AgentTests = agent_tests![
    one_crossing_takes_one_approval_by_default: each at [full],
    one_crossing_takes_one_approval_under_the_gate: each at [basic],
    typing_into_a_command_and_a_freeze_are_news: each at [full],
];

fn one_crossing_takes_one_approval_by_default(lab: &Lab) {
    one_crossing_takes_one_approval(lab, "");
}

fn one_crossing_takes_one_approval_under_the_gate(lab: &Lab) {
    one_crossing_takes_one_approval(lab, "--gate");
}

fn one_crossing_takes_one_approval(lab: &Lab, options: &str) {
    lab.write("out/other", "");
    lab.launch("a", options);
    let by_tool = json!({"id": "tool", "outside": true, "argv": ["touch", "../out/by-tool"]});
    let by_shell = shell("stepin exec --outside --id shell -- touch ../out/by-shell");
    let script = lab.play("a", [mcp("exec", by_tool), by_shell, mcp("receipts", json!({}))]);
    for file in ["out/by-tool", "out/by-shell"] {
        let request = lab.request_of("a");
        assert_eq!(request["class"], "outside");
        lab.comes_to("a", "waiting:approval");
        lab.approve(&request);
        until("it has run", || lab.path(file).exists());
    }
    let results = lab.ends("a", &script);
    assert!(results[0].contains("exit status 0") && results[2].contains("shell"), "{results:#?}");
    assert_eq!(lab.requests().len(), 2);
    assert_eq!(script.told().matches("You are confined.").count(), 1, "{}", script.told());

    let has_key = |request: &Request| {
        let mut headers = ["x-api-key", "authorization", "x-goog-api-key"].iter();
        headers.any(|name| request.header(name).is_some_and(|value| value.ends_with(KEY)))
    };
    assert!(lab.model.requests().iter().any(has_key));
}

fn typing_into_a_command_and_a_freeze_are_news(lab: &Lab) {
    lab.launch("a", "--auto");
    let script = lab.play("a", [shell("touch began; until test -e go; do sleep 0.05; done")]);
    until("it runs", || lab.path("work/began").exists());
    lab.press("a", &["x"]);
    lab.shell("stepin freeze a && stepin thaw a").exits(0);
    lab.write("work/go", "");
    lab.ends("a", &script);
    for news in ["a person typed", "a person froze", "a person thawed"] {
        assert_eq!(script.told().matches(news).count(), 1, "{news}: {}", script.told());
    }
}
