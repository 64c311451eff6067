//! Hashes, keys and the ids that stepin mints. Each has one spelling.

use std::fmt;
use std::str::FromStr;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest as _, Sha256};

use super::{Code, Refusal};

/// Serialises a type by `Display` and `FromStr`, without a `String` in between.
macro_rules! spelled {
    ($type:ty $(, $($generics:tt)+)?) => {
        impl<$($($generics)+)?> Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de, $($($generics)+)?> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str(Parsed(std::marker::PhantomData))
            }
        }

        impl<$($($generics)+)?> fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    };
}

struct Parsed<T>(std::marker::PhantomData<T>);

impl<T: FromStr<Err = Refusal>> Visitor<'_> for Parsed<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(|refusal: Refusal| E::custom(refusal.message))
    }
}

/// `N` bytes, spelled in lower-case hex.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hex<const N: usize>(pub [u8; N]);

/// A SHA-256 hash.
pub type Digest = Hex<32>;
/// An Ed25519 public key.
pub type PublicKey = Hex<32>;
/// An Ed25519 signature.
pub type Signature = Hex<64>;

impl Digest {
    /// What the first record gives as `prev`.
    pub const ZERO: Self = Self([0; 32]);

    /// The hash of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The first eight bytes, as a number.
    pub fn prefix(&self) -> u64 {
        u64::from_be_bytes(*self.0.first_chunk().expect("32 bytes"))
    }

    /// Whether this is a public key that only its holder can sign for.
    pub fn is_usable_key(&self) -> bool {
        ed25519_dalek::VerifyingKey::from_bytes(&self.0).is_ok_and(|key| !key.is_weak())
    }

    /// Whether `signature` is this key's, over `message`.
    pub fn has_signed(&self, message: &[u8], signature: &Signature) -> bool {
        let signature = ed25519_dalek::Signature::from_bytes(&signature.0);
        ed25519_dalek::VerifyingKey::from_bytes(&self.0)
            .is_ok_and(|key| key.verify_strict(message, &signature).is_ok())
    }
}

impl<const N: usize> Hex<N> {
    pub(crate) fn from_hex(text: &[u8]) -> Option<Self> {
        let mut bytes = [0; N];
        let lower = !text.iter().fold(false, |upper, byte| upper | byte.is_ascii_uppercase());
        (lower && const_hex::decode_to_slice(text, &mut bytes).is_ok()).then_some(Self(bytes))
    }
}

impl<const N: usize> fmt::Display for Hex<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(const_hex::Buffer::<N>::new().format(&self.0))
    }
}

impl<const N: usize> FromStr for Hex<N> {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let message = || format!("{} lower-case hex digits were expected", 2 * N);
        Self::from_hex(text.as_bytes()).ok_or_else(|| Refusal::new(Code::RequestInvalid, message()))
    }
}

spelled!(Hex<N>, const N: usize);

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

/// What a [`Ref`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RefKind {
    /// A person's act: `iv_…`.
    Intervention,
    /// An agent's effect: `ef_…`.
    Effect,
}

/// Names one intervention or effect in all of its records.
///
/// It ends in the part of the ledger where it was minted, so that its records can be found
/// without an index entry of its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ref {
    kind: RefKind,
    block: u32,
    random: u64,
}

impl Ref {
    const RANDOM_DIGITS: usize = 12;
    const RECORDS_PER_BLOCK: u64 = 1024;

    /// A new reference, for a ledger that has reached `seq`.
    pub fn mint(kind: RefKind, seq: u64, entropy: u64) -> Self {
        let random = entropy & ((1 << (4 * Self::RANDOM_DIGITS)) - 1);
        Self { kind, block: (seq / Self::RECORDS_PER_BLOCK) as u32, random }
    }

    /// What it names.
    pub fn kind(self) -> RefKind {
        self.kind
    }

    /// The block that it was minted in.
    pub(crate) fn block(self) -> u32 {
        self.block
    }

    /// Whether it can have been minted before the record `seq`.
    pub(crate) fn may_predate(self, seq: u64) -> bool {
        u64::from(self.block) * Self::RECORDS_PER_BLOCK < seq
    }

    /// What tells it from all others, with the bits that differ most at the bottom.
    pub(crate) fn bits(self) -> u64 {
        u64::from(self.block) << (4 * Self::RANDOM_DIGITS) | self.random
    }
}

impl fmt::Display for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.kind == RefKind::Intervention { "iv" } else { "ef" };
        write!(f, "{prefix}_{:012x}{:x}", self.random, self.block)
    }
}

impl FromStr for Ref {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let parse = || {
            let (kind, digits) = match text.split_once('_')? {
                ("iv", digits) => (RefKind::Intervention, digits),
                ("ef", digits) => (RefKind::Effect, digits),
                _ => return None,
            };
            let (random, block) = digits.split_at_checked(Self::RANDOM_DIGITS)?;
            let plain = digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
                && (block == "0" || !block.starts_with('0'));
            let block = u32::from_str_radix(block, 16).ok().filter(|_| plain)?;
            Some(Self { kind, block, random: u64::from_str_radix(random, 16).ok()? })
        };
        let message = "a reference is iv_ or ef_, and then hex digits";
        parse().ok_or_else(|| Refusal::new(Code::ReferenceUnknown, message))
    }
}

spelled!(Ref);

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
