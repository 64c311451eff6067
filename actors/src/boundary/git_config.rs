//! Which lines of a repository's settings could make git run something.
//!
//! Too many can, so this knows only those that cannot: the ones that everyday commands write.

/// By section, with spaces between the keys. `*` stands for any name in quotes, or any key.
const HARMLESS: &[(&str, &str)] = &[
    ("core", "repositoryformatversion filemode bare logallrefupdates ignorecase symlinks"),
    ("core", "precomposeunicode autocrlf eol quotepath sparsecheckout sparsecheckoutcone"),
    ("core", "untrackedcache commitgraph"),
    ("user", "name email signingkey"),
    ("branch *", "merge rebase description vscode-merge-base gh-merge-base"),
    ("remote *", "fetch prune tagopt promisor partialclonefilter gh-resolved"),
    ("submodule *", "active branch"),
    ("submodule", "active"),
    ("extensions", "objectformat refstorage worktreeconfig"),
    ("commit", "gpgsign verbose"),
    ("tag", "gpgsign sort"),
    ("fetch", "prune prunetags"),
    ("pull", "rebase ff"),
    ("push", "default autosetupremote followtags"),
    ("merge", "ff conflictstyle"),
    ("rebase", "autostash autosquash updaterefs"),
    ("diff", "algorithm renames colormoved"),
    ("init", "defaultbranch"),
    ("index", "sparse"),
    ("gc", "auto"),
    ("maintenance", "auto strategy"),
    ("lfs", "repositoryformatversion"),
    ("advice", "*"),
    ("color", "*"),
    ("rerere", "*"),
];

/// A line that is not known to be harmless.
#[derive(Debug)]
pub(super) struct Doubtful {
    /// Such as `core.editor`. It has no value in it, which might be a secret.
    pub setting: String,
    /// The line, after its section's heading.
    pub text: String,
}

/// Any line that this could read otherwise than git does is among them, so none can hide another.
pub(super) fn doubtful_lines(text: &str) -> Vec<Doubtful> {
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
    let has_remote = |name: &str| {
        let mut rest = lines().skip_while(|line| *line != format!("[remote \"{name}\"]")).skip(1);
        rest.next().is_some_and(|line| line.starts_with("url"))
    };
    let (mut heading, mut section, mut doubtful) = ("", None, Vec::new());
    for line in lines() {
        let is_plain =
            !line.contains(|letter: char| letter == '\\' || letter.is_control() && letter != '\t');
        let (key, value) = line.split_once('=').unwrap_or((line, ""));
        let (key, value) = (key.trim().to_ascii_lowercase(), value.trim());
        let is_harmless = if line.starts_with('[') {
            (heading, section) = (line, section_of(line));
            section.is_some()
        } else if line.starts_with(['#', ';']) {
            true
        } else {
            match (section.as_deref().unwrap_or_default(), key.as_str()) {
                // A push to a path runs the hooks that are there.
                ("remote *" | "submodule *", "url") => is_elsewhere(value),
                ("branch *", "remote" | "pushremote") => value == "." || has_remote(value),
                (section, key) => HARMLESS.iter().any(|(it, keys)| {
                    *it == section
                        && keys.split(' ').any(|it| it == key || it == "*" && is_name(key))
                }),
            }
        };
        if !(is_plain && is_harmless) {
            let parts = [heading.trim_start_matches('['), &key]
                .map(|it| it.split(|letter| !is_in_name(letter)).next().unwrap_or_default());
            let setting = parts.join(".").trim_matches('.').to_ascii_lowercase();
            doubtful.push(Doubtful { setting, text: format!("{heading} {line}") });
        }
    }
    doubtful
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '-'
}

fn is_name(text: &str) -> bool {
    text.chars().all(is_in_name)
}

fn section_of(heading: &str) -> Option<String> {
    let inner = heading.strip_prefix('[')?.strip_suffix(']')?;
    let (name, rest) = inner.split_once(' ').unwrap_or((inner, ""));
    let is_quoted = rest
        .strip_prefix('"')
        .and_then(|it| it.strip_suffix('"'))
        .is_some_and(|it| !it.contains('"'));
    let is_whole = is_name(name) && (rest.is_empty() || is_quoted);
    is_whole.then(|| name.to_ascii_lowercase() + if is_quoted { " *" } else { "" })
}

fn is_elsewhere(url: &str) -> bool {
    let is_word =
        |text: &str| text.bytes().all(|it| it.is_ascii_alphanumeric() || b"@.-_".contains(&it));
    let is_scp = url.split_once(':').is_some_and(|(host, path)| {
        is_word(host) && !host.starts_with('-') && !path.starts_with(':') && !path.starts_with("//")
    });
    is_scp
        || ["https://", "http://", "ssh://", "git://"].iter().any(|scheme| url.starts_with(scheme))
}

#[cfg(test)]
mod tests {
    use super::doubtful_lines;

    #[test]
    fn what_everyday_commands_write_is_harmless_and_each_way_to_run_something_is_not() {
        let usual = "[core]\n\tbare = false\r\n# a note\n[remote \"origin\"]\n\turl = git@a.org:b/c\n\
                     [branch \"a/b\"]\n\tremote = origin\n\tmerge = refs/heads/a/b\n[user]\n\tname = A B\n";
        let settings =
            |text: &str| Vec::from_iter(doubtful_lines(text).into_iter().map(|it| it.setting));
        assert_eq!(settings(usual), [""; 0]);
        assert_eq!(
            settings("[rerere]\nenabled\n[HTTP \"x\"]\nextraHeader = secret"),
            ["http.extraheader"]
        );
        for more in [
            "[core]\nfsmonitor = ./x",
            "[CORE]\nHooksPath=x",
            "[core] pager = x",
            "[user][core]pager=x[user]",
            "[user]\nname = a\\\n[user]\nname = b",
            "[user]\nname = a\r[core]pager=x",
            "[include]\npath = x",
            "[alias]\nst = !x",
            "[remote \"x\"]\nurl = ext::x",
            "[remote \"x\"]\nurl = helper://x",
            "[color]\nui [core]pager = x",
            "[remote \"x\"]\nurl = ./a@b:c",
            "[remote \"x\"]\nreceivepack = x",
            "[branch \"main\"]\nremote = planted",
            "[filter \"x\"]\nclean = x",
        ] {
            assert_ne!(settings(&format!("{usual}{more}")), [""; 0], "{more}");
        }
    }
}
