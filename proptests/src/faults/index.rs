//! Damage to `index/`, done while no runtime holds it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use crate::accounts::{Files, read_files, write_files};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IndexFault {
    Missing,
    /// All of it is from earlier in this world.
    Stale,
    /// sled is from earlier in this world, under the latest snapshot.
    StalePages,
    Foreign,
    BitFlipped,
    /// A file ends early, as after a power cut.
    CutShort,
    /// sled is whole, but for one key.
    KeyLost,
}

/// Indexes that a fault can put in the place of the true ones.
#[derive(Default)]
pub struct Donors {
    pub earlier: Files,
    pub foreign: Files,
}

impl IndexFault {
    /// Makes `index` a damaged copy of `before`. Fails if the damage changed nothing.
    pub fn inflict(
        self,
        index: &Path,
        before: &Files,
        donors: &Donors,
        rng: &mut Rng,
    ) -> Result<()> {
        let (mut files, snapshot) = (before.clone(), Path::new("snapshot"));
        let pages =
            files.keys().find(|path| path.ends_with("db")).context("sled is unused")?.clone();
        // Most damage goes to sled's own log, where it is least understood.
        let victim =
            if rng.u8(..4) > 0 { &pages } else { rng.choice(before.keys()).unwrap_or(&pages) };
        let used = before[victim].iter().enumerate().filter(|(_, byte)| **byte != 0);
        let at = rng.choice(used.map(|(at, _)| at).collect::<Vec<_>>()).context("an empty file")?;
        match self {
            Self::Missing => files.clear(),
            Self::Stale => files = donors.earlier.clone(),
            Self::StalePages => {
                files = donors.earlier.clone();
                files.insert(snapshot.into(), before[snapshot].clone());
            }
            Self::Foreign => files = donors.foreign.clone(),
            Self::BitFlipped => {
                let near = at.saturating_sub(rng.usize(..4));
                files.entry(victim.clone()).and_modify(|bytes| bytes[near] ^= 1 << rng.u8(..8));
            }
            Self::CutShort => drop(files.entry(victim.clone()).and_modify(|b| b.truncate(at))),
            Self::KeyLost => {
                let scratch = tempfile::tempdir()?;
                restore(scratch.path(), &files)?;
                lose_key(&scratch.path().join(pages.parent().unwrap_or(&pages)), rng)?;
                files = read_files(scratch.path());
            }
        }
        ensure!(files != *before, "{self:?} changed nothing");
        restore(index, &files)
    }
}

fn lose_key(directory: &Path, rng: &mut Rng) -> Result<()> {
    let db = sled::Config::new().path(directory).flush_every_ms(None).open()?;
    let keys = db.iter().keys().collect::<Result<Vec<_>, _>>()?;
    db.remove(rng.choice(keys).context("sled holds no key")?)?;
    db.flush()?;
    Ok(())
}

/// Puts `files` in the place of whatever `directory` holds.
fn restore(directory: &Path, files: &Files) -> Result<()> {
    if directory.exists() {
        std::fs::remove_dir_all(directory)?;
    }
    Ok(write_files(directory, files)?)
}
