//! The lines that agents write all day, and their neighbours that do more.

use serde_json::json;

use super::{reaches, reaches_by, subject};
use crate::model::approval::Class;
use crate::model::scope::{Preset, Protected, Rules};

fn runs(rules: Rules, line: &str) -> bool {
    let scopes = [Preset::ReadOnly, Preset::Git, Preset::Cargo].map(|it| it.scopes("/site"));
    let payload = json!({"command": line, "cwd": "/site"});
    !subject(payload.clone()).touches(&Protected::default())
        && reaches_by(rules, Class::Command, &scopes.concat(), payload)
}

#[track_caller]
fn presets(allowed: &[&str], asked: &[&str]) {
    for line in allowed.iter().chain(asked) {
        assert_eq!(runs(Rules::Current, line), allowed.contains(line), "{line}");
    }
}

#[test]
#[rustfmt::skip]
fn git_looks_and_commits_but_loses_nothing_and_stays_here() {
    presets(
        &[
            "git status -sb -uall", "git diff --stat HEAD~1 -- src", "git diff --cached -U5",
            "git log --oneline -10", "git log -n 3 --format='%h %s' main..HEAD", "git show HEAD:a",
            "git --no-pager diff", "git blame -L 1,5 a", "git grep -n -e a -- '*.rs'", "git remote -v",
            "git add -A && git commit -qm 'Fix it\n\nIt'\\''s done.' -m '- one'", "git branch -vv",
            "git branch fix", "git switch -c fix", "git switch -", "git checkout -b fix main",
            "git stash", "git stash push -u -m drop", "git stash pop", "git rev-parse --short HEAD",
        ],
        &[
            "git push", "git fetch", "git reset --hard", "git restore a", "git checkout a", "git clean -f",
            "git config a b", "git -c a=b status", "git --no-pager -c a=b log", "git remote add a b",
            "git diff --output=a", "git diff --out a", "git log -p --ext-diff", "git grep -nOvi a",
            "git log --grep -- --output=a", "git status --help", "git add -e", "git commit --amend",
            "git commit -anm a", "git commit -m a -t b", "git branch -D a", "git branch -vf a",
            "git branch -u a", "git switch -C a", "git switch --discard-changes a",
            "git checkout -b a -f", "git stash list -- --output=a", "git stash drop", "git stash -q clear", "git add src/*",
        ],
    );
}

#[test]
#[rustfmt::skip]
fn readers_have_no_option_that_writes_or_runs() {
    presets(
        &[
            "rg -n --hidden -g '!target' -A3 -trust 'a|b' src", "rg --files | sort -t: -k2 -rn | uniq -c",
            "rg -- --pre .", r"find . \( -name '*.rs' -o -mtime -1 \) -not -path './a/*' -print",
            "nl -ba a | sed -n '1,80p;120,$p'", r"sed -n '/^fn a\/b/,+5p' a",
            "sed -n 's/a;w/b/gp' a", "jq -r .a b | cut -d, -f1 | tr a b", "which a || true", "sleep 2",
        ],
        &[
            "rg --pre=a b", "rg --pre a b", "rg -nz a", "rg --hostname-bin=a b", "rg -e -- --pre=a",
            "find . -delete", r"find . -exec rm '{}' \;", "find . -fprint a", "find -- . -okdir a",
            "sed -i s/a/b/ c", "sed -n -i p a", "sed -n p -e 'w a'", "sed -n -f a", "sed -n 'w a'",
            "sed -n '1p;w a'", "sed -n '1p\nw a'", "sed -n 1e", "sed -n s/a/b/e", "sed -n 's/a/b/pw c'",
            "sed -n '/[/p;/]/w a/p'", "sed -n -- 'w a'", "sort -ro a", "sort --out=a",
            "sort --compress-program=a", "uniq a b", "uniq - b", "uniq -f 1 -- a b", "file -C",
        ],
    );
}

#[test]
fn a_scope_that_names_more_than_a_presets_command_allows_that_much_more() {
    let granted = |scope, line| reaches(Class::Command, &[scope], json!({"command": line}));
    assert!(granted("git stash drop", "git stash drop -q 1"));
    assert!(granted("git branch -D", "git branch -D a"));
    assert!(!granted("git commit --amend", "git commit --amend --no-verify"));
    assert!(!granted("uniq a", "uniq a b"));
}

#[test]
#[rustfmt::skip]
fn a_pattern_is_for_readers_and_cannot_become_an_option() {
    presets(
        &[
            "ls *", "wc -l *.rs src/**/*.r?", "cat .git/*", "rg a src/*.rs", "grep a ./* --include=*.rs",
            "grep a -- *", "sed -n 1p src/*", "find src/* -type f", r"git add '*' \?",
        ],
        &[
            "rg a *", "rg a ''*.rs", "grep a ?", "rg a -*", "rg a --p*", "rg -e* -- --pre=a", "rg -e a* -- --pre=b",
            "find * -type f", "find . -d*", "sort *", "uniq a*", "sed -n /a*/p", "l? a", "cargo test a*",
            "cd s* && ls", "ls [a]", "ls {a,b}", "ls *(e:a:)", "ls \u{e000}",
        ],
    );
}

#[test]
#[rustfmt::skip]
fn output_may_be_joined_or_dropped() {
    presets(
        &["cargo test 2>&1 | tail -5", "ls >/dev/null 2>&1&& ls 2> /dev/null; cat </dev/null", "echo a >&2"],
        &[
            "ls >a", "ls 2>&1 >a", "ls >/dev/null/../a", "ls >/dev/nullx", "ls >/dev/null'a'", "ls 2>&10",
            "ls &>/dev/null", "ls 2>&1 &", "ls; </dev/null", "ls\n </dev/null", "ls > >/dev/null a",
            "ls <>/dev/null", "sort 2>&1 -o a", "ls >/dev/null; rm a",
        ],
    );
}

#[test]
fn a_message_may_be_a_quoted_here_document() {
    let commit = |text: &str| format!("git commit -m \"$(cat <<'EOF'\n{text}\nEOF\n)\" && git log");
    let plain = commit("fix(a): it's \"done\"\n\n1) `b` costs $(c) \\ *\n\nBy: A <a@b.test>");
    presets(
        &[&plain],
        &[
            &commit("a\nEOF\nrm b"),
            &commit("EOF\nrm b"),
            &commit("a\nEOF)\"; rm b; \"$(cat <<'EOF'"),
            &commit("EO\\\nF\nrm b"),
            &commit("--amend"),
            &plain.replace("'EOF'", "EOF"),
            &plain.replace("'EOF'", "'EOF' | sh"),
            &plain.replace("git log", "rm b"),
        ],
    );
}

#[test]
#[rustfmt::skip]
fn a_line_may_move_within_its_directory() {
    presets(
        &["cd src && ls", "cd /site && cargo test", "cd ./a; cd b && git status", "git -C /site/a log", "cd a"],
        &[
            "cd && ls", "cd - && ls", "cd a b && ls", "cd .. && ls", "cd a; cd ..; ls", "cd /etc && ls",
            "cd /siteshop && ls", "cd out && ls", "cd loop && ls", "cd a || cd out; ls", "cd a && rm b",
            "git -C /etc log", "git -C out log", "git -C a -C /etc log", "git -C a push",
            "cd .git/hooks && cargo test", "cd .config && git add git/config",
        ],
    );
    assert!(!reaches(Class::Command, &["ls"], json!({"command": "cd a && ls"})));
    let arguments = json!({"argv": ["git", "-C", "a", "push"], "cwd": "/site"});
    assert!(!reaches(Class::Command, &["git push"], arguments));
}

#[test]
fn format_1_had_none_of_this() {
    let message = "git commit -m \"$(cat <<'EOF'\na\nEOF\n)\"";
    for line in ["ls *", "ls 2>&1", "ls >/dev/null", "cd a && ls", "git -C a log", message] {
        assert!(runs(Rules::Current, line) && !runs(Rules::Format1, line), "{line}");
    }
    assert!(runs(Rules::Format1, "find . -delete"));
}
