//! The files that a patch names, in the `*** Begin Patch` format of Codex and opencode.
//!
//! Those two forgive different things, so only what both read alike counts as a patch. That
//! decides a payload's class, and so a change here needs a new version of the text.

/// What a patch does to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    Add,
    Update,
    /// The file that was named last goes here.
    MoveTo,
    Delete,
}

impl Change {
    const HEADINGS: [(Self, &str); 4] = [
        (Self::Add, "*** Add File: "),
        (Self::Update, "*** Update File: "),
        (Self::MoveTo, "*** Move to: "),
        (Self::Delete, "*** Delete File: "),
    ];

    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Update => "update",
            Self::MoveTo => "move it to",
            Self::Delete => "delete",
        }
    }
}

/// Every path that `patch` could change, in order. `None` if there is any doubt, or no path.
pub(super) fn changes(patch: &str) -> Option<Vec<(Change, &str)>> {
    let body = patch.trim().strip_prefix("*** Begin Patch\n")?.strip_suffix("\n*** End Patch")?;
    let mut changes = Vec::new();
    for line in body.split('\n') {
        let named = Change::HEADINGS
            .iter()
            .find_map(|(change, heading)| Some((*change, line.strip_prefix(heading)?)));
        match named {
            Some((change, path)) if is_plain(path) => changes.push((change, path)),
            None if !changes.is_empty() && is_content(line) => {}
            _ => return None,
        }
    }
    Some(changes)
}

/// Whether no program would trim the path, or take it for a home directory or a URL.
fn is_plain(path: &str) -> bool {
    let is_odd = |c: char| c.is_control() || ['\u{feff}', '\\', ':'].contains(&c);
    !path.is_empty() && path.trim() == path && !path.starts_with('~') && !path.contains(is_odd)
}

fn is_content(line: &str) -> bool {
    let is_marked = line.is_empty() || line.starts_with([' ', '+', '-']) || line.starts_with("@@");
    // Codex finds a heading behind spaces too.
    let could_be_heading = line.split('\r').any(|part| part.trim_start().starts_with("***"));
    line == "*** End of File" || is_marked && !could_be_heading
}
