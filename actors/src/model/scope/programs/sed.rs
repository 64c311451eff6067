//! Scripts for `sed` that only print. Others can write files and run commands.

use crate::model::scope::script::is_pattern;

/// Whether the first operand, which is the script, has only `p`, `q`, `=` and plain `s` commands.
pub(super) fn only_prints(operands: &[&str]) -> bool {
    let Some(mut rest) = operands.first().copied() else { return true };
    if is_pattern(rest) || rest.contains('\n') {
        return false;
    }
    while !rest.is_empty() {
        let Some(after) = after_command(rest) else { return false };
        rest = after;
    }
    true
}

/// What follows one harmless command, with its addresses and its `;`.
fn after_command(script: &str) -> Option<&str> {
    let mut rest = after_address(script)?;
    if let Some(second) = rest.strip_prefix(',') {
        rest = after_address(second)?;
    }
    let rest = match rest.strip_prefix("s/") {
        Some(sides) => after_slash(after_slash(sides)?)?.trim_start_matches(['g', 'I', 'p']),
        None => rest.strip_prefix(['p', 'q', '='])?,
    };
    let rest = rest.trim_start_matches(' ');
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix(';') }
}

fn after_address(script: &str) -> Option<&str> {
    let script = script.trim_start_matches(' ');
    let rest = match script.strip_prefix('/') {
        Some(pattern) => after_slash(pattern)?,
        None => script.trim_start_matches(|c: char| c.is_ascii_digit() || "$+~".contains(c)),
    };
    Some(rest.trim_start_matches(' '))
}

/// What follows the `/` that ends `text`.
fn after_slash(text: &str) -> Option<&str> {
    let mut chars = text.chars();
    loop {
        match chars.next()? {
            '/' => return Some(chars.as_str()),
            '\\' => drop(chars.next()),
            // Versions differ on whether a `/` within brackets ends it.
            '[' => return None,
            _ => {}
        }
    }
}
