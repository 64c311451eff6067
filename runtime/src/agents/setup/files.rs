//! The files that an adapter gives a launch.
//!
//! A program is pointed at a directory of the agent's own, in which the person's settings are links
//! that it can only read, their history is links that it can write, and the rest is private.

use std::fs;
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use serde_json::{Map, Value};
use stepin_actors::boundary::{Entry, SignIn};
use stepin_host::sys::path::resolve;

use super::arguments::is_among;
use super::launch::Setup;
use crate::{Code, Refusal};

impl Setup<'_> {
    /// A path that the agent can write, and that a restart finds as it was left.
    pub fn own(&self, path: impl AsRef<Path>) -> PathBuf {
        self.occasion.files.own.join(path)
    }

    /// A path that it can only read, and that is made anew for each run.
    pub fn given(&self, path: impl AsRef<Path>) -> PathBuf {
        self.occasion.files.given.join(path)
    }

    /// A directory that every worker of the person's directory `real` can write, so that the
    /// program's own locks hold among them.
    pub fn shared(&mut self, real: &Path) -> PathBuf {
        let shared = self.occasion.files.shared(real);
        self.make_directory(&shared);
        self.outfit.shared.push(shared.clone());
        shared
    }

    /// Makes a directory at one of those paths.
    pub fn make_directory(&mut self, path: &Path) {
        self.outfit.entries.push((path.into(), Entry::Directory));
    }

    /// Puts a file at one of those paths.
    pub fn write(&mut self, path: &Path, bytes: impl Into<Vec<u8>>) {
        self.outfit.entries.push((path.into(), Entry::File(bytes.into())));
    }

    /// Lets it read the person's `real`, if that exists, though it lies among credentials. Gives
    /// where that leads.
    pub fn let_read(&mut self, real: &Path) -> Option<PathBuf> {
        let real = real.canonicalize().ok()?;
        if !self.outfit.terms.readable.iter().any(|top| real.starts_with(top.as_path())) {
            self.outfit.terms.readable.insert((&real).into());
        }
        Some(real)
    }

    /// Links each of `names` in `own` to that in the person's directory `real`, if it is there.
    /// That opens nothing by itself: the directory needs [`Self::let_read`].
    pub fn link(&mut self, own: &Path, real: &Path, names: &str) {
        for name in names.split_whitespace().filter(|name| real.join(name).exists()) {
            self.outfit.entries.push((own.join(name), Entry::Link(real.join(name))));
        }
    }

    /// The same for all entries but `except`, so that the program can add its own beside them.
    pub fn link_entries(&mut self, own: &Path, real: &Path, except: &str) {
        self.make_directory(own);
        for entry in real.read_dir().into_iter().flatten().flatten() {
            if !is_among(&entry.file_name().to_string_lossy(), except) {
                self.outfit.entries.push((own.join(entry.file_name()), Entry::Link(entry.path())));
            }
        }
    }

    /// Links each of `names` likewise, and lets the agent write it. One that is missing is made:
    /// as a directory if its name ends in a slash, and else as a file.
    pub fn share(&mut self, own: &Path, real: &Path, names: &str) -> Result<(), Refusal> {
        for name in names.split_whitespace() {
            let (is_file, name) = (!name.ends_with('/'), name.trim_end_matches('/'));
            let target =
                resolve(&real.join(name)).map_err(|it| unreadable(&real.join(name), it))?;
            self.outfit.entries.push((own.join(name), Entry::Link(target.clone())));
            self.let_write(target, is_file);
        }
        Ok(())
    }

    /// Lets it write the person's `path`, which has no link in it, and is made if it is missing.
    pub fn let_write(&mut self, path: PathBuf, is_file: bool) {
        self.outfit.terms.writable.insert((&path).into());
        self.outfit.to_make.push((path, is_file));
    }

    /// Makes a file among the person's, if it is missing, that the program would itself and cannot.
    pub fn make_persons(&mut self, path: &Path, bytes: impl Into<Vec<u8>>) {
        self.outfit.first_files.push((path.into(), bytes.into()));
    }

    /// Keeps a copy of a sign-in level with the person's own file.
    pub fn share_sign_in(&mut self, sign_in: SignIn) {
        let [real, copy] = sign_in.paths();
        self.outfit.to_make.extend(real.parent().map(|directory| (directory.into(), false)));
        self.outfit.entries.extend(copy.parent().map(|it| (it.into(), Entry::Directory)));
        self.outfit.sign_ins.push(sign_in);
    }

    /// What the agent's private copy at `own` holds, or before it has one, the person's `real`.
    pub fn own_or_persons(&self, own: &Path, real: &Path) -> Result<Option<Vec<u8>>, Refusal> {
        self.occasion.files.read(own).map_or_else(|| Self::read(real), |bytes| Ok(Some(bytes)))
    }

    /// Gives it a private copy of each of `names`, unless it has one.
    pub fn copy(&mut self, own: &Path, real: &Path, names: &str) -> Result<(), Refusal> {
        for name in names.split_whitespace() {
            if self.occasion.files.read(&own.join(name)).is_none()
                && let Some(bytes) = Self::read(&real.join(name))?
            {
                self.write(&own.join(name), bytes);
            }
        }
        Ok(())
    }

    /// One of the person's files, if it exists. Anything but a plain file counts as missing.
    pub fn read(path: &Path) -> Result<Option<Vec<u8>>, Refusal> {
        path.is_file().then(|| fs::read(path).map_err(|error| unreadable(path, error))).transpose()
    }

    /// One of the person's files of JSON, which has no members if it is missing.
    pub fn read_json(path: &Path) -> Result<Value, Refusal> {
        json_in(&Self::read(path)?.unwrap_or_default(), path)
    }
}

/// The object in `bytes`, which may have comments, or be blank. They are from `path`.
pub(in crate::agents) fn json_in(bytes: &[u8], path: &Path) -> Result<Value, Refusal> {
    let text = str::from_utf8(bytes).map_err(|error| unreadable(path, error))?;
    let read = jsonc_parser::parse_to_serde_value::<Option<Map<String, Value>>>(
        text.trim_start_matches('\u{feff}'),
        &ParseOptions::default(),
    );
    Ok(read.map_err(|error| unreadable(path, error))?.unwrap_or_default().into())
}

/// Lays `over` on `base`, member by member. Lists are joined.
pub(in crate::agents) fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.into_iter()
                .for_each(|(key, it)| merge(base.entry(key).or_insert(Value::Null), it));
        }
        (Value::Array(base), Value::Array(over)) => base.extend(over),
        (base, over) => *base = over,
    }
}

pub(in crate::agents) fn unreadable(path: &Path, why: impl std::fmt::Display) -> Refusal {
    Refusal::new(Code::ConfigInvalid, format!("{} cannot be read: {why}", path.display()))
}
