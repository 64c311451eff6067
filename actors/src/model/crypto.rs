//! Hashes, public keys and signatures. Each is spelled in lower-case hex, and in no other way.

use std::fmt;
use std::str::FromStr;

use sha2::{Digest as _, Sha256};

use super::spelling::spelled;
use super::{Code, Refusal};

macro_rules! hex_bytes {
    ($($(#[$doc:meta])* $type:ident($length:literal);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(pub [u8; $length]);

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(const_hex::Buffer::<$length>::new().format(&self.0))
            }
        }

        impl FromStr for $type {
            type Err = Refusal;

            fn from_str(text: &str) -> Result<Self, Refusal> {
                from_hex(text.as_bytes()).map(Self).ok_or_else(|| {
                    let message = format!("{} lower-case hex digits were expected", 2 * $length);
                    Refusal::new(Code::RequestInvalid, message)
                })
            }
        }

        spelled!($type);
    )*};
}

hex_bytes! {
    /// A SHA-256 hash.
    Digest(32);
    /// An Ed25519 public key.
    PublicKey(32);
    /// An Ed25519 signature.
    Signature(64);
}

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
}

impl PublicKey {
    /// Whether only the holder of its private half can sign for it.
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

/// The `N` bytes that `text` spells in lower-case hex, if it does.
pub(crate) fn from_hex<const N: usize>(text: &[u8]) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    let lower = !text.iter().fold(false, |upper, byte| upper | byte.is_ascii_uppercase());
    (lower && const_hex::decode_to_slice(text, &mut bytes).is_ok()).then_some(bytes)
}
