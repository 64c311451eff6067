//! One record as one line.
//!
//! ```text
//! {"id":"…","seq":…,"at":"…","batch":…,"prev":"…","kind":"…",…,"hash":"…"}
//! ```

use std::io::Write;
use std::sync::Arc;

use jiff::Timestamp;

use super::Clock;
use crate::model::records::{Body, Head, Record, foreign_format};
use crate::model::{Digest, RecordId};

/// No record comes near this length.
pub const MAX_LINE: usize = 64 * 1024;
/// How every line begins.
pub(super) const OPENING: &str = r#"{"id":"rcpt-"#;

const HASH_KEY: &str = r#","hash":""#;
const HASH_MEMBER: usize = HASH_KEY.len() + 64 + 2;

/// Why a line is not a record.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LineError {
    /// It does not have a record's form.
    #[error("it is not a whole record")]
    Malformed,
    /// Its bytes are not those that were hashed.
    #[error("its hash does not match its bytes")]
    HashMismatch,
    /// Its members do not fit its kind.
    #[error("its members do not fit its kind: {0}")]
    Members(String),
    /// A later version wrote it.
    #[error("this version does not know {0}")]
    Unknown(String),
}

/// A line whose hash is right, and the members that the ledger gave it.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// Its position in the ledger, from 1.
    pub seq: u64,
    /// The `seq` of the first record that was synced together with it.
    pub batch: u64,
    /// The hash of the record before.
    pub prev: Digest,
    /// Its own hash.
    pub hash: Digest,
    at: &'a str,
    kind: &'a str,
    text: &'a str,
}

impl<'a> Line<'a> {
    /// Checks one line, given without its newline.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, LineError> {
        let line = Self::split(bytes).ok_or(LineError::Malformed)?;
        if Digest::of(&bytes[..bytes.len() - HASH_MEMBER]) == line.hash {
            Ok(line)
        } else {
            Err(LineError::HashMismatch)
        }
    }

    fn split(bytes: &'a [u8]) -> Option<Self> {
        let text = str::from_utf8(bytes).ok().filter(|text| text.len() <= MAX_LINE)?;
        let (mut rest, hash) = text.split_at_checked(text.len().checked_sub(HASH_MEMBER)?)?;
        let mut member = |before: &str, end: u8| {
            let value = rest.strip_prefix(before)?;
            let (value, after) = value.split_at(memchr::memchr(end, value.as_bytes())?);
            rest = after;
            Some(value)
        };
        let id: u64 = member(OPENING, b'"')?.parse().ok()?;
        let line = Self {
            seq: member(r#"","seq":"#, b',')?.parse().ok()?,
            at: member(r#","at":""#, b'"')?,
            batch: member(r#"","batch":"#, b',')?.parse().ok()?,
            prev: member(r#","prev":""#, b'"')?.parse().ok()?,
            kind: member(r#"","kind":""#, b'"')?,
            hash: hash.strip_prefix(HASH_KEY)?.strip_suffix("\"}")?.parse().ok()?,
            text,
        };
        (id == line.seq).then_some(line)
    }

    /// The chain, as far as this line.
    pub fn head(&self) -> Head {
        Head { seq: self.seq, hash: self.hash }
    }

    /// When it was appended.
    pub fn at(&self) -> Result<Timestamp, LineError> {
        self.at.parse().map_err(|_| LineError::Malformed)
    }

    /// What it says.
    pub fn body(&self) -> Result<Body, LineError> {
        if (self.seq == 1 || self.kind == "world-upgraded@1")
            && let Some(format) = foreign_format(self.text.as_bytes())
        {
            return Err(LineError::Unknown(format!("format {format}")));
        }
        Body::parse(self.kind, self.text)
            .ok_or_else(|| {
                LineError::Unknown(format!("records of kind \"{}\"", self.kind.escape_default()))
            })?
            .map_err(|error| LineError::Members(error.to_string()))
    }

    /// The whole record.
    pub fn record(&self) -> Result<Record, LineError> {
        Ok(Record {
            seq: self.seq,
            at: self.at()?,
            body: Arc::new(self.body()?),
            line: self.text.to_owned(),
        })
    }
}

/// Adds to `out` the line that follows `head`, and gives the new head.
pub(super) fn encode(out: &mut Vec<u8>, head: Head, batch: u64, at: &str, body: &Body) -> Head {
    let (start, seq, prev) = (out.len(), head.seq + 1, head.hash);
    let id = RecordId(seq);
    let _ = write!(out, r#"{{"id":"{id}","seq":{seq},"at":"{at}","batch":{batch},"prev":"{prev}""#);
    // The body's own braces give way to the members around it.
    let opening = out.len();
    serde_json::to_writer(&mut *out, body).expect("records serialise");
    out[opening] = b',';
    out.pop();
    let hash = Digest::of(&out[start..]);
    let _ = writeln!(out, r#"{HASH_KEY}{hash}"}}"#);
    Head { seq, hash }
}

/// The time as a record gives it.
pub(super) fn now(clock: &dyn Clock) -> String {
    format!("{:.6}", clock.read().now)
}

/// How the line of the record `head` ends.
pub(super) fn ending(head: Head) -> String {
    format!("{HASH_KEY}{}\"}}\n", head.hash)
}

/// A record travels as its stored line, which the other side checks again.
impl serde::Serialize for Record {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.line)
    }
}

impl<'de> serde::Deserialize<'de> for Record {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let line = String::deserialize(deserializer)?;
        Line::parse(line.as_bytes())
            .and_then(|line| line.record())
            .map_err(serde::de::Error::custom)
    }
}
