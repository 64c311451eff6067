//! What `ls`, `wait`, `send --wait` and `notify_command` say that an agent is doing.

use std::time::Instant;

use super::lab::Lab;
use super::model::FINISHED;
use super::steps::{Step, ask, shell};
use super::{AgentTests, agent_tests};
use crate::support::{Launch, until};

pub const TESTS: AgentTests = agent_tests![
    activity_is_right_at_each_moment: each at [full],
    a_prompt_of_any_length_is_submitted_and_its_turn_is_waited_for: each at [full],
    a_program_that_a_shell_starts_later_has_its_hooks: each at [full],
];

/// Waits for an activity, and prints how long that took. `--nocapture` shows it.
#[track_caller]
fn then(lab: &Lab, moment: &str, activity: &str) {
    let began = Instant::now();
    lab.comes_to("a", activity);
    println!("lag: {} at {moment}: {} ms", lab.agent.command(), began.elapsed().as_millis());
}

fn activity_is_right_at_each_moment(lab: &Lab) {
    lab.distrust();
    lab.run_command("a", "").finish().exits(0);
    if let Some(trust) = lab.screens.trust {
        lab.shows("a", trust.shown);
        then(lab, "a trust prompt", "waiting:trust");
        lab.press("a", trust.keys);
    }
    lab.shows("a", lab.screens.ready);
    then(lab, "its start", "idle");

    let guarded = lab.agent.guarded_step(lab.path("elsewhere").to_str().unwrap());
    let slow = shell("touch began; until test -e go; do sleep 0.05; done");
    let question = ask("Which colour?", ["Teal", "Mauve"]);
    let script = lab.play("a", [Step::Hold, guarded, Step::Hold, question, Step::Hold, slow]);
    script.holds();
    then(lab, "thinking", "working");
    script.release();
    lab.shows("a", lab.screens.allow.shown);
    then(lab, "a permission prompt", "waiting:permission");
    lab.stepin("--json send a --enter another-prompt").refused(1, "terminal-input-blocked");
    lab.press("a", lab.screens.allow.keys);
    then(lab, "its answer", "working");
    script.release();
    lab.shows("a", lab.screens.choose.shown);
    then(lab, "a question", "waiting:question");
    lab.press("a", lab.screens.choose.keys);
    then(lab, "its answer", "working");
    script.release();
    assert!(script.results()[1].contains("Teal"), "{}", script.told());
    lab.allow_until("a", || lab.path("work/began").exists());
    then(lab, "a tool", "working");
    lab.write("work/go", "");
    lab.shows("a", FINISHED);
    then(lab, "a finished turn", "idle");

    lab.play("a", [Step::Hold]).holds();
    lab.comes_to("a", "working");
    lab.press("a", lab.screens.interrupt);
    then(lab, "Esc", "idle");
    lab.play("a", [Step::Fail(400)]);
    lab.shows("a", "The model has failed.");
    then(lab, "an error", "waiting:error");
    lab.turn("a", []);
    lab.quit("a");
    assert!(lab.worker("a")["activity"].is_null());
}

fn a_prompt_of_any_length_is_submitted_and_its_turn_is_waited_for(lab: &Lab) {
    let heard = lab.path("heard").display().to_string();
    lab.configure(format!("notify_command = 'echo $STEPIN_EVENT:$STEPIN_WAITING_FOR >>{heard}'"));
    lab.stepin("daemon restart").exits(0);
    // The first is sent while the program is still starting.
    lab.run_command("a", "--auto").finish().exits(0);
    let first = lab.play("a", []);
    lab.ends("a", &first);
    lab.comes_to("a", "idle");
    let send = |text: String| lab.command("--json send a --enter --wait").arg(text).finish();
    for filler in ["", &"word ".repeat(250), &"one of many lines\n".repeat(300)] {
        let script = lab.script([shell("true")]);
        let sent = send(format!("{filler}{}", script.prompt)).exits(0).object();
        assert!(script.has_ended() && sent["worker"]["activity"] == "idle", "{sent}");
        assert!(script.told().contains(filler.trim_end()));
        // A prompt is not news.
        assert!(!script.told().contains("a person typed"), "{}", script.told());
    }
    let script = lab.script([ask("Which colour?", ["Teal", "Mauve"])]);
    assert_eq!(send(script.prompt.clone()).exits(0).object()["worker"]["waiting_for"], "question");
    lab.stepin("wait a --until idle --timeout 0.1").exits(124);
    lab.answer("a", lab.screens.choose);
    lab.stepin("wait a --until idle").exits(0);
    until("each is heard of", || {
        let heard = std::fs::read_to_string(&heard).unwrap_or_default();
        heard.contains("waiting:question") && heard.matches("idle:").count() >= 4
    });
}

fn a_program_that_a_shell_starts_later_has_its_hooks(lab: &Lab) {
    let options = format!("--gate --agent {}", lab.agent.command());
    lab.run_any("a", &options).args(["sh", "-i"]).finish().exits(0);
    assert!(lab.worker("a")["activity"].is_null());
    lab.write("work/below/two", "2");
    lab.submit("a", &format!("cd below; {}", lab.agent.command()));
    lab.comes_to("a", "idle");
    let script = lab.play("a", [shell("touch made")]);
    let request = lab.request_of("a");
    assert!(!lab.path("work/below/made").exists());
    lab.approve(&request);
    lab.ends("a", &script);
    assert!(lab.path("work/below/made").exists());
}
