//! Checks the terms of a launch, and adds what its place allows.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use nix::unistd::{User, geteuid};
use stepin_host::protocol::{Bytes, Confinement, Program};
use stepin_host::sys::path::{resolve, resolve_if};

use super::caches::Caches;
use super::repository::Checkout;
use super::secrets::stores;
use crate::model::{Code, Refusal, Terms};

/// A worker that is started in one of these does not write there. It has its own, or none.
const SHARED: [&str; 4] = ["/tmp", "/var/tmp", "/dev", "/dev/shm"];

/// What is around a launch. No path has a link in it, but perhaps its last part.
pub(crate) struct Surroundings {
    pub user_home: Option<PathBuf>,
    /// stepin's own files.
    pub(super) private: BTreeSet<PathBuf>,
    /// Stores of credentials.
    pub(super) stores: BTreeSet<PathBuf>,
    /// Those of them that are single files which a variable names.
    key_files: Vec<PathBuf>,
    /// The program that hosts run.
    pub(super) stepin: Option<PathBuf>,
}

impl Surroundings {
    /// Of a `program` that has the person's environment.
    pub fn of(program: &Program, private: Vec<PathBuf>, stepin: Option<PathBuf>) -> Self {
        let given = program.variable("HOME").map(Path::new).filter(|it| it.is_absolute());
        let user_home = given.and_then(|it| it.canonicalize().ok());
        // ssh goes by the account's own, whatever the variable says.
        let accounts =
            User::from_uid(geteuid()).ok().flatten().and_then(|it| it.dir.canonicalize().ok());
        let mut homes: Vec<_> = user_home.iter().cloned().chain(accounts).collect();
        homes.dedup();
        let mut stores = stores(&homes, program);
        stores.extend(homes.first().map(|home| Caches { program, home }.of_all_projects()));
        let mut stores = under_both_names(stores);
        // A variable may name something that is no store, and that everything needs.
        stores.retain(|store| {
            !store.starts_with("/dev") && !homes.iter().any(|home| home.starts_with(store))
        });
        let named = program.environment.iter().map(|(_, value)| value.as_path());
        let key_files =
            named.filter(|it| stores.contains(*it) && it.is_file()).map(Path::to_owned).collect();
        let (user_home, private) = (homes.into_iter().next(), under_both_names(private));
        Self { user_home, private, stores, key_files, stepin }
    }

    /// Checks `terms` as a person gave them, and gives them [as they are on the
    /// disk](Self::as_on_disk).
    pub fn check_given(&self, terms: Terms) -> Result<Terms, Refusal> {
        let terms = Self::as_on_disk(terms)?;
        self.check(&terms).map(|()| terms)
    }

    /// `terms`, with the links above each path followed.
    pub fn as_on_disk(mut terms: Terms) -> Result<Terms, Refusal> {
        let real = |path: &Bytes| {
            let path = path.as_path();
            let whole = || {
                Ok::<_, io::Error>(
                    resolve(path.parent().unwrap_or(path))?
                        .join(path.file_name().unwrap_or_default()),
                )
            };
            let real = if path.file_name().is_some() { whole() } else { path.canonicalize() };
            real.map(Bytes::from).map_err(|error| invalid(path, error))
        };
        for list in [&mut terms.writable, &mut terms.readable, &mut terms.protected] {
            *list = list.iter().map(real).collect::<Result<_, _>>()?;
        }
        Ok(terms)
    }

    /// Refuses terms with a path that is gone, has become a link, or overlaps stepin's own files.
    pub fn check(&self, terms: &Terms) -> Result<(), Refusal> {
        for path in terms.writable.iter().chain(&terms.readable).map(Bytes::as_path) {
            let real = path.canonicalize().map_err(|error| invalid(path, error))?;
            if real != path {
                return Err(invalid(path, format_args!("it is a link to {}", real.display())));
            } else if path.starts_with("/proc") {
                return Err(invalid(path, "that would expose other processes"));
            } else if let Some(own) =
                self.private.iter().find(|own| own.starts_with(path) || path.starts_with(own))
            {
                return Err(exposes(path, own));
            }
        }
        if terms.published.contains(&0) {
            return Err(Refusal::new(Code::TermsInvalid, "a port is a number from 1 to 65535"));
        }
        Ok(())
    }

    /// Adds a worker's own `directory`, unless too much lies below it, and its repository's git
    /// data.
    pub fn add_place(&self, terms: &mut Terms, directory: &Path) -> Result<(), Refusal> {
        if let Some(own) = self.private.iter().find(|own| directory.starts_with(own)) {
            return Err(exposes(directory, own));
        } else if self.stores.contains(directory) && !terms.open(directory) {
            return Err(invalid(
                directory,
                "it holds credentials, so name it as writable or readable",
            ));
        }
        let is_too_wide = |path: &Path| {
            // A key file may well lie in the project that uses it, and is then the project's.
            let stores = self.stores.iter().filter(|store| !self.key_files.contains(store));
            self.private.iter().chain(&self.user_home).chain(stores).any(|it| it.starts_with(path))
                || SHARED.iter().any(|shared| Path::new(shared).starts_with(path))
        };
        let checkout = Checkout::trusted(directory, self.user_home.as_deref());
        let own = [directory.into()].into_iter().chain(checkout.map(|it| it.common));
        for path in own.filter(|path: &PathBuf| !is_too_wide(path)) {
            if !terms.make_writable(&path) {
                terms.writable.insert(path.into());
            }
        }
        Ok(())
    }

    /// Keeps stepin's own program from change, if that lies in what `terms` make writable.
    pub fn protect_stepin(&self, terms: &mut Terms, level: Confinement) -> Result<(), Refusal> {
        let Some(stepin) = &self.stepin else { return Ok(()) };
        match terms.writable.iter().find(|top| stepin.starts_with(top.as_path())) {
            Some(top) if level < Confinement::Full || top.as_path() == stepin => {
                let why = format!(
                    "it could change stepin itself, so install that elsewhere than {}",
                    stepin.display()
                );
                Err(invalid(top.as_path(), why))
            }
            top => {
                terms.protected.extend(top.map(|_| stepin.into()));
                Ok(())
            }
        }
    }
}

/// Each path with the links above it followed, and where it leads if it is a link itself.
fn under_both_names(paths: Vec<PathBuf>) -> BTreeSet<PathBuf> {
    let (mut all, mut parents) = (Vec::new(), HashMap::new());
    for path in &paths {
        let (Some(above), Some(name)) = (path.parent(), path.file_name()) else { continue };
        let Some((above, is_there)) = real_directory(above, &mut parents) else { continue };
        let path = above.join(name);
        all.extend((is_there && path.is_symlink()).then(|| resolve(&path).ok()).flatten());
        all.push(path);
    }
    all.into_iter().collect()
}

/// Where `path` leads, and whether that is a directory. Most stores share a few missing parents.
fn real_directory<'a>(
    path: &'a Path,
    known: &mut HashMap<&'a OsStr, Option<(PathBuf, bool)>>,
) -> Option<(PathBuf, bool)> {
    if let Some(found) = known.get(path.as_os_str()) {
        return found.clone();
    }
    let found = match (path.parent().and_then(|it| real_directory(it, known)), path.file_name()) {
        (Some((above, false)), Some(name)) => Some((above.join(name), false)),
        (Some((above, true)), Some(name)) => {
            resolve_if(&above, name.as_ref(), |_| true).ok().map(|it| (it.clone(), it.is_dir()))
        }
        _ => resolve(path).ok().map(|it| (it.clone(), it.is_dir())),
    };
    known.entry(path.as_os_str()).or_insert(found).clone()
}

fn invalid(path: &Path, why: impl std::fmt::Display) -> Refusal {
    Refusal::new(
        Code::TermsInvalid,
        format!("a confined worker cannot be given {}: {why}", path.display()),
    )
}

fn exposes(path: &Path, own: &Path) -> Refusal {
    invalid(path, format_args!("that would expose stepin's own files in {}", own.display()))
}
