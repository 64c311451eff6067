//! What an agent is told at its start: what is fenced, and how to ask.

use crate::Confinement;
use crate::records::Oversight;

const FENCED: &str = "You are confined. You can change this project, commit to it, and use \
    $TMPDIR. You cannot write elsewhere, read the person's keys, use ssh or Docker, or change git's \
    or any agent program's settings and hooks: a change to those freezes you until a person has \
    looked. A connection to a new host waits until a person allows it, and a 403 means that they \
    said no. Do not look for a way round any of this.";

const READ_ONLY_GIT: &str = "git's settings are read-only here, so `git config`, `git remote add` \
    and most of `git submodule` must run outside, and a checkout leaves a protected file as it was.";

const OUTSIDE: &str = "To run a command with the person's files, keys and network, such as \
    `git push`, use stepin's `exec` tool with `outside`, or run \
    `stepin exec --outside --id ID -- COMMAND`. A person approves it first.";

const IDS: &str = "stepin's `exec` and `http` each run at most once under an id of your choosing, \
    so asking again with the same id is always safe. If an outcome is unknown, do not repeat the \
    act under another id: find out, or ask the person.";

const GATED: &str = "Each tool call that may change something waits for a person, unless a grant \
    allows it. Plain commands are the likeliest to be granted: no variables, substitutions or \
    redirections to files.";

/// The words for an agent that runs so.
pub fn briefing(oversight: Oversight, level: Confinement) -> String {
    let parts = [
        Some("stepin supervises this terminal, and records your tool calls."),
        (level != Confinement::None).then_some(FENCED),
        (level == Confinement::Full).then_some(READ_ONLY_GIT),
        (level != Confinement::None).then_some(OUTSIDE),
        Some(IDS),
        (oversight == Oversight::Gate).then_some(GATED),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("\n")
}
