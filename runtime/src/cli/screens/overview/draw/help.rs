//! What a newcomer is told.

use ratatui::style::Stylize;
use ratatui::text::{Line, Span, Text};

use crate::cli::config::Shortcuts;
use crate::cli::screens::fullscreen::KEY;

pub fn first_steps() -> Text<'static> {
    let with_key = |before, key, after| {
        Line::from(vec![Span::raw(before), Span::styled(key, KEY), Span::raw(after)])
    };
    Text::from(vec![
        Line::default(),
        "  No worker yet.".bold().into(),
        Line::default(),
        with_key("  Press ", "c", " to start one in this directory, or from a project's shell:"),
        Line::default(),
        "      stepin run --auto claude               or codex, gemini, opencode".into(),
        "      stepin run --worktree --auto claude    in a git worktree of its own".into(),
        "      stepin run bash                        any other program".into(),
        Line::default(),
        "  Each works freely in its project, and asks you before it reaches further.".into(),
        "  It runs on when you leave, and those that need you are listed first.".into(),
    ])
}

pub fn keys(keys: Shortcuts) -> Text<'static> {
    let (overview, next, detach) =
        (keys.overview.to_string(), keys.next.to_string(), keys.detach.to_string());
    let rows = [
        ("", "In the overview"),
        ("↑ ↓ j k", "select a worker. PgUp, PgDn, Home and End go further"),
        ("Enter", "attach to it"),
        ("i", "send it a prompt"),
        ("Tab ← →", "its request, its screen, its log or its history"),
        ("h", "its history, in which / searches"),
        ("c", "start a worker"),
        ("x r d", "stop it, restart it, remove it"),
        ("f t  F T", "freeze it, thaw it; the same for all"),
        ("/", "filter by name, directory, branch or state"),
        ("q", "leave. The workers run on"),
        ("", "At a request"),
        ("y n g", "approve, deny, grant its repeats. Space and b scroll"),
        ("p e", "keep a host for this project, or for every one"),
        ("", "Also while attached"),
        (&overview, "to the overview, and back"),
        (&next, "to the next request, or the next worker that needs you"),
        (&detach, "leave"),
    ];
    let line = |(key, does): (&str, &str)| match key {
        "" => Line::from(format!(" {does}").bold()),
        _ => Line::from(vec![Span::styled(format!("   {key:11}"), KEY), does.to_owned().into()]),
    };
    [Line::default()].into_iter().chain(rows.map(line)).collect()
}
