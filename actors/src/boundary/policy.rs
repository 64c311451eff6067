//! Turns a launch's terms into the policy that its host enforces.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use stepin_host::protocol::{Bytes, Confinement, Policy, Program, ProtectedPath};
use stepin_host::sys::path::resolve;

use super::caches::Caches;
use super::launch::Surroundings;
use super::protected::within;
use super::repository::{Checkout, users_settings};
use super::secrets::is_credential;
use crate::model::Terms;

/// The path of each run's scratch directory begins so.
pub(crate) const SCRATCH: &str = "/tmp/stepin-";

/// These lead to sockets and directories that are out of reach. Without them, programs do not try.
const LEADING_OUT: [&str; 8] = [
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "TMUX",
    "TMUX_PANE",
    "XDG_RUNTIME_DIR",
    "TMP",
    "TEMP",
];

impl Surroundings {
    /// The policy for a `program` that has the person's environment. It makes the worker's
    /// `scratch` directory, and at `basic` the caches of its `project`.
    pub fn policy(
        &self,
        (level, terms, project): (Confinement, &Terms, &Path),
        program: &Program,
        scratch: &Path,
        socket: PathBuf,
    ) -> io::Result<Policy> {
        DirBuilder::new().mode(0o700).create(scratch)?;
        let (scratch, directory) = (scratch.canonicalize()?, program.directory.as_path());
        // A store that is a link is opened by naming where it leads.
        let opened: Vec<_> = self.stores.iter().filter(|store| terms.open(store)).collect();
        let is_opened = |path: &&PathBuf| {
            opened.contains(path)
                || !opened.is_empty() && resolve(path).is_ok_and(|it| opened.contains(&&it))
        };
        let hidden = self.stores.iter().filter(|store| !is_opened(store)).chain(&self.private);
        let protected = within(terms, directory).into_iter();
        let mut policy = Policy {
            level,
            writable: terms.writable.iter().cloned().collect(),
            readable: terms
                .readable
                .iter()
                .cloned()
                .chain(self.needed(program, terms).map(Bytes::from))
                .collect(),
            hidden: hidden.map(Bytes::from).collect(),
            protected: protected
                .map(|(path, placeholder)| ProtectedPath { path: path.into(), placeholder })
                .collect(),
            caches: Vec::new(),
            user_home: self.user_home.as_ref().map(Bytes::from),
            scratch: Bytes::from(&scratch),
            socket: resolve(&socket)?.into(),
            hosts: terms.hosts.iter().chain(&terms.kept_hosts).cloned().collect(),
            published: terms.published.iter().copied().collect(),
            variables: Vec::new(),
        };
        let withheld = program
            .environment
            .iter()
            .filter(|(name, value)| is_credential(name.as_os_str(), value.as_os_str()));
        let withheld = withheld.map(|(name, _)| name.clone()).chain(LEADING_OUT.map(Bytes::from));
        policy.variables.extend(withheld.map(|name| (name, None)));

        let temporary =
            if level == Confinement::Full { "/tmp".into() } else { scratch.join("tmp") };
        let mut set =
            vec![("NODE_USE_ENV_PROXY", Some("1".into())), ("TMPDIR", Some(temporary.clone()))];
        let caches = self.user_home.as_deref().map(|home| Caches { program, home });
        if level == Confinement::Full {
            let paths =
                caches.iter().flat_map(Caches::paths).filter_map(|path| resolve(&path).ok());
            policy.caches =
                paths.filter(|path| self.can_be_private(path, terms)).map(Bytes::from).collect();
        } else {
            DirBuilder::new().create(&temporary)?;
            set.extend([
                ("TMUX_TMPDIR", Some(temporary.clone())),
                ("TMPPREFIX", Some(temporary.join("zsh"))),
            ]);
            // A home that cannot be written leaves it with caches for this run alone.
            let own = caches.as_ref().and_then(|it| it.make_for(project).ok()).unwrap_or(scratch);
            let lock =
                directory.ancestors().map(|it| it.join("Cargo.lock")).find(|it| it.is_file());
            caches.iter().for_each(|it| it.lend_to_cargo(&own, &lock.clone().unwrap_or_default()));
            set.extend(Caches::variables(&own));
            set.extend(
                self.lend_to_git(program, &temporary).map(|it| ("GIT_CONFIG_GLOBAL", Some(it))),
            );
            policy.writable.push(own.into());
        }
        policy.variables.extend(
            set.into_iter()
                .map(|(name, value): (_, Option<PathBuf>)| (name.into(), value.map(Bytes::from))),
        );
        policy.variables.extend(for_git(program, &policy));
        // Or even `npm test` would ask a person for the registry, to look for a newer npm.
        policy.variables.push(("npm_config_update_notifier".into(), Some("false".into())));
        policy.variables.retain(|(name, _)| !terms.passed.contains(name));
        Ok(policy)
    }

    /// The policy for a command of stepin's own in a checkout. It may write only to `scratch` and
    /// to what is `writable`, and all that is hidden from a worker is so from it.
    pub fn policy_in(
        &self,
        level: Confinement,
        checkout: &Checkout,
        writable: &[&Path],
        scratch: &Path,
    ) -> Policy {
        Policy {
            level,
            writable: writable.iter().chain([&scratch]).map(Bytes::from).collect(),
            readable: [&checkout.top, &checkout.common].map(Bytes::from).into(),
            hidden: self.stores.iter().chain(&self.private).map(Bytes::from).collect(),
            user_home: self.user_home.as_ref().map(Bytes::from),
            scratch: scratch.into(),
            ..Policy::default()
        }
    }

    /// A copy of the person's settings for git. Landlock's rule is for one file, which
    /// `git config --global` replaces, and git gives up on settings that it may not read.
    fn lend_to_git(&self, program: &Program, temporary: &Path) -> Option<PathBuf> {
        let home =
            self.user_home.as_ref().filter(|_| program.variable("GIT_CONFIG_GLOBAL").is_none())?;
        let base = program.variable("XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from);
        let (settings, directory) = (users_settings(home, &base)?, temporary.with_file_name("git"));
        DirBuilder::new().create(&directory).ok()?;
        fs::write(directory.join("config"), settings).ok()?;
        // A change would be lost with the copy, so git's lock is taken.
        fs::write(directory.join("config.lock"), "").ok()?;
        Some(directory.join("config"))
    }

    /// What it must be able to read, even if that lies in `/tmp` or among credentials.
    fn needed(&self, program: &Program, terms: &Terms) -> impl Iterator<Item = PathBuf> {
        let directory = program.directory.as_path();
        let search = std::env::split_paths(program.variable("PATH").unwrap_or_default());
        // In what it can write, the worker could have left a link to anything.
        let is_fixed = |path: &PathBuf| !terms.make_writable(path);
        let own = program.argv.first().map(Bytes::as_path).filter(|it| it.components().count() > 1);
        let own = own.map(|it| directory.join(it)).filter(is_fixed);
        let checkout = Checkout::trusted(directory, self.user_home.as_deref()).map(|it| it.top);
        let all = search.filter(|it| it.is_absolute()).filter(is_fixed).chain(own);
        let all = all.chain(checkout).chain([directory.into()]).chain(self.stepin.clone());
        Vec::from_iter(all.filter(|path| !self.private.iter().any(|own| path.starts_with(own))))
            .into_iter()
    }

    /// Whether the worker can have a layer of its own over `cache`, with nothing lost or shown.
    fn can_be_private(&self, cache: &Path, terms: &Terms) -> bool {
        let is_in_home =
            self.user_home.as_ref().is_some_and(|home| cache.starts_with(home) && cache != home);
        (cache.exists() || is_in_home)
            && !self.user_home.iter().chain(&self.private).any(|it| it.starts_with(cache))
            && !self.private.iter().any(|it| cache.starts_with(it))
            && !cache.ancestors().any(|it| self.stores.contains(it))
            && !terms.make_writable(cache)
    }
}

/// The variables that keep everyday git commands from failing on what they cannot reach.
fn for_git(program: &Program, policy: &Policy) -> Vec<(Bytes, Option<Bytes>)> {
    let is_hidden = |name| policy.hidden.iter().any(|path| path.as_path().ends_with(name));
    let has_named_a_key = policy
        .readable
        .iter()
        .any(|it| it.as_path().parent().is_some_and(|it| it.ends_with(".ssh")));
    let turned_off = [
        ("commit.gpgSign", is_hidden(".gnupg") && is_hidden(".ssh") && !has_named_a_key),
        // A branch that tracks another is written into the repository's settings.
        ("branch.autoSetupMerge", policy.level == Confinement::Full),
    ];
    let given =
        program.variable("GIT_CONFIG_COUNT").and_then(|it| it.to_str()?.parse::<u16>().ok());
    let (mut count, mut set) = (u32::from(given.unwrap_or(0)), Vec::new());
    for (key, _) in turned_off.into_iter().filter(|(_, is_off)| *is_off) {
        set.extend([
            (format!("GIT_CONFIG_KEY_{count}"), key.into()),
            (format!("GIT_CONFIG_VALUE_{count}"), "false".into()),
        ]);
        count += 1;
    }
    set.push(("GIT_CONFIG_COUNT".into(), count.to_string()));
    set.into_iter().map(|(name, value)| (name.into(), Some(value.into()))).collect()
}
