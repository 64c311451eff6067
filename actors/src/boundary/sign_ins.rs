//! Keeps each copy of a sign-in the same as the person's own file.
//!
//! A worker cannot be given that file itself. Programs replace it by a rename, which takes the
//! right to write all its directory, and ends any mount or rule that the old file had.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use stepin_host::protocol::Bytes;
use stepin_host::sys::path::resolve;

use super::agent_files::{Pinned, read};
use crate::ledger::storage::found;
use crate::model::Digest;

/// A file of the person's, and a copy that workers use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SignIn {
    real: Bytes,
    copy: Bytes,
    kept_back: Option<KeptBack>,
    /// What both held when they last agreed.
    agreed: Option<Digest>,
}

/// What a sign-in of JSON could hold that would make the person's own program run things.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum KeptBack {
    /// The entries that have this member with this value.
    Entries(String, String),
    Member(String),
}

impl SignIn {
    /// `copy` lies among [`AgentFiles`](super::AgentFiles). Neither needs to exist.
    pub fn new(real: &Path, copy: &Path) -> Self {
        Self { real: real.into(), copy: copy.into(), kept_back: None, agreed: None }
    }

    /// Has no change carried out that touches an entry whose member `name` is `value`. It is for
    /// a file of JSON, some of whose entries make the program run things.
    #[must_use]
    pub fn keeping_back(self, name: &str, value: &str) -> Self {
        Self { kept_back: Some(KeptBack::Entries(name.into(), value.into())), ..self }
    }

    /// Has nothing carried out but an object of JSON that lacks this `member`.
    #[must_use]
    pub fn keeping_back_any_with(self, member: &str) -> Self {
        Self { kept_back: Some(KeptBack::Member(member.into())), ..self }
    }

    /// Where the person's file really is, and the copy.
    pub fn paths(&self) -> [PathBuf; 2] {
        let real = self.real.as_path();
        [resolve(real).unwrap_or_else(|_| real.into()), self.copy.as_path().into()]
    }

    /// Carries a change either way. If both have changed, the later one counts. A copy that is
    /// deleted deletes nothing, since that may be somebody tidying stepin's home.
    fn level(&mut self) -> io::Result<()> {
        let [real_path, copy_path] = self.paths();
        let (real, copy) = (read(&real_path)?, read(&copy_path)?);
        let [in_real, in_copy] = [&real, &copy].map(|it| it.as_ref().map(|it| Digest::of(&it.0)));
        let is_real_newer =
            |than| in_real != self.agreed && real.as_ref().is_some_and(|it| it.1 > than);
        match (&real, &copy) {
            _ if in_real == in_copy => self.agreed = in_real,
            (_, Some((bytes, written))) if in_copy != self.agreed && !is_real_newer(*written) => {
                if self.may_go_out(bytes, real.as_ref().map_or(&[], |it| &it.0)) {
                    Pinned::new(&real_path)?.write(bytes, true)?;
                    self.agreed = in_copy;
                }
            }
            _ if in_real == self.agreed => {}
            (Some((bytes, _)), _) if !is_whole(bytes) => {}
            (Some((bytes, _)), _) => {
                Pinned::new(&copy_path)?.write(bytes, true)?;
                self.agreed = in_real;
            }
            (None, _) => {
                found(fs::remove_file(&Pinned::new(&copy_path)?.path))?;
                self.agreed = None;
            }
        }
        Ok(())
    }

    fn may_go_out(&self, new: &[u8], old: &[u8]) -> bool {
        let object = |bytes| serde_json::from_slice::<Map<String, Value>>(bytes).ok();
        match &self.kept_back {
            None => is_whole(new),
            Some(KeptBack::Member(name)) => object(new).is_some_and(|it| !it.contains_key(name)),
            Some(KeptBack::Entries(name, value)) => {
                let such = |mut entries: Map<_, _>| {
                    entries.retain(|_, entry| entry[name] == **value);
                    entries
                };
                object(new).map(such) == Some(object(old).map(such).unwrap_or_default())
            }
        }
    }
}

/// Whether a program that writes in place has finished.
fn is_whole(bytes: &[u8]) -> bool {
    let is_json = || serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok();
    !bytes.is_empty() && (!bytes.starts_with(b"{") || is_json())
}

/// Every sign-in that is kept level. It is a file, so that a change while no runtime runs is
/// carried too.
pub(crate) struct SignIns {
    file: PathBuf,
    stored: Vec<SignIn>,
    pub all: Vec<SignIn>,
}

impl SignIns {
    /// Those of the agents whose files lie in `directory`.
    pub fn read(directory: &Path) -> Self {
        let file = directory.join("sign-ins.json");
        let stored: Vec<_> = fs::read(&file)
            .ok()
            .and_then(|it| serde_json::from_slice(&it).ok())
            .unwrap_or_default();
        Self { file, all: stored.clone(), stored }
    }

    /// Adds one, for a run that is starting. A copy that was deleted comes back then.
    pub fn add(&mut self, new: SignIn) {
        let is_there = new.copy.as_path().exists();
        self.all.retain(|old| old.copy != new.copy || is_there && old.real == new.real);
        if self.all.iter().all(|old| old.copy != new.copy) {
            // Whatever is there stands for another file of the person's, or for none.
            let _ = Pinned::new(new.copy.as_path()).map(|it| fs::remove_file(&it.path));
            self.all.push(new);
        }
    }

    /// Levels each, and stores the list.
    pub fn level(&mut self) -> io::Result<()> {
        // The second round takes one copy's change on to the others.
        for _ in 0..2 {
            for sign_in in &mut self.all {
                if let Err(error) = sign_in.level() {
                    let file = sign_in.real.as_path().display();
                    tracing::debug!(%file, %error, "a sign-in is not kept level");
                }
            }
        }
        if self.all != self.stored {
            Pinned::new(&self.file)?.write(&serde_json::to_vec(&self.all)?, true)?;
            self.stored.clone_from(&self.all);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_goes_either_way_but_not_a_torn_one_a_deletion_or_what_would_run() {
        let place = tempfile::tempdir().unwrap();
        let top = place.path().canonicalize().unwrap();
        let [real, one, other] = ["real", "one", "other"].map(|name| top.join(name));
        let mut sign_ins = SignIns::read(&top);
        for copy in [&one, &other] {
            sign_ins.add(SignIn::new(&real, copy).keeping_back("type", "runs"));
        }
        sign_ins.level().unwrap();
        let after = |file: &Path, text: Option<&str>| {
            text.map_or_else(|| fs::remove_file(file), |text| fs::write(file, text)).unwrap();
            SignIns::read(&top).level().unwrap();
            [&real, &one, &other].map(|it| fs::read_to_string(it).unwrap_or_default())
        };
        let (first, second, runs) = (r#"{"a":1}"#, r#"{"a":2}"#, r#"{"b":{"type":"r\u0075ns"}}"#);
        assert_eq!(after(&other, Some(first)), [first; 3]);
        assert_eq!(after(&real, Some(second)), [second; 3]);
        assert_eq!(after(&one, Some("{\"a")), [second, "{\"a", second]);
        assert_eq!(after(&one, Some(runs)), [second, runs, second]);
        assert_eq!(after(&one, None), [second, "", second]);
        assert_eq!(after(&real, Some(first)), [first; 3]);
        assert_eq!(after(&real, None), [""; 3]);
    }
}
