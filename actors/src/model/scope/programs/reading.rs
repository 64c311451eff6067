//! Programs that list, search and read, and their options that do no more.

use super::sed;
use super::usage::{Program, Usage};
use crate::model::scope::script::{could_be_option, is_pattern};

pub(super) const ALL: &[Program] = &[
    ("ls", Usage::Any),
    ("cat", Usage::Any),
    ("head", Usage::Any),
    ("tail", Usage::Any),
    ("wc", Usage::Any),
    ("grep", Usage::options(GREP)),
    ("rg", Usage::options(RG)),
    ("find", Usage::EachWord(only_finds)),
    ("sed -n", Usage::Options("-nErsz", sed::only_prints)),
    ("pwd", Usage::Any),
    ("stat", Usage::Any),
    ("file", Usage::options("-bhiL --brief --mime --mime-type")),
    ("du", Usage::Any),
    ("diff", Usage::options(DIFF)),
    ("cmp", Usage::Any),
    ("sort", Usage::options(SORT)),
    ("uniq", Usage::Options("-cdDiuz -fsw= --count --ignore-case --repeated --unique", is_one)),
    ("cut", Usage::Any),
    ("nl", Usage::Any),
    ("tr", Usage::Any),
    ("jq", Usage::Any),
    ("basename", Usage::Any),
    ("dirname", Usage::Any),
    ("readlink", Usage::Any),
    ("realpath", Usage::Any),
    ("which", Usage::Any),
    ("echo", Usage::Any),
    ("true", Usage::Any),
    ("sleep", Usage::Any),
];

/// Some systems and agent programs put ugrep in grep's place, which has options that run.
const GREP: &str = "-0123456789abcEFGhHiIlLnoPqrRsvwxzZ -ABCefm= --after-context= --basic-regexp \
    --before-context= --binary-files= --byte-offset --color --colour --context= --count \
    --dereference-recursive --exclude= --exclude-dir= --extended-regexp --file= \
    --files-with-matches --files-without-match --fixed-strings --ignore-case --include= \
    --invert-match --line-buffered --line-number --line-regexp --max-count= --no-filename \
    --no-messages --null --only-matching --perl-regexp --quiet --recursive --regexp= --text \
    --version --with-filename --word-regexp";

/// Not `--pre`, `--hostname-bin` or `-z`, which run other programs.
const RG: &str = "-.0abcFHiIlLnNopPqsSuUvVwx -ABCdefgjmMrtT= --after-context= --before-context= \
    --case-sensitive --color= --column --context= --count --count-matches --file= --files \
    --files-with-matches --files-without-match --fixed-strings --follow --glob= --heading \
    --hidden --iglob= --ignore-case --invert-match --json --line-number --line-regexp \
    --max-columns= --max-count= --max-depth= --max-filesize= --multiline --multiline-dotall \
    --no-config --no-filename --no-heading --no-ignore --no-ignore-vcs --no-line-number \
    --no-messages --null --only-matching --pcre2 --quiet --regexp= --replace= --smart-case \
    --sort= --sortr= --stats --text --trim --type= --type-list --type-not= --version --vimgrep \
    --with-filename --word-regexp";

/// Not `-l`, which runs `pr`.
const DIFF: &str = "-abBcdEiNpqrstTuwyZ -CIUWx= --brief --color --context --exclude= \
    --ignore-all-space --ignore-blank-lines --ignore-case --ignore-space-change --label= \
    --new-file --recursive --report-identical-files --side-by-side --strip-trailing-cr \
    --suppress-common-lines --text --unified --width=";

/// Not `-o`, `-T` or `--compress-program`.
const SORT: &str = "-bcCdfghiMnrRsuVz -kt= --field-separator= --human-numeric-sort --ignore-case \
    --key= --numeric-sort --reverse --stable --unique --version-sort";

/// Not `-delete`, `-exec`, `-ok`, or those that print to a file.
const FIND: &str = "-H -L -P -a -amin -and -atime -cmin -ctime -depth -empty -executable -false \
    -group -iname -ipath -iregex -links -lname -ls -maxdepth -mindepth -mmin -mount -mtime -name \
    -newer -newermt -not -o -or -path -perm -print -print0 -printf -prune -quit -readable -regex \
    -regextype -size -true -type -user -wholename -writable -xdev -xtype";

fn only_finds(word: &str) -> bool {
    let is_number = word.strip_prefix('-').is_some_and(|it| it.starts_with(char::is_numeric));
    !could_be_option(word) || is_number || FIND.split(' ').any(|it| it == word)
}

/// `uniq` writes to a second file. zsh may make several of a word with `^`.
fn is_one(files: &[&str]) -> bool {
    files.len() <= 1 && !files.iter().any(|file| is_pattern(file) || file.contains('^'))
}
