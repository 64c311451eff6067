//! A worker's changes, for a terminal.

use std::io;

use anstyle::{AnsiColor, Style};
use stepin::words::counted;
use stepin::{Bytes, ChangedFile, Diff, escape};

use super::output::{BAD, BOLD, Cell, DIM, GOOD, Output, PLAIN, path_in_words};

const HUNK: Style = AnsiColor::Cyan.on_default();

pub fn print_patch(patch: &Bytes, out: &mut Output) -> io::Result<()> {
    let mut is_in_hunk = false;
    for line in String::from_utf8_lossy(&patch.0).split_terminator('\n') {
        is_in_hunk = line.starts_with("@@") || is_in_hunk && !line.starts_with("diff ");
        let (style, sign) = match line.bytes().next() {
            _ if !is_in_hunk => (BOLD, 0),
            Some(b'+') => (GOOD, 1),
            Some(b'-') => (BAD, 1),
            Some(b' ') => (PLAIN, 1),
            Some(b'@') => (HUNK, 0),
            _ => (DIM, 0),
        };
        // Indentation hides nothing, and code cannot be read without it. Git ends some paths in a
        // tab.
        let line = if is_in_hunk { line } else { line.trim_end_matches('\t') };
        let text = line[sign..].trim_start_matches([' ', '\t']);
        let margin = &line[..line.len() - text.len()];
        out.line(out.paint(style, format_args!("{margin}{}", escape(text))))?;
    }
    Ok(())
}

pub fn print_files(Diff { files, work, .. }: &Diff, out: &mut Output) -> io::Result<()> {
    out.table(&[], &Vec::from_iter(files.iter().map(row)))?;
    let (added, removed) = (format!("+{}", work.added), format!("-{}", work.removed));
    let (added, removed) = (out.paint(GOOD, added), out.paint(BAD, removed));
    let files = counted(files.len() as u64, "file");
    out.line(format_args!("{files} on {}: {added} {removed}", escape(&work.branch)))
}

fn row(ChangedFile { path, from, added, removed, .. }: &ChangedFile) -> Vec<Cell> {
    let from = from.as_ref().map(|from| format!("{} => ", path_in_words(from)));
    let path = (PLAIN, from.unwrap_or_default() + &path_in_words(path));
    match added.zip(*removed) {
        Some((added, removed)) => {
            vec![(GOOD, format!("+{added}")), (BAD, format!("-{removed}")), path]
        }
        None => vec![(DIM, "binary".into()), (PLAIN, String::new()), path],
    }
}
