//! The paths whose contents run unasked, or say what does: the one list, and matching by name.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use self::Owner::{ClaudeCode, Codex, GeminiCli, Git, Opencode};

/// Protected below any directory, be it a project, a user's home or the root, with all they hold.
const NAMES: &[(Owner, &[&str])] = &[
    (Git, &[".gitconfig", ".config/git", "etc/gitconfig"]),
    // Where managers of git's hooks keep what those run.
    (Git, &[".githooks", ".husky", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml"]),
    (ClaudeCode, &[".claude", ".claude.json", ".mcp.json", "etc/claude-code"]),
    (Codex, &[".codex", ".agents", "etc/codex"]),
    (GeminiCli, &[".gemini", "etc/gemini-cli"]),
    (Opencode, &[".opencode", "opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc"]),
    (Opencode, &[".config/opencode", ".cache/opencode", "etc/opencode"]),
];

/// Protected in `.git`, and in the git directories of submodules and worktrees below that.
pub(crate) const IN_GIT: &[&str] = &["hooks", "config", "config.worktree", "commondir", "gitdir"];

/// The variables that move a protected path, and what lies below their value.
const VARIABLES: &[(Owner, &str, &str)] = &[
    (Git, "GIT_CONFIG_GLOBAL", ""),
    (Git, "GIT_CONFIG_SYSTEM", ""),
    (Git, "XDG_CONFIG_HOME", "git"),
    (ClaudeCode, "CLAUDE_CONFIG_DIR", ""),
    (Codex, "CODEX_HOME", ""),
    (GeminiCli, "GEMINI_CLI_HOME", ".gemini"),
    (GeminiCli, "GEMINI_CLI_TRUSTED_FOLDERS_PATH", ""),
    (GeminiCli, "GEMINI_CLI_SYSTEM_SETTINGS_PATH", ""),
    (GeminiCli, "GEMINI_CLI_SYSTEM_DEFAULTS_PATH", ""),
    (Opencode, "OPENCODE_CONFIG", ""),
    (Opencode, "OPENCODE_CONFIG_DIR", ""),
    (Opencode, "XDG_CONFIG_HOME", "opencode"),
    (Opencode, "XDG_CACHE_HOME", "opencode"),
];

/// Agent programs keep whole checkouts in a directory of this name, beside their settings.
const CHECKOUTS: &str = "worktrees";

/// The program that acts on a protected path's contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is a program's name")]
pub enum Owner {
    Git,
    ClaudeCode,
    Codex,
    GeminiCli,
    Opencode,
    Stepin,
    /// Whichever a person had in mind.
    Unknown,
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Git => "git",
            ClaudeCode => "Claude Code",
            Codex => "Codex",
            GeminiCli => "Gemini CLI",
            Opencode => "opencode",
            Self::Stepin => "stepin",
            Self::Unknown => "another program",
        })
    }
}

/// The protected paths: those that are known by name anywhere, and some at fixed places.
///
/// It reads no disk, so following links is the caller's part.
#[derive(Clone, Debug, Default)]
pub struct Protected {
    places: Vec<(Owner, PathBuf)>,
}

impl Protected {
    /// With the places that an environment's variables name.
    pub fn new(variable: impl Fn(&str) -> Option<PathBuf>) -> Self {
        let places = VARIABLES.iter().filter_map(|(owner, name, below)| {
            let value = variable(name).filter(|path| path.is_absolute())?;
            Some((*owner, value.join(below).components().collect()))
        });
        Self { places: places.collect() }
    }

    /// Adds an absolute path, and all below it.
    pub fn add(&mut self, owner: Owner, place: impl Into<PathBuf>) {
        self.places.push((owner, place.into()));
    }

    /// Those at fixed places.
    pub fn places(&self) -> impl Iterator<Item = (Owner, &Path)> {
        self.places.iter().map(|(owner, place)| (*owner, place.as_path()))
    }

    /// Those that any directory may have, relative to it.
    pub fn names() -> impl Iterator<Item = (Owner, PathBuf)> {
        let in_git = IN_GIT.iter().map(|name| (Git, Path::new(".git").join(name)));
        listed().map(|(owner, name)| (owner, name.into())).chain(in_git)
    }

    /// The directories among those that an agent program reads in a project.
    pub fn agents_directories() -> impl Iterator<Item = &'static str> {
        let is_one = |name: &str| name.starts_with('.') && !name[1..].contains(['.', '/']);
        listed().filter(move |(owner, name)| *owner != Git && is_one(name)).map(|(_, name)| name)
    }

    /// Whose it is, if `path` is protected. `.git` itself is, since a file there leads git on.
    pub fn owner_of(&self, path: &Path) -> Option<Owner> {
        let parts = parts(path);
        let by_place = self.places().find_map(|(owner, place)| {
            let rest = parts.strip_prefix(&*self::parts(place))?;
            (!is_checkout(owner, rest)).then_some(owner)
        });
        by_place.or_else(|| (0..parts.len()).find_map(|start| owner_by_name(&parts[start..])))
    }
}

/// Whether `file` is in `.git`, or is the `HEAD` that would make git take its directory for one.
pub(super) fn is_git_data(file: &Path) -> bool {
    let parts = parts(file);
    parts.iter().any(|part| part == ".git") || parts.last().is_some_and(|name| name == "head")
}

fn listed() -> impl Iterator<Item = (Owner, &'static str)> {
    NAMES.iter().flat_map(|(owner, names)| names.iter().map(|name| (*owner, *name)))
}

/// The owner of the protected name with which `parts` begin.
fn owner_by_name(parts: &[String]) -> Option<Owner> {
    let is_setting = |part: &String| IN_GIT.contains(&part.as_str());
    match parts {
        [git] if git == ".git" => Some(Git),
        [git, first, rest @ ..] if git == ".git" => {
            // A submodule's name may have any number of parts.
            let is_nested = ["modules", "worktrees"].contains(&first.as_str());
            (is_setting(first) || is_nested && rest.iter().any(is_setting)).then_some(Git)
        }
        _ => listed().find_map(|(owner, name)| {
            let mut rest = parts.iter();
            let begins = name.split('/').all(|part| rest.next().is_some_and(|it| it == part));
            (begins && !is_checkout(owner, rest.as_slice())).then_some(owner)
        }),
    }
}

fn is_checkout(owner: Owner, below: &[String]) -> bool {
    matches!((owner, below), (ClaudeCode | Codex | GeminiCli, [first, _, ..]) if first == CHECKOUTS)
}

/// A path's names, with `..` undone as text.
fn parts(path: &Path) -> Vec<String> {
    let mut parts = Vec::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(parts.pop()),
            Component::Normal(name) => parts.push(fold(&name.to_string_lossy())),
            _ => {}
        }
    }
    parts
}

/// One spelling for all that some file system takes for the same name.
fn fold(name: &str) -> String {
    let is_unseen = |c| {
        matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
    };
    // By way of capitals, `ſ` becomes `s` and `ﬁ` becomes `fi`.
    name.replace(is_unseen, "").trim_end_matches(['.', ' ']).to_uppercase().to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[rustfmt::skip]
    fn settings_are_protected_in_any_spelling_and_their_neighbours_are_not() {
        let variable = |name: &str| match name {
            "CODEX_HOME" => Some("/srv/codex".into()),
            "XDG_CONFIG_HOME" => Some("/srv/settings".into()),
            "CLAUDE_CONFIG_DIR" => Some("".into()),
            _ => None,
        };
        let mut protected = Protected::new(variable);
        protected.add(Owner::Stepin, "/srv/stepin");
        let cases: [(_, &[_]); 7] = [
            (Some(Git), &[
                "/p/.git", "/p/.git/config", "/p/.git/hooks", "/p/.git/commondir",
                "/p/.git/modules/a/b/hooks/x", "/p/.git/worktrees/a/config.worktree",
                "/p/.Git/HOOKſ/x", "/p/.git/conﬁg", "/p/.g\u{200c}it./config", "/p/.git/a/../config",
                "/home/a/.gitconfig", "/etc/gitconfig", "/srv/settings/git/config",
            ]),
            (Some(ClaudeCode), &[
                "/p/.claude", "/p/a/.claude/skills/b/SKILL.md", "/home/a/.claude.json",
                "/p/.claude/worktrees/a/../../settings.json", "/p/.claude/worktrees/a/.mcp.json",
            ]),
            (Some(Codex), &["/p/.codex/hooks.json", "/srv/codex/config.toml"]),
            (Some(GeminiCli), &["/p/.gemini/.env"]),
            (Some(Opencode), &["/p/.opencode/plugins/a.ts", "/home/a/.config/opencode/a"]),
            (Some(Owner::Stepin), &["/srv/stepin", "/srv/stepin/worktrees/a/b"]),
            (None, &[
                "/", "/p/config", "/p/.gitignore", "/p/.git/index", "/p/.git/refs/heads/config",
                "/p/.git/worktrees/a/HEAD", "/p/.claude/worktrees/a/b", "/srv/codex/worktrees/a/b",
                "/p/CLAUDE.md", "/home/a/.config/vim", "/srv/stepin2", "/srv/settings/a",
            ]),
        ];
        for (owner, paths) in cases {
            for path in paths {
                assert_eq!(protected.owner_of(Path::new(path)), owner, "{path}");
            }
        }
        assert!(Protected::names().count() > IN_GIT.len());
        for (owner, name) in Protected::names() {
            assert_eq!(protected.owner_of(&Path::new("/p").join(&name)), Some(owner), "{name:?}");
        }
    }
}
