//! How each runtime of the soak is set up.

use std::path::Path;

use anyhow::Result;
use stepin::faults::Storage;
use stepin::{Builder, Launcher, Limits, World};

use crate::accounts::diary::Diary;
use crate::faults::sources::Sources;

pub const LIMITS: Limits = Limits {
    segment_bytes: 128 << 10,
    write_ahead_bytes: 16 << 10,
    index_every: 64,
    reserve_bytes: 4096,
};

/// For a runtime that will be killed, whose hosts must be processes to outlive it. Its clock takes
/// up the `shifts` of those before it, given as JSON.
pub fn builder(home: &Path, shifts: &str, diary: &Diary) -> Result<(Builder, Sources)> {
    let sources = Sources::over(Storage::new());
    for shift in serde_json::from_str::<Vec<_>>(shifts)? {
        diary.follow(shift);
        sources.follow(shift);
    }
    let builder =
        World::builder(home).confine(false).limits(LIMITS).launcher(Launcher::this_program());
    Ok((sources.fit(builder), sources))
}
