//! What several commands read: times, keys, and files or standard input up to a limit.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use stepin::{Code, PublicKey, Refusal};

use super::print::slow::Slow;

/// Whether a person could both type here and see the answer.
pub fn is_at_a_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Seconds, or a length of time with its unit.
pub fn parse_time(text: &str) -> Result<Duration, String> {
    let time = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    time.filter(|time| !time.is_zero())
        .ok_or_else(|| "a time is a positive number of seconds, or has a unit, as in 10m".into())
}

/// A public key, as people paste it.
/// One of an enum's words, as JSON has them.
pub fn parse_word<T: DeserializeOwned>(word: &str) -> Result<T, String> {
    T::deserialize(word.into_deserializer()).map_err(|error: value::Error| error.to_string())
}

pub fn parse_key(text: &str) -> Result<PublicKey, &'static str> {
    text.trim().to_ascii_lowercase().parse().map_err(|_| "a public key is 64 hex digits")
}

/// An argument's bytes, or with `@` those of the file that it names, where `-` is standard input.
pub fn read_argument(argument: OsString, limit: usize) -> anyhow::Result<Vec<u8>> {
    match argument.as_bytes().strip_prefix(b"@") {
        None => Ok(argument.into_vec()),
        Some(b"-") => read_stdin(limit),
        Some(path) => read_file(OsStr::from_bytes(path).as_ref(), limit),
    }
}

/// [`read_limited`], for a file.
pub fn read_file(path: &Path, limit: usize) -> anyhow::Result<Vec<u8>> {
    File::open(path)
        .map_err(Into::into)
        .and_then(|file| read_limited(file, limit))
        .with_context(|| format!("cannot read {}", path.display()))
}

/// [`read_limited`], for standard input.
pub fn read_stdin(limit: usize) -> anyhow::Result<Vec<u8>> {
    let words = || "reading standard input, until Ctrl-D.".into();
    let _slow = io::stdin().is_terminal().then(|| Slow::new(words));
    read_limited(io::stdin(), limit)
}

/// All of `input`, which is refused as soon as it passes `limit`.
pub fn read_limited(input: impl Read, limit: usize) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        let message = format!("the input is past the limit of {} MiB", limit >> 20);
        return Err(Refusal::new(Code::InputTooLarge, message).into());
    }
    Ok(bytes)
}
