//! cargo and npm, which build and test a project with its own code.

use super::usage::{Program, Usage};

pub(super) const CARGO: &[Program] = &[
    ("cargo build", OF_CARGO),
    ("cargo check", OF_CARGO),
    ("cargo test", OF_CARGO),
    ("cargo clippy", OF_CARGO),
    ("cargo fmt", OF_CARGO),
];

pub(super) const NPM: &[Program] = &[
    ("npm test", OF_NPM),
    ("npm run build", OF_NPM),
    ("npm run lint", OF_NPM),
    ("npm run test", OF_NPM),
];

const OF_CARGO: Usage = Usage::EachWord(|word| is_harmless(word, CARGO_OPTIONS));
const OF_NPM: Usage = Usage::EachWord(|word| is_harmless(word, NPM_OPTIONS));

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
