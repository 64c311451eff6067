//! Scopes over commands. A line is read by `brush-parser`, a parser of bash.
//!
//! That parser recurses and backtracks, so nothing that could nest is let through to it. None of
//! that could have matched anyway.

use brush_parser::ast::{
    AndOr, Command, CommandPrefixOrSuffixItem, CompoundListItem, SeparatorOperator, Word,
};
use brush_parser::word::{WordPiece, WordPieceWithSource};
use brush_parser::{ParserOptions, Token};
use serde::{Deserialize, Serialize};

use super::ScopeError;

pub(super) const MAX_LINE_BYTES: usize = 16 << 10;
/// The reserved words that open a compound command or wrap another command.
const OPENERS: [&str; 9] =
    ["if", "while", "until", "for", "select", "case", "function", "coproc", "time"];

/// The words with which a command must begin, quoted as for a shell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct LeadingWords {
    written: String,
    words: Vec<String>,
}

impl LeadingWords {
    /// The words as they were written.
    pub fn as_str(&self) -> &str {
        &self.written
    }

    /// How many words they are, if `command` begins with them.
    pub(super) fn begin(&self, command: &[String]) -> Option<usize> {
        command.starts_with(&self.words).then_some(self.words.len())
    }
}

impl TryFrom<String> for LeadingWords {
    type Error = ScopeError;

    fn try_from(written: String) -> Result<Self, ScopeError> {
        let only = chain(&written).and_then(|parts| parts.try_into().ok());
        let [words]: [Vec<String>; 1] = only.ok_or(ScopeError::Command)?;
        Ok(Self { written, words })
    }
}

impl From<LeadingWords> for String {
    fn from(words: LeadingWords) -> Self {
        words.written
    }
}

/// The words of each command in `line`, if it is one or more plain commands and nothing else.
pub(super) fn chain(line: &str) -> Option<Vec<Vec<String>>> {
    if line.len() > MAX_LINE_BYTES || !is_literal(line) {
        return None;
    }
    let options = ParserOptions::default();
    let tokens = brush_parser::uncached_tokenize_str(line, &options.tokenizer_options()).ok()?;
    if opens_compound(&tokens) {
        return None;
    }
    let program = brush_parser::parse_tokens(&tokens, &options).ok()?;

    let mut parts = Vec::new();
    for item in program.complete_commands.iter().flat_map(|list| &list.0) {
        let CompoundListItem(list, SeparatorOperator::Sequence) = item else {
            return None;
        };
        let rest = list.additional.iter().map(|(AndOr::And(next) | AndOr::Or(next))| next);
        for command in [&list.first].into_iter().chain(rest).flat_map(|pipeline| &pipeline.seq) {
            parts.push(words(command, &options)?);
        }
    }
    (!parts.is_empty()).then_some(parts)
}

/// Whether every character stands for itself, or quotes, or joins commands.
///
/// The parser reports globs and braces as plain text, so only this keeps them out.
fn is_literal(line: &str) -> bool {
    if line.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
        return false;
    }
    let mut chars = line.chars();
    let mut quote = None;
    let mut previous = ' ';
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '$' | '`') => return false,
            (_, '\\') => match chars.next() {
                // A line may be continued between words, but not within one.
                Some('\n') if quote.is_none() && previous == ' ' => continue,
                Some('\n') | None => return false,
                Some(_) => {}
            },
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(c),
            // `HEAD~1` is literal, while `~` and `a=~` are not.
            (None, '~') if previous.is_ascii_alphanumeric() => {}
            // zsh expands `=name` to a path.
            (None, '=') if " \t\n;&|".contains(previous) => return false,
            (None, _) if "~*?[]{}()<>!#".contains(c) => return false,
            (None, _) => {}
        }
        previous = c;
    }
    quote.is_none()
}

/// Whether zsh and fish, with any options, and a shell that has a history, would all find the
/// words in `line` that [`chain`] does.
pub(super) fn is_same_in_any_shell(line: &str) -> bool {
    let mut chars = line.chars().peekable();
    let mut quote = None;
    // The word so far, without its quotes.
    let mut word = String::new();
    while let Some(c) = chars.next() {
        match (quote, c, chars.peek()) {
            // fish has `\'` for a quote within quotes, and zsh may have `''`.
            (Some('\''), '\\' | '\'', Some('\'')) => return false,
            (Some(open), ..) if c == open => quote = None,
            // fish reads `\x2d` as a dash.
            (None, '\\', Some(next)) if next.is_ascii_alphanumeric() => return false,
            (None | Some('"'), '\\', _) => word.extend(chars.next().filter(|next| *next != '\n')),
            (Some('"'), '!', Some(next)) if !next.is_ascii_whitespace() => return false,
            (Some(_), ..) => word.push(c),
            (None, '\'' | '"', _) => quote = Some(c),
            (None, ' ' | '\t' | '\n' | ';' | '&' | '|', _) => word.clear(),
            // zsh expands `""=name` to a path too, and may do so for `a==name` and `a=b:=name`.
            (None, '=', _) if word.is_empty() || word.ends_with(['=', ':']) => return false,
            // zsh may take it for "every file but". What follows `HEAD` cannot become an option.
            (None, '^', _) if !word.starts_with(char::is_alphanumeric) => return false,
            // Which of these part words depends on the locale.
            (None, ..) if c.is_whitespace() => return false,
            (None, ..) => word.push(c),
        }
    }
    true
}

fn opens_compound(tokens: &[Token]) -> bool {
    let mut commands = tokens.split(|token| matches!(token, Token::Operator(..)));
    commands.any(|words| words.first().is_some_and(|word| OPENERS.contains(&word.to_str())))
}

fn words(command: &Command, options: &ParserOptions) -> Option<Vec<String>> {
    let Command::Simple(simple) = command else {
        return None;
    };
    if simple.prefix.is_some() {
        return None;
    }
    let arguments = simple.suffix.iter().flat_map(|suffix| &suffix.0).map(|item| match item {
        // After the command's name, `a=b` is only an argument.
        CommandPrefixOrSuffixItem::Word(word)
        | CommandPrefixOrSuffixItem::AssignmentWord(_, word) => Some(word),
        _ => None,
    });
    let read =
        |word: Option<&Word>| unquote(&brush_parser::word::parse(&word?.value, options).ok()?);
    [simple.word_or_name.as_ref()].into_iter().chain(arguments).map(read).collect()
}

fn unquote(pieces: &[WordPieceWithSource]) -> Option<String> {
    let text = |piece: &WordPieceWithSource| match &piece.piece {
        WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => Some(text.clone()),
        WordPiece::EscapeSequence(escaped) => escaped.strip_prefix('\\').map(str::to_owned),
        WordPiece::DoubleQuotedSequence(inner) => unquote(inner),
        _ => None,
    };
    pieces.iter().map(text).collect()
}
