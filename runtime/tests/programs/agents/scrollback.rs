//! What an agent program has printed can be read later, as it can in tmux.

use std::collections::BTreeSet;

use super::lab::Lab;
use super::steps::Step;
use super::{AgentTests, agent_tests};
use crate::support::eventually;
use crate::tmux::Tmux;

pub const TESTS: AgentTests =
    agent_tests![a_long_answer_is_kept_through_a_resize: [claude_code, codex, gemini] at [full]];

fn items(text: &str) -> Vec<&str> {
    text.split_whitespace().filter(|word| word.starts_with("item1")).collect()
}

fn a_long_answer_is_kept_through_a_resize(lab: &Lab) {
    lab.launch("a", "--auto");
    let tmux = Tmux::new(lab);
    tmux.open("pane", 40, 120, "stepin attach a");
    let answer: String = (1000..1400).map(|nth| format!("- item{nth}\n")).collect();
    let histories = |agree: &dyn Fn(&str, &str) -> bool| {
        eventually(|| {
            let kept = lab.stepin("screen a --history").exits(0).stdout;
            let seen = tmux.run(&["capture-pane", "-pJt", "pane", "-S", "-"]);
            agree(&kept, &seen).then_some(()).ok_or(format!("kept:\n{kept}\nin tmux:\n{seen}"))
        });
    };
    lab.turn("a", [Step::Say(answer.clone())]);
    histories(&|kept, seen| items(kept) == items(&answer) && items(seen) == items(&answer));
    tmux.run(&["resize-window", "-t", "pane", "-y", "30", "-x", "90"]);
    lab.worker_has("a", serde_json::json!({ "rows": 30 }));
    lab.turn("a", [Step::Say("that was all".into())]);
    // As they draw anew, the programs themselves write over some lines, or print some again.
    histories(&|kept, seen| {
        let are_alike = BTreeSet::from_iter(items(kept)) == BTreeSet::from_iter(items(seen));
        kept.contains("that was all") && are_alike && items(kept).len() <= items(seen).len()
    });
}
