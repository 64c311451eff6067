//! A grant for requests like one that a person has read. In doubt, none is offered.

use std::path::{Path, PathBuf};
use std::time::Duration;

use stepin::approval::{Payload, Subject};
use stepin::records::Mode;
use stepin::{Authority, Class, Granting, Name, escape};
use stepin_actors::model::scope::{self, Scope};

use crate::cli::grants::READERS;
use crate::cli::output::{counted, roughly};

const BUDGET: u64 = 20;
const TIME: Duration = Duration::from_secs(30 * 60);

/// Programs whose second word, if it is among the tasks, says what they will do.
const BUILDERS: &[&str] = &["cargo", "git", "go", "make", "npm", "pnpm", "yarn"];
const TASKS: &[&str] = &["build", "check", "clippy", "fmt", "lint", "status", "test", "vet"];

#[derive(Clone)]
pub struct Offer {
    pub actor: Name,
    pub class: Class,
    pub scopes: Vec<String>,
    /// As it was when the person was shown the offer.
    pub authority: Authority,
}

impl Offer {
    pub fn raises_the_mode(&self) -> bool {
        self.authority.mode == Mode::HumanGated
    }

    pub fn granting(&self) -> Granting {
        let terms = Granting::new([&self.actor], BUDGET, TIME);
        self.scopes.iter().fold(terms, |terms, scope| terms.scope(self.class, scope))
    }

    /// All that a `y` would hand over.
    pub fn text(&self) -> String {
        let Self { actor, class, .. } = self;
        let reach = match class {
            Class::Command => "commands that begin with these words, in any directory:",
            Class::FileChange => "changes to any file below this directory:",
            Class::Http => "requests with any method and body, at or below this URL:",
            Class::Email | Class::Other => "calls of this tool, with any input:",
        };
        let scopes: String =
            self.scopes.iter().map(|scope| format!("        {}\n", escape(scope))).collect();
        let mut text = format!(
            "This grant would allow the request, and others like it, without asking you.\n\n\
             agent   {actor}\nclass   {class}\nscope   {reach}\n{scopes}\
             budget  {BUDGET} requests\ntime    {}\n",
            roughly(TIME.as_secs())
        );
        if self.raises_the_mode() {
            text += "\nThe mode is human-gated, in which grants allow nothing.\n\
                     Saying yes also sets the mode to policy, for every agent.\n";
            let now = jiff::Timestamp::now();
            let grants = self.authority.grants.values();
            let dormant = grants.filter(|grant| grant.is_live(now) && !grant.terms.shadow).count();
            if dormant > 0 {
                let dormant = counted(dormant as u64, "earlier grant");
                text += &format!("That puts {dormant} in force too: see `stepin grants`.\n");
            }
        }
        text
    }
}

/// Narrow scopes that reach `payload`. No directory is offered that holds one of `guarded`.
pub fn scopes(payload: &Payload, guarded: &[PathBuf]) -> Option<Vec<String>> {
    let subject = payload.subject();
    let mut scopes = match &subject {
        Subject::Argv(words) => vec![leading(words)?],
        Subject::Shell(line) => {
            scope::chain(line)?.iter().map(|words| leading(words)).collect::<Option<_>>()?
        }
        Subject::File(file) if file.starts_with('/') => {
            let directory = Path::new(file).parent()?.canonicalize().ok()?;
            let holds =
                |path: &PathBuf| path.canonicalize().is_ok_and(|p| p.starts_with(&directory));
            let is_wide = directory.parent().is_none() || guarded.iter().any(holds);
            vec![directory.to_str().filter(|_| !is_wide)?.to_owned()]
        }
        Subject::Request { url, .. } => vec![url.split(['?', '#']).next()?.to_owned()],
        Subject::Tool(name) => {
            // By its name alone, such a tool could run or write anything.
            let is_wide = ["command", "file_path", "notebook_path"]
                .iter()
                .any(|key| payload.value()["input"].get(key).is_some());
            vec![Some(name).filter(|_| !is_wide)?.to_owned()]
        }
        Subject::File(_) | Subject::Unbounded => return None,
    };
    scopes.sort();
    scopes.dedup();
    let parse = |text: &String| Scope::parse(payload.class(), text).ok();
    let parsed: Vec<_> = scopes.iter().map(parse).collect::<Option<_>>()?;
    let resolve = |file: &Path| Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?));
    scope::covers(&parsed, &subject, resolve).then_some(scopes)
}

/// All of a command's words, unless fewer are known to say what it does.
fn leading(words: &[String]) -> Option<String> {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let kept = match &words[..] {
        [program, ..] if READERS.contains(program) => 1,
        [program, task, ..] if BUILDERS.contains(program) && TASKS.contains(task) => 2,
        // A program's name alone, such as `sh`, bounds nothing.
        [] | [_] => return None,
        _ => words.len(),
    };
    shlex::try_join(words[..kept].iter().copied()).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_scope_is_narrow_or_is_not_offered() {
        let home = tempfile::tempdir().unwrap();
        let (home, source) =
            (home.path().to_owned(), home.path().canonicalize().unwrap().join("src"));
        std::fs::create_dir(&source).unwrap();
        let cases: [(Value, &[&str]); 11] = [
            (json!({ "command": "cargo test -q | tail -3" }), &["cargo test", "tail"]),
            (json!({ "argv": ["sh", "-c", "echo a b"] }), &["sh -c 'echo a b'"]),
            (json!({ "command": "sudo rm -r x" }), &["sudo rm -r x"]),
            (json!({ "command": "cat x | sh" }), &[]),
            (json!({ "command": "echo $(id)" }), &[]),
            (json!({ "command": "ls", "dangerouslyDisableSandbox": true }), &[]),
            (json!({ "file": source.join("a.rs"), "content": "" }), &[source.to_str().unwrap()]),
            (json!({ "file": home.join(".bashrc"), "content": "" }), &[]),
            (json!({ "method": "GET", "url": "https://a.example/b?c" }), &["https://a.example/b"]),
            (json!({ "tool": "mcp__shop__find", "input": {} }), &["mcp__shop__find"]),
            (json!({ "tool": "Bash", "input": { "command": "ls", "new": 1 } }), &[]),
        ];
        for (value, wanted) in cases {
            let payload = Payload::from_value(value.clone()).unwrap();
            let offered = scopes(&payload, std::slice::from_ref(&home)).unwrap_or_default();
            assert_eq!(offered, wanted, "{value}");
        }
    }
}
