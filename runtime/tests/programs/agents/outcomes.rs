//! Every call ends, and as it really did.

use serde_json::Value;

use super::lab::Lab;
use super::steps::{background, edit, read, shell, together};
use super::{AgentTests, agent_tests};
use crate::support::until;

pub const TESTS: AgentTests = agent_tests![
    a_day_of_second_thoughts_leaves_nothing_unresolved: each at [full],
    a_command_in_the_background_is_open_until_it_ends: [claude_code, codex, gemini] at [full],
    esc_withdraws_a_request_that_waits: each at [full],
];

fn a_day_of_second_thoughts_leaves_nothing_unresolved(lab: &Lab) {
    lab.launch("a", "");
    let refused = lab.path("refused");
    lab.play("a", [lab.agent.guarded_step(refused.to_str().unwrap())]);
    lab.answer("a", lab.screens.refuse);
    lab.comes_to("a", "idle");
    assert_eq!(lab.end_of("refused")["outcome"], "refused");

    lab.play("a", [shell("touch began; sleep 20")]);
    lab.allow_until("a", || lab.path("work/began").exists());
    lab.press("a", lab.screens.interrupt);
    lab.comes_to("a", "idle");

    let failing =
        [together([read("one"), shell("sh -c 'exit 7'")]), edit("one", "not there", "anything")];
    let script = lab.play("a", failing);
    lab.allow_until("a", || script.has_ended());
    lab.comes_to("a", "idle");
    let end = lab.end_of("exit 7");
    assert!(end["outcome"] == "done" && end["status"] == 7, "{end}");
    assert!(!script.told().contains("may have taken effect"), "{}", script.told());

    lab.quit("a");
    assert_eq!(lab.end_of("sleep 20")["outcome"], "withdrawn");
    assert!(lab.calls().iter().all(|call| !call["outcome"].is_null()), "{:#?}", lab.calls());
    assert_eq!(lab.json("log --unresolved"), [] as [Value; 0]);
}

fn a_command_in_the_background_is_open_until_it_ends(lab: &Lab) {
    lab.launch("a", "--auto");
    lab.turn("a", [background("until test -e go; do sleep 0.05; done; touch over")]);
    lab.turn("a", [shell("true")]);
    assert!(lab.calls()[0]["outcome"].is_null(), "{:#?}", lab.calls());

    lab.write("work/go", "");
    until("it is over", || lab.path("work/over").exists());
    // Some programs tell of that only with their next event.
    lab.turn("a", [shell("true")]);
    assert_eq!(lab.end_of("touch over")["outcome"], "done");
}

fn esc_withdraws_a_request_that_waits(lab: &Lab) {
    lab.launch("a", "--gate");
    lab.play("a", [shell("touch made")]);
    let first = lab.request_of("a");
    lab.comes_to("a", "waiting:approval");
    lab.press("a", lab.screens.interrupt);
    until("it is withdrawn", || lab.show(&first)["state"] == "withdrawn");
    lab.comes_to("a", "idle");

    let script = lab.play("a", [shell("touch made")]);
    let second = lab.request_of("a");
    assert_ne!(first["ref"], second["ref"]);
    lab.stepin(&format!("deny {} --reason not-today", second["ref"].as_str().unwrap())).exits(0);
    assert!(lab.ends("a", &script).concat().contains("not-today"));
    assert!(!lab.path("work/made").exists());
    lab.comes_to("a", "idle");
    lab.quit("a");
    assert_eq!(lab.json("log --unresolved"), [] as [Value; 0]);
}
