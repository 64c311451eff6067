//! Lines as agents write them: plain commands, with the few additions that can do no harm.
//!
//! Those are taken out first, and what is left must be a [`chain`](shell::chain) of plain commands.

use super::shell;

/// Stands in a word for an unquoted `*` or `?`. It is one of Unicode's characters for private use.
const WILDCARD: char = '\u{e000}';

/// The redirections that reach no file. Not `&>`, which `sh` reads as "in the background".
const REDIRECTIONS: [&str; 3] = ["2>&1", "1>&2", ">&2"];
const TO_NOWHERE: [&str; 4] = [">", "1>", "2>", "<"];

/// How Claude Code quotes a text of several lines, such as a commit's message.
const TEXT_OPENING: &str = "\"$(cat <<'EOF'\n";

/// A line with those additions taken out.
pub(super) struct Script(String);

impl Script {
    pub(super) fn read(line: &str) -> Option<Self> {
        if line.len() > shell::MAX_LINE_BYTES || is_pattern(line) {
            return None;
        }
        let (mut plain, mut rest, mut quote) = (String::new(), line, None);
        // A redirection that has no command before it runs one of zsh's choosing.
        let mut is_in_command = false;
        while let Some(c) = rest.chars().next() {
            let (here, mut chars) = (rest, rest[c.len_utf8()..].chars());
            match (quote, c) {
                (Some(open), _) if c == open => quote = None,
                (Some('\''), _) => {}
                (_, '\\') => {
                    plain.extend([c, chars.next()?]);
                    rest = chars.as_str();
                    continue;
                }
                (Some(_), _) => {}
                (None, '"') if here.starts_with(TEXT_OPENING) => {
                    let (text, after) = text(&here[TEXT_OPENING.len()..])?;
                    push_quoted(&mut plain, text);
                    rest = after;
                    continue;
                }
                (None, '\'' | '"') => quote = Some(c),
                (None, ' ') if is_in_command => {
                    chars = after_redirection(chars.as_str()).unwrap_or(chars.as_str()).chars();
                }
                (None, ' ' | '\t') => {}
                (None, _) => is_in_command = !"\n;&|".contains(c),
            }
            plain.push(if quote.is_none() && "*?".contains(c) { WILDCARD } else { c });
            rest = chars.as_str();
        }
        Some(Self(plain))
    }

    /// The words of each command.
    pub(super) fn commands(&self) -> Option<Vec<Vec<String>>> {
        shell::chain(&self.0)
    }

    pub(super) fn is_same_in_any_shell(&self) -> bool {
        shell::is_same_in_any_shell(&self.0)
    }
}

/// Whether a shell puts the names of files in this word's place.
pub(super) fn is_pattern(word: &str) -> bool {
    word.contains(WILDCARD)
}

/// Whether a program could take it, or a file's name that it matches, for an option.
pub(super) fn could_be_option(word: &str) -> bool {
    // A message may be a list.
    word.starts_with(['-', WILDCARD]) && word != "-" && !word.starts_with("- ")
}

/// What follows the harmless redirection with which `rest` begins.
fn after_redirection(rest: &str) -> Option<&str> {
    let to_nowhere = TO_NOWHERE
        .iter()
        .find_map(|it| rest.strip_prefix(it)?.trim_start_matches(' ').strip_prefix("/dev/null"));
    to_nowhere
        .or_else(|| REDIRECTIONS.iter().find_map(|it| rest.strip_prefix(it)))
        .filter(|after| after.is_empty() || after.starts_with([' ', '\n', ';', '&', '|']))
}

/// The text that follows a [`TEXT_OPENING`], and what follows its closing.
fn text(rest: &str) -> Option<(&str, &str)> {
    let (text, closing) = rest.split_once("\nEOF\n")?;
    let after = closing.trim_start_matches(' ').strip_prefix(")\"")?;
    // bash also ends it at `EOF)`, and some versions join a line that ends in `\` to the next.
    let is_plain = |line: &str| !line.starts_with("EOF") && !line.ends_with('\\');
    text.split('\n').all(is_plain).then_some((text.trim_end_matches('\n'), after))
}

fn push_quoted(line: &mut String, text: &str) {
    line.push('"');
    for c in text.chars() {
        line.extend("\"$`\\".contains(c).then_some('\\'));
        line.push(c);
    }
    line.push('"');
}
