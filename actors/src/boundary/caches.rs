//! Package caches that work inside a worker, and whose changes reach no program outside.

use std::fs::DirBuilder;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use nix::fcntl::{OFlag, open, openat};
use nix::sys::stat::{Mode, mkdirat};
use nix::unistd::symlinkat;
use stepin_host::protocol::Program;

use super::repository::{setting, text_of};
use crate::model::Digest;

/// The variable that moves each, and its usual place in the home.
const CACHES: [(&str, &str); 3] =
    [("XDG_CACHE_HOME", ".cache"), ("npm_config_cache", ".npm"), ("GOMODCACHE", "go/pkg/mod")];
const CARGO: (&str, &str) = ("CARGO_HOME", ".cargo");
/// The rest of cargo's home has programs and settings, so a change to it must fail.
const IN_CARGO: [&str; 4] = ["registry", "git", ".package-cache", ".package-cache-mutate"];
/// These would lead away from `XDG_CACHE_HOME`.
const OVERRIDES: [&str; 4] = ["PIP_CACHE_DIR", "UV_CACHE_DIR", "GOCACHE", "NPM_CONFIG_CACHE"];

/// The person's caches, as their environment has them.
pub(super) struct Caches<'a> {
    pub program: &'a Program,
    pub home: &'a Path,
}

impl Caches<'_> {
    /// At `full`: those over which the worker gets a layer of its own.
    pub fn paths(&self) -> Vec<PathBuf> {
        let cargo = self.place(CARGO);
        let mut paths = Vec::from(CACHES.map(|it| self.place(it)));
        paths.extend(
            OVERRIDES.iter().filter_map(|name| self.program.variable(name).map(PathBuf::from)),
        );
        if cargo.is_dir() {
            let is_needed = |name: &&str| !name.starts_with('.') || cargo.join(name).is_file();
            paths.extend(IN_CARGO.into_iter().filter(is_needed).map(|name| cargo.join(name)));
        } else {
            paths.push(cargo);
        }
        paths
    }

    /// Where each project's workers have their caches at `basic`. No worker reads another's.
    pub fn of_all_projects(&self) -> PathBuf {
        self.place(CACHES[0]).join("stepin")
    }

    /// At `basic`: makes the project's own. They last, since cargo would build everything again if
    /// their path changed.
    pub fn make_for(&self, project: &Path) -> io::Result<PathBuf> {
        let name = Digest::of(project.as_os_str().as_encoded_bytes()).prefix();
        let own = self.of_all_projects().join(format!("{name:016x}"));
        DirBuilder::new().recursive(true).mode(0o700).create(&own)?;
        own.canonicalize()
    }

    /// The variables that lead programs to the caches in `own`.
    pub fn variables(own: &Path) -> impl Iterator<Item = (&'static str, Option<PathBuf>)> {
        let moved =
            CACHES.into_iter().chain([CARGO]).map(|(name, usual)| (name, Some(own.join(usual))));
        moved.chain(OVERRIDES.map(|name| (name, None)))
    }

    /// Links the person's settings for cargo into `own`, and each crate that `lock` needs and the
    /// person has, so that a project which builds outside builds inside with no download.
    pub fn lend_to_cargo(&self, own: &Path, lock: &Path) {
        let cargo = self.place(CARGO);
        let lend = |path: &Path| {
            cargo
                .join(path)
                .exists()
                .then(|| link(own, &Path::new(CARGO.1).join(path), &cargo.join(path)))
        };
        ["config.toml", "config"].iter().for_each(|name| _ = lend(name.as_ref()));
        let text = text_of(lock);
        let is_plain =
            |it: &&str| it.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.+".contains(&it));
        let settings: Vec<_> = text.lines().filter_map(setting).collect();
        let crates = settings.windows(2).filter_map(|pair| match pair {
            [("name", name), ("version", version)] => {
                Some((*name, *version)).filter(|_| [*name, *version].iter().all(is_plain))
            }
            _ => None,
        });
        for registry in cargo.join("registry/cache").read_dir().into_iter().flatten().flatten() {
            let [index, cache] = ["index", "cache"]
                .map(|it| Path::new("registry").join(it).join(registry.file_name()));
            lend(&index.join("config.json"));
            for (name, version) in crates.clone() {
                let file = cache.join(format!("{name}-{version}.crate"));
                if own.join(CARGO.1).join(&file).symlink_metadata().is_err() {
                    lend(&file);
                    lend(&index.join(".cache").join(index_entry(&name.to_ascii_lowercase())));
                }
            }
        }
    }

    fn place(&self, (variable, usual): (&str, &str)) -> PathBuf {
        let moved =
            self.program.variable(variable).map(PathBuf::from).filter(|it| it.is_absolute());
        moved.unwrap_or_else(|| self.home.join(usual))
    }
}

/// Whether [`Caches::make_for`] could have made it.
pub(super) fn is_a_projects_cache(directory: &Path) -> bool {
    directory.parent().is_some_and(|it| it.ends_with("stepin"))
        && directory.file_name().is_some_and(|it| it.len() == 16)
}

/// Where a registry's index has the crate with this ASCII name.
fn index_entry(name: &str) -> String {
    match name.len() {
        length @ ..3 => format!("{length}/{name}"),
        3 => format!("3/{}/{name}", &name[..1]),
        _ => format!("{}/{}/{name}", &name[..2], &name[2..4]),
    }
}

/// Makes a link at `path` below `top`. A worker writes there, so no link on the way is followed.
fn link(top: &Path, path: &Path, target: &Path) -> nix::Result<()> {
    let flags = OFlag::O_PATH | OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
    let mut parts = path.iter().filter(|part| *part != "..");
    let name = parts.next_back().unwrap_or_default();
    let descend = |directory: OwnedFd, part| {
        let _ = mkdirat(&directory, part, Mode::S_IRWXU);
        openat(directory, part, flags, Mode::empty())
    };
    symlinkat(target, parts.try_fold(open(top, flags, Mode::empty())?, descend)?, name)
}
