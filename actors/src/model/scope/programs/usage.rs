//! Holding a program's arguments to a list of what it may be given.

use crate::model::scope::script::{could_be_option, is_pattern};

/// The words that name a command, and what may follow them.
pub(super) type Program = (&'static str, Usage);

#[derive(Clone, Copy)]
pub(super) enum Usage {
    /// It has no option that writes or runs.
    Any,
    /// Each word is judged alone.
    EachWord(fn(&str) -> bool),
    /// These options, in the usual syntax, and operands that pass the test.
    ///
    /// `-abc` lists three letters. After an option, `=` says that it needs a value, and `*` that
    /// the rest of its word is one. Any long option may have a value behind `=`.
    Options(&'static str, fn(&[&str]) -> bool),
}

#[derive(PartialEq)]
enum Takes {
    Nothing,
    RestOfWord,
    Value,
}

impl Usage {
    /// These options, and any operands.
    pub(super) const fn options(options: &'static str) -> Self {
        Self::Options(options, |_| true)
    }

    pub(super) fn with_any_operands(self) -> Self {
        match self {
            Self::Options(options, _) => Self::options(options),
            Self::Any | Self::EachWord(_) => self,
        }
    }

    pub(super) fn admits(self, arguments: &[String]) -> bool {
        match self {
            Self::Any => true,
            Self::EachWord(is_harmless) => arguments.iter().all(|word| is_harmless(word)),
            Self::Options(options, are_harmless) => {
                operands(arguments, options).is_some_and(|operands| are_harmless(&operands))
            }
        }
    }
}

/// What is neither an option nor its value, unless some option is not among `options`.
fn operands<'a>(arguments: &'a [String], options: &str) -> Option<Vec<&'a str>> {
    let (mut words, mut operands) = (arguments.iter().map(String::as_str), Vec::new());
    while let Some(word) = words.next() {
        if word == "--" {
            operands.extend(&mut words);
        } else if !could_be_option(word) {
            operands.push(word);
        } else if needs_next_word(word, options)? {
            // Versions differ in which values they need, and a pattern may give no word or many.
            if words.next().is_some_and(|value| could_be_option(value) || is_pattern(value)) {
                return None;
            }
        }
    }
    Some(operands)
}

/// `None` if `word` has an option that is not among `options`.
fn needs_next_word(word: &str, options: &str) -> Option<bool> {
    let listed = options.split(' ').map(|it| match (it.strip_suffix('='), it.strip_suffix('*')) {
        (Some(name), _) => (name, Takes::Value),
        (_, Some(name)) => (name, Takes::RestOfWord),
        _ => (it, Takes::Nothing),
    });
    if word.starts_with("--") {
        let name = word.split('=').next()?;
        let (_, takes) = listed.clone().find(|(it, _)| *it == name)?;
        return Some(takes == Takes::Value && name == word);
    }
    // As a pattern, `-e*` could give `-e` alone, which takes the next word.
    let mut letters = word.strip_prefix('-').filter(|it| !is_pattern(it))?.chars();
    while let Some(letter) = letters.next() {
        let has_it = |it: &str| letter != '-' && !it.starts_with("--") && it.contains(letter);
        match listed.clone().find(|(it, _)| has_it(it))?.1 {
            Takes::Nothing => {}
            Takes::RestOfWord => break,
            Takes::Value => return Some(letters.as_str().is_empty()),
        }
    }
    Some(false)
}
