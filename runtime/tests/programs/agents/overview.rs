//! A day with several agents, in tmux.

use super::lab::Lab;
use super::steps::{Step, ask, mcp, shell};
use super::{AgentTests, agent_tests};
use crate::support::{Launch, eventually, until};
use crate::tmux::Tmux;

pub const TESTS: AgentTests = agent_tests![
    six_in_worktrees_are_started_answered_read_and_removed_with_no_name_typed: [claude_code] at [full],
    the_default_keys_mean_nothing_to_it: each at [full],
];

struct Person<'a>(Tmux<'a>);

impl Person<'_> {
    fn press(&self, keys: &[&str]) {
        self.0.press("day", keys);
    }

    /// Presses a key, reads what that asks, and presses on.
    #[track_caller]
    fn answer(&self, key: &str, asked: &str, keys: &[&str]) {
        self.press(&[key]);
        self.sees(asked);
        std::thread::sleep(std::time::Duration::from_millis(130));
        self.press(keys);
    }

    fn screen(&self) -> String {
        self.0.run(&["capture-pane", "-pt", "day"])
    }

    #[track_caller]
    fn sees(&self, wanted: &str) -> String {
        eventually(|| {
            Some(self.screen())
                .filter(|it| it.contains(wanted))
                .ok_or_else(|| format!("no {wanted}:\n{}", self.screen()))
        })
    }
}

fn six_in_worktrees_are_started_answered_read_and_removed_with_no_name_typed(lab: &Lab) {
    let mut server = lab.as_user("tmux");
    let person = Person(Tmux::new(lab));
    server.current_dir(lab.path("")).args([
        "-u",
        "-f",
        "tmux.conf",
        "-S",
        "tmux.sock",
        "start-server",
    ]);
    server.finish().exits(0);
    person.0.open("day", 50, 180, "cd work; stepin; echo left $?; cat");
    person.sees("No worker yet");

    let long = String::from_iter((1..=2600).map(|nth| format!("line {nth} of the report\n\n")));
    let scripts = Vec::from_iter((0..6).map(|nth| {
        let work =
            shell(&format!("echo {nth} >part-{nth}; git add .; git commit -qm 'Part {nth}'"));
        let asking = match nth % 2 {
            0 => mcp("exec", serde_json::json!({"id": "a", "outside": true, "argv": ["true"]})),
            _ => ask("Which colour?", ["Teal", "Mauve"]),
        };
        let report = (nth == 5).then(|| Step::Say(long.clone()));
        let script = lab.script([Step::Hold, work, asking].into_iter().chain(report));
        person.press(&["c"]);
        person.sees(&format!("stepin run --worktree --auto {}", lab.agent.command()));
        person.press(&["Enter"]);
        person.sees(&format!(" {} worker", nth + 1));
        let is_selected_and_idle = |line: &str| line.starts_with('❯') && line.contains(" idle ");
        until("it is ready", || person.screen().lines().any(is_selected_and_idle));
        person.answer("i", "Prompt for", &[&script.prompt, "Enter"]);
        script.holds();
        script
    }));
    scripts.iter().for_each(|script| script.release());
    until("all six ask", || person.screen().matches(" waiting ").count() == 6);

    person.press(&["Home"]);
    for left in (0..3).rev() {
        person.sees("y approve");
        person.press(&["y"]);
        until("it is approved", || person.screen().matches("approval: true").count() == left);
    }
    person.press(&["S-F5", "Enter"]);
    for left in (0..3).rev() {
        until("it is attached", || {
            !person.screen().contains("WANTS") && person.screen().contains("Which colour?")
        });
        person.sees(lab.screens.choose.shown);
        person.press(&["Enter"]);
        let is_waiting = |it: &&serde_json::Value| it["activity"] == "waiting";
        until("it is answered", || lab.json("ls").iter().filter(is_waiting).count() == left);
        person.press(&[if left > 0 { "S-F5" } else { "F5" }]);
    }
    until("all are done", || scripts.iter().all(|script| script.has_ended()));
    until("their lines are counted", || person.screen().matches("+1 -0").count() == 6);

    // It was the last to be started, and its screen says which it is.
    person.press(&["/idle -6", "Enter"]);
    person.sees("line 2600 of");
    person.press(&["h", "/", "line 7 of", "Enter"]);
    assert!(person.sees("Match 1 of").contains("line 8 of the report"));
    person.press(&["q", "/", "C-u", "Enter"]);

    for left in (0..6).rev() {
        person.answer("d", "y yes", &["y"]);
        until("it is removed", || lab.json("ls").len() == left);
        person.sees("Removed");
    }
    person.sees("No worker yet");
    person.press(&["q"]);
    person.sees("left 0");
    assert_eq!(lab.shell("git -C work worktree list").stdout.lines().count(), 1);
    assert_eq!(lab.shell("git -C work log --all --format=%s").stdout.matches("Part").count(), 6);
    person.0.run(&["kill-server"]);
}

fn the_default_keys_mean_nothing_to_it(lab: &Lab) {
    lab.launch("a", "--auto");
    lab.turn("a", []);
    lab.press("a", &["zq"]);
    let before = lab.shows("a", "zq");
    lab.press("a", &["\x1b[15;2~", "\x1b[15~", "cd"]);
    let words = |screen: &str| screen.split_whitespace().count();
    assert_eq!(words(&lab.shows("a", "zqcd")), words(&before));
}
