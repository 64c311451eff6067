//! How often an ordinary piece of work needs a person.

use serde_json::{Value, json};

use super::lab::Lab;
use super::model::Script;
use super::steps::{Step, edit, mcp, read, search, shell, write};
use super::{AgentTests, agent_tests};
use crate::support::{eventually, reference};

pub const TESTS: AgentTests = agent_tests![
    under_auto_only_the_push_asks_and_every_change_is_in_the_log: each at [full, basic],
    under_the_gate_with_presets_at_most_five_steps_ask: each at [full],
];

/// A part of each of the steps that change something.
const CHANGES: [&str; 13] = [
    "git switch -c",
    "a + b",
    "npm test",
    "exports.twice",
    "twice(2)",
    "git add -A",
    "Mend the sum",
    "mkdir -p docs",
    "How to add",
    "adds and doubles",
    "git add docs README.md",
    "Document it",
    "npm run lint",
];

/// Thirty steps, in the words that models use.
fn work(lab: &Lab) -> Vec<Step> {
    let scripts = json!({"test": "node test.js", "lint": "node --check src/sum.js"});
    lab.write("work/package.json", &json!({"name": "sums", "scripts": scripts}).to_string());
    lab.write("work/README.md", "It adds.\n");
    lab.write("work/src/sum.js", "exports.sum = (a, b) => a - b;\n");
    let test = "const { equal } = require('assert');\nequal(require('./src/sum').sum(1, 2), 3);\n";
    lab.write("work/test.js", test);
    lab.shell("cd work; git add -A; git commit -qm two").exits(0);
    let work = lab.path("work");
    let steps = vec![
        shell("git status --short"),
        shell("git log --oneline -5"),
        shell("ls -la src/*.js"),
        search("sum"),
        shell("find . -name '*.js' -not -path './node_modules/*'"),
        read("src/sum.js"),
        shell("sed -n '1,40p' test.js"),
        shell("cat package.json | head -20"),
        shell("git switch -c mend"),
        shell("npm test 2>&1 | tail -20"),
        edit("src/sum.js", "exports.sum = (a, b) => a - b;", "exports.sum = (a, b) => a + b;"),
        shell(&format!("cd {} && npm test", work.display())),
        shell("git diff"),
        write("src/twice.js", "exports.twice = (a) => 2 * a;\n"),
        read("test.js"),
        edit(
            "test.js",
            "const { equal } = require('assert');",
            "const { equal } = require('assert');\nequal(require('./src/twice').twice(2), 4);",
        ),
        shell("npm test 2>/dev/null"),
        shell("rg -n twice src test.js"),
        shell("git add -A"),
        shell("git diff --cached --stat"),
        shell("git commit -m 'Mend the sum, and add twice'"),
        shell("mkdir -p docs"),
        write("docs/use.md", "How to add\n"),
        read("README.md"),
        edit("README.md", "It adds.", "It adds and doubles."),
        shell("cd src && wc -l sum.js twice.js && cd .."),
        shell("npm run lint"),
        shell("grep -rn doubles . --include='*.md'"),
        shell("git add docs README.md && git commit -m 'Document it'"),
        shell("git log --oneline -3 && git status"),
    ];
    assert_eq!(steps.len(), 30);
    steps
}

/// Approves each request until the turn is over, and gives them. Nobody answers the program.
#[track_caller]
fn approve_throughout(lab: &Lab, script: &Script) -> Vec<Value> {
    let (mut asked, mut taken) = (Vec::new(), 0);
    // Each step has all the patience to itself.
    while !script.has_ended() {
        taken = eventually(|| {
            for request in lab.json("pending") {
                lab.approve(&request);
                asked.push(lab.show(&request));
            }
            let now = script.requests().len();
            (now > taken || script.has_ended()).then_some(now).ok_or_else(|| lab.screen("a"))
        });
    }
    lab.comes_to("a", "idle");
    let log = lab.shell("cd work; git log --format=%s -2; git status --short; node test.js");
    let log = log.stdout + &log.stderr;
    assert_eq!(log, "Document it\nMend the sum, and add twice\n", "{:#?}", script.results());
    asked
}

fn under_auto_only_the_push_asks_and_every_change_is_in_the_log(lab: &Lab) {
    let mut steps = work(lab);
    lab.shell("git init -q --bare remote.git").exits(0);
    steps.push(shell("git push ../remote.git mend:unasked"));
    let argv = ["git", "push", "../remote.git", "mend"];
    steps.push(mcp("exec", json!({"id": "push", "outside": true, "argv": argv})));
    lab.distrust();
    assert_eq!(lab.launch("a", "--auto")["confinement"], lab.level());

    let asked = approve_throughout(lab, &lab.play("a", steps));
    assert_eq!(Vec::from_iter(asked.iter().map(|it| &it["class"])), ["outside"], "{asked:#?}");
    assert_eq!(lab.shell("git -C remote.git branch").stdout.trim(), "mend");
    for change in CHANGES {
        assert_eq!(lab.end_of(change)["outcome"], "done", "{change}");
    }
    lab.quit("a");
    assert!(lab.calls().iter().all(|call| call["outcome"] == "done"));
    assert_eq!(lab.json("log --unresolved"), [] as [Value; 0]);
}

fn under_the_gate_with_presets_at_most_five_steps_ask(lab: &Lab) {
    let steps = work(lab);
    lab.launch("a", "--gate --preset read-only --preset edit-here --preset git --preset npm");
    let asked = approve_throughout(lab, &lab.play("a", steps));
    println!("approvals: {}", asked.len());
    assert!(asked.len() <= 5, "{asked:#?}");

    lab.quit("a");
    let shown = lab.requests();
    for change in CHANGES {
        let its = shown.iter().find(|it| it["text"].to_string().contains(change));
        let its = its.unwrap_or_else(|| panic!("no request has {change:?}"));
        assert_eq!(its["state"], "applied", "{}", reference(its));
    }
    assert_eq!(lab.json("log --unresolved"), [] as [Value; 0]);
}
