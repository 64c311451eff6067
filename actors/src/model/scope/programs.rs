//! The commands of the presets, and which further words leave each doing what its name says.

/// Programs that only read. Not `find`, `sort`, `rg` or `git diff`: each has many options that
/// write or run.
pub const READERS: &[&str] =
    &["ls", "cat", "head", "tail", "wc", "grep", "pwd", "stat", "du", "diff", "echo"];
/// git's everyday work within one repository.
pub const GIT: &[&str] = &["git status", "git rev-parse", "git ls-files"];
/// cargo's building, testing and linting.
pub const CARGO: &[&str] =
    &["cargo build", "cargo check", "cargo test", "cargo clippy", "cargo fmt"];
/// npm's building, testing and linting.
pub const NPM: &[&str] = &["npm test", "npm run build", "npm run lint", "npm run test"];

/// The readers' only options that write or run: a letter, and long names.
const NOT_READING: &[(&str, char, &[&str])] = &[
    ("diff", 'l', &["paginate"]),
    // These are ugrep's, which some systems and agent programs put in grep's place.
    ("grep", 'Q', &["-", "config", "filter", "pager", "query", "save-config", "view"]),
];

/// Those of cargo, and after `--` of tests, lints and rustfmt, that name no program, settings or
/// place to write. A `*` stands for a value in the same word.
const CARGO_OPTIONS: &str = "-- -h -q -r -v -vv -A* -D* -F* -W* -j* -p* --all --all-features \
    --all-targets --allow --bench --benches --bin --bins --check --color --deny --doc --exact \
    --example --examples --exclude --features --forbid --format --frozen --help --ignored \
    --include-ignored --jobs --keep-going --lib --list --locked --message-format --no-capture \
    --no-default-features --no-deps --no-fail-fast --no-run --nocapture --offline --package \
    --profile --quiet --release --show-output --skip --test --test-threads --tests --verbose \
    --warn --workspace";

/// The same for npm, where any setting is an option, and for the usual runners of tests.
const NPM_OPTIONS: &str = "-- -q -s -t --ci --coverage --grep --if-present --quiet --run \
    --runInBand --silent --testNamePattern --verbose --watch --watchAll --workspaces";

/// Whether the words after the first `granted` keep a preset's command to its purpose. Any other
/// command's words are not judged.
pub(super) fn keeps_to_its_purpose(words: &[String], granted: usize) -> bool {
    let further = &words[granted..];
    let is_among = |commands: &[&str]| {
        commands.iter().any(|command| {
            let mut words = words.iter();
            command.split(' ').all(|word| words.next().is_some_and(|it| it == word))
        })
    };
    match [(CARGO, CARGO_OPTIONS), (NPM, NPM_OPTIONS)].iter().find(|(them, _)| is_among(them)) {
        Some((_, options)) => further.iter().all(|word| is_harmless(word, options)),
        None => !writes_or_runs(&words[0], further),
    }
}

/// Whether the command is one of [`READERS`], and does only read.
pub(super) fn only_reads(words: &[String]) -> bool {
    READERS.contains(&words[0].as_str()) && keeps_to_its_purpose(words, 1)
}

fn is_harmless(word: &str, options: &str) -> bool {
    if !word.starts_with('-') {
        // rustc reads more options from `@file`, and rustfmt rewrites any file that it is given.
        return !word.starts_with(['@', '/']) && !word.contains("..");
    }
    let name = word.split_once('=').filter(|_| word.starts_with("--")).map_or(word, |it| it.0);
    let names = |option: &str| match option.strip_suffix('*') {
        Some(start) => word.starts_with(start),
        None => option == name,
    };
    options.split(' ').any(names)
}

fn writes_or_runs(program: &str, arguments: &[String]) -> bool {
    let Some((_, letter, names)) = NOT_READING.iter().find(|(it, ..)| *it == program) else {
        return false;
    };
    arguments.iter().any(|word| match word.strip_prefix("--") {
        Some("") => false,
        Some(long) => {
            let long = long.split('=').next().unwrap_or_default();
            // A long option may be cut short.
            names.iter().any(|name| name.starts_with(long) || long.starts_with(name))
        }
        None => word.starts_with('-') && word.contains(*letter),
    })
}
