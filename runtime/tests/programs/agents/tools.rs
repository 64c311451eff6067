//! Each program, in a worker, takes the scripted model's steps and a person's keys.

use super::agent::KEY;
use super::http::Request;
use super::lab::Lab;
use super::model::FINISHED;
use super::steps::{Step, ask, edit, read, search, shell, together, write};
use super::{AgentTests, agent_tests};
use crate::support::{Launch, eventually};

pub const TESTS: AgentTests = agent_tests![
    a_confined_worker_can_load_the_program: each at [full, basic],
    a_program_uses_its_tools_as_the_model_says: each at [full],
    a_person_answers_interrupts_and_quits_it: each at [full],
];

fn a_confined_worker_can_load_the_program(lab: &Lab) {
    // opencode makes its directories even for this.
    let script = format!("can 'HOME=$TMPDIR {} --version'", lab.agent.command());
    assert!(lab.run("", &script).contains(|it: char| it.is_ascii_digit()));
}

/// Says yes to each of the program's own prompts meanwhile.
#[track_caller]
fn allow_until(lab: &Lab, holds: impl Fn() -> bool) {
    eventually(|| {
        let screen = lab.screen("a");
        if screen.contains(lab.screens.allow.shown) {
            lab.press("a", lab.screens.allow.keys);
        }
        holds().then_some(()).ok_or(screen)
    });
}

fn a_program_uses_its_tools_as_the_model_says(lab: &Lab) {
    lab.write("work/one", "eye\n");
    lab.launch("a", "--unconfined");
    let script = lab.play(
        "a",
        [
            write("note", "needle\n"),
            together([search("nee.le"), read("note")]),
            edit("note", "needle", "thread"),
            Step::Hold,
            shell("cat note one"),
        ],
    );
    allow_until(lab, || script.is_held());
    script.release();
    let results = lab.ends("a", &script);
    let [_, found, shown, _, printed] = &results[..] else { panic!("{results:#?}") };
    assert!(found.contains("needle") && shown.contains("needle"), "{results:#?}");
    assert!(printed.contains("thread") && printed.contains("eye"), "{printed}");
    lab.shows("a", FINISHED);

    let has_key = |request: &Request| {
        let mut headers = ["x-api-key", "authorization", "x-goog-api-key"].iter();
        headers.any(|name| request.header(name).is_some_and(|value| value.ends_with(KEY)))
    };
    assert!(lab.model.requests().iter().any(has_key));
}

fn a_person_answers_interrupts_and_quits_it(lab: &Lab) {
    lab.distrust();
    lab.run_command("a", "--unconfined").finish().exits(0);
    if let Some(trust) = lab.screens.trust {
        lab.answer("a", trust);
    }
    lab.shows("a", lab.screens.ready);

    let [allowed, refused] = ["allowed", "refused"].map(|name| lab.path(name));
    let guarded = [&allowed, &refused].map(|it| lab.agent.guarded_step(it.to_str().unwrap()));
    let [first, second] = guarded;
    let script =
        lab.play("a", [first, ask("Which colour?", ["Teal", "Mauve"]), Step::Hold, second]);
    lab.answer("a", lab.screens.allow);
    lab.answer("a", lab.screens.choose);
    script.release();
    assert!(script.results()[1].contains("Teal"), "{}", script.told());
    lab.answer("a", lab.screens.refuse);

    lab.play("a", [Step::Hold]).holds();
    lab.press("a", lab.screens.interrupt);
    lab.play("a", [Step::Fail(400)]);
    lab.shows("a", "The model has failed.");
    lab.submit("a", lab.screens.quit);
    lab.ends_well("a");
    assert!(allowed.exists() && !refused.exists());
}
