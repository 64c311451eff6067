//! What a confined worker may do. Both levels enforce this one policy.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::network::HostPattern;
use super::values::Bytes;

/// How far a worker is confined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Confinement {
    /// Nothing keeps it from acting as the person.
    #[default]
    None,
    /// Landlock and seccomp hold it.
    Basic,
    /// It has namespaces of its own.
    Full,
}

impl fmt::Display for Confinement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A worker's boundary. Each path is absolute, and has no link in it but perhaps its last part.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Policy {
    /// What enforces it.
    pub level: Confinement,
    /// It may write below these, and nowhere else that lasts.
    pub writable: Vec<Bytes>,
    /// It may read below these, even within what is hidden or private.
    pub readable: Vec<Bytes>,
    /// It may read nothing below these. They need not exist.
    pub hidden: Vec<Bytes>,
    /// Those within `writable` that it must not change.
    pub protected: Vec<ProtectedPath>,
    /// Directories that it sees as they are, and whose changes only it sees. Only at `full`.
    pub caches: Vec<Bytes>,
    /// The person's home directory.
    pub user_home: Option<Bytes>,
    /// A directory of its own, which is deleted with it.
    pub scratch: Bytes,
    /// The one socket outside that it may reach.
    pub socket: Bytes,
    /// The hosts of its launch. Those on loopback can be reached without the proxy.
    pub hosts: Vec<HostPattern>,
    /// Its ports that the person can reach on loopback.
    pub published: Vec<u16>,
    /// The variables that it does not inherit: each with another value, or with none.
    pub variables: Vec<(Bytes, Option<Bytes>)>,
}

/// A path whose contents run unasked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProtectedPath {
    /// Where it is, or would be.
    pub path: Bytes,
    /// What can harmlessly take its place if it is missing, since only what exists can be covered.
    pub placeholder: Option<Placeholder>,
}

/// What holds the place of a missing protected path.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Placeholder {
    /// An empty directory, which git does not show.
    Directory,
    /// A file with this text.
    File(String),
}
