//! The plain values that messages carry.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::sys::limits::ProcessLimits;
use crate::sys::size::Pixels;
use crate::sys::tty;

/// The opaque values by which a host tells its own link, process and PTY from any other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    /// This link to a runtime.
    pub attachment_ref: Arc<str>,
    /// How many links the host has had, this one included.
    pub attachment_epoch: u64,
    /// Names this host, and no other that the worker has had.
    pub carrier_epoch: Arc<str>,
    /// This PTY.
    pub pty_epoch: Arc<str>,
}

/// A command with everything that it inherits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    /// The program and its arguments.
    pub argv: Vec<Bytes>,
    /// The name that it is told it has, if that is not the first of `argv`. Since version 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub called: Option<Bytes>,
    /// The working directory.
    pub directory: Bytes,
    /// The whole environment.
    pub environment: Vec<(Bytes, Bytes)>,
    /// The file mode mask, or else the host's.
    pub umask: Option<u32>,
    /// The soft limit on open files, or else the host's.
    pub open_files: Option<u64>,
}

impl Program {
    /// The value of one of its variables.
    pub fn variable(&self, name: impl AsRef<OsStr>) -> Option<&OsStr> {
        let named = self.environment.iter().find(|(it, _)| it.as_os_str() == name.as_ref());
        named.map(|(_, value)| value.as_os_str())
    }

    /// Sets a variable.
    pub fn set_variable(&mut self, name: impl Into<Bytes>, value: impl Into<Bytes>) {
        let name = name.into();
        self.remove_variable(&name);
        self.environment.push((name, value.into()));
    }

    /// Gives each variable its value, or removes it if it has none.
    pub(crate) fn change_variables(&mut self, changes: &[(Bytes, Option<Bytes>)]) {
        for (name, value) in changes {
            self.remove_variable(name);
            self.environment.extend(value.clone().map(|value| (name.clone(), value)));
        }
    }

    pub(crate) fn remove_variable(&mut self, name: &Bytes) {
        self.environment.retain(|(other, _)| other != name);
    }
}

/// What a program would have had from the process that asks for it, had that started it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Caller {
    /// Its limits and its priority.
    pub limits: ProcessLimits,
    /// How large the cells of its terminal are, if it has one that says.
    pub pixels: Option<Pixels>,
}

impl Caller {
    /// This process.
    pub fn current() -> Self {
        let pixels = tty::pixels(std::io::stdout()).or_else(|| tty::pixels(std::io::stdin()));
        Self { limits: ProcessLimits::current(), pixels }
    }
}

/// How many lines a host keeps, in memory, once they have left the screen. By default 10,000.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Scrollback(u32);

impl Scrollback {
    /// `None` for more than 100,000.
    pub fn new(lines: u32) -> Option<Self> {
        (lines <= 100_000).then_some(Self(lines))
    }

    /// The number of lines.
    pub fn lines(self) -> usize {
        self.0 as usize
    }
}

impl Default for Scrollback {
    fn default() -> Self {
        Self(10_000)
    }
}

impl TryFrom<i64> for Scrollback {
    type Error = &'static str;

    fn try_from(lines: i64) -> Result<Self, Self::Error> {
        let lines = lines.try_into().ok().and_then(Self::new);
        lines.ok_or("scrollback is a number of lines from 0 to 100000")
    }
}

/// One of a command's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// Bytes that need not be UTF-8. In JSON they are a string if they are, else `{"base64": …}`.
///
/// They may be keystrokes or secrets, so `Debug` shows nothing of them.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub Vec<u8>);

impl Bytes {
    /// The bytes as an argument or a variable.
    pub fn as_os_str(&self) -> &OsStr {
        OsStr::from_bytes(&self.0)
    }

    /// The bytes as a path.
    pub fn as_path(&self) -> &Path {
        Path::new(self.as_os_str())
    }
}

impl<T: Into<OsString>> From<T> for Bytes {
    fn from(text: T) -> Self {
        Self(text.into().into_vec())
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Bytes(..)")
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Spelled<T> {
    Text(T),
    Binary { base64: String },
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) => Spelled::Text(text),
            Err(_) => Spelled::Binary { base64: BASE64_STANDARD.encode(&self.0) },
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(match Spelled::<String>::deserialize(deserializer)? {
            Spelled::Text(text) => text.into_bytes(),
            Spelled::Binary { base64 } => {
                BASE64_STANDARD.decode(base64).map_err(D::Error::custom)?
            }
        }))
    }
}
