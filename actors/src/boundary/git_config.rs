//! Which lines of a repository's settings could make git run something.
//!
//! Too many can, so this knows only those that cannot: the ones that everyday commands write.

/// By section. `*` stands for any name in quotes.
const HARMLESS: &[(&str, &[&str])] = &[
    (
        "core",
        &[
            "repositoryformatversion",
            "filemode",
            "bare",
            "logallrefupdates",
            "ignorecase",
            "symlinks",
            "precomposeunicode",
            "autocrlf",
            "sparsecheckout",
            "sparsecheckoutcone",
        ],
    ),
    ("user", &["name", "email"]),
    ("branch *", &["merge", "rebase", "description", "vscode-merge-base", "gh-merge-base"]),
    ("remote *", &["fetch", "tagopt", "promisor", "partialclonefilter", "gh-resolved"]),
    ("submodule *", &["active"]),
    ("extensions", &["objectformat", "refstorage", "worktreeconfig"]),
    ("pull", &["rebase", "ff"]),
    ("push", &["default", "autosetupremote"]),
    ("init", &["defaultbranch"]),
    ("index", &["sparse"]),
    ("gc", &["auto"]),
    ("lfs", &["repositoryformatversion"]),
];

/// Each line that is not known to be harmless, after its section's heading.
///
/// Any line that this could read otherwise than git does is among them, so none can hide another.
pub(super) fn doubtful_lines(text: &str) -> Vec<String> {
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
    let has_remote = |name: &str| {
        let mut rest = lines().skip_while(|line| *line != format!("[remote \"{name}\"]")).skip(1);
        rest.next().is_some_and(|line| line.starts_with("url"))
    };
    let (mut heading, mut section, mut doubtful) = ("", None, Vec::new());
    for line in lines() {
        let is_plain =
            !line.contains(|letter: char| letter == '\\' || letter.is_control() && letter != '\t');
        let is_harmless = if line.starts_with('[') {
            (heading, section) = (line, section_of(line));
            section.is_some()
        } else if line.starts_with(['#', ';']) {
            true
        } else {
            let (key, value) = line.split_once('=').unwrap_or((line, ""));
            let (key, value) = (key.trim().to_ascii_lowercase(), value.trim());
            match (section.as_deref().unwrap_or_default(), key.as_str()) {
                // A push to a path runs the hooks that are there.
                ("remote *" | "submodule *", "url") => is_elsewhere(value),
                ("branch *", "remote" | "pushremote") => value == "." || has_remote(value),
                (section, key) => {
                    HARMLESS.iter().any(|(it, keys)| *it == section && keys.contains(&key))
                }
            }
        };
        if !(is_plain && is_harmless) {
            doubtful.push(format!("{heading} {line}"));
        }
    }
    doubtful
}

fn section_of(heading: &str) -> Option<String> {
    let inner = heading.strip_prefix('[')?.strip_suffix(']')?;
    let (name, rest) = inner.split_once(' ').unwrap_or((inner, ""));
    let is_quoted = rest
        .strip_prefix('"')
        .and_then(|it| it.strip_suffix('"'))
        .is_some_and(|it| !it.contains('"'));
    let is_whole =
        name.bytes().all(|it| it.is_ascii_alphanumeric()) && (rest.is_empty() || is_quoted);
    is_whole.then(|| name.to_ascii_lowercase() + if is_quoted { " *" } else { "" })
}

fn is_elsewhere(url: &str) -> bool {
    let is_word =
        |text: &str| text.bytes().all(|it| it.is_ascii_alphanumeric() || b"@.-_".contains(&it));
    let is_scp = url.split_once(':').is_some_and(|(host, path)| {
        host.contains('@') && is_word(host) && !host.starts_with('-') && !path.starts_with(':')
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
        assert_eq!(doubtful_lines(usual), [""; 0]);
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
            "[remote \"x\"]\nurl = ./a@b:c",
            "[remote \"x\"]\nreceivepack = x",
            "[branch \"main\"]\nremote = planted",
            "[filter \"x\"]\nclean = x",
        ] {
            assert_ne!(doubtful_lines(&format!("{usual}{more}")), [""; 0], "{more}");
        }
    }
}
