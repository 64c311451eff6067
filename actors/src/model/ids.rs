//! The ids of records and of connections. Each has one spelling.

use std::fmt;
use std::str::FromStr;

use super::spelling::spelled;
use super::{Code, Refusal};

/// A record's id, which is also the cursor of a page: `rcpt-` and its padded `seq`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordId(pub u64);

impl fmt::Display for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rcpt-{:012}", self.0)
    }
}

impl FromStr for RecordId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let digits = text.strip_prefix("rcpt-").filter(|d| d.bytes().all(|b| b.is_ascii_digit()));
        let message = "a cursor is a record's id, such as rcpt-000000000042";
        digits
            .and_then(|digits| digits.parse().ok())
            .map(Self)
            .ok_or_else(|| Refusal::new(Code::CursorInvalid, message))
    }
}

spelled!(RecordId);

/// One live connection of a person: `pc-<epoch>-<16 hex>`. It is history, never a credential.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PeerId {
    pub(crate) epoch: u64,
    pub(crate) random: u64,
}

impl fmt::Display for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pc-{}-{:016x}", self.epoch, self.random)
    }
}

impl FromStr for PeerId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let parse = || {
            let (epoch, random) = text.strip_prefix("pc-")?.split_once('-')?;
            Some(Self { epoch: epoch.parse().ok()?, random: u64::from_str_radix(random, 16).ok()? })
        };
        parse().ok_or_else(|| Refusal::new(Code::UnknownPeer, "that is not a peer's id"))
    }
}

spelled!(PeerId);
