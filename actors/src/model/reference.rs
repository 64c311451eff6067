//! The references that join the records of one act.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::spelling::spelled;
use super::{Code, Refusal};

/// What a [`Ref`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RefKind {
    /// A person's act: `iv_…`.
    Intervention,
    /// An agent's effect: `ef_…`.
    Effect,
    /// A tool call that an agent attests: `tc_…`.
    Call,
}

/// Names one act of any sort in all of its records.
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
    fn mint(kind: RefKind, seq: u64, entropy: u64) -> Self {
        let random = entropy & ((1 << (4 * Self::RANDOM_DIGITS)) - 1);
        Self { kind, block: (seq / Self::RECORDS_PER_BLOCK) as u32, random }
    }

    /// What it names.
    pub fn kind(self) -> RefKind {
        self.kind
    }

    /// The blocks that references can have been minted in, in a ledger that has reached `seq`.
    pub(crate) fn blocks(seq: u64) -> RangeInclusive<u32> {
        0..=(seq / Self::RECORDS_PER_BLOCK) as u32
    }

    /// The block that it was minted in.
    pub(crate) fn block(self) -> u32 {
        self.block
    }

    /// Whether it can have been minted before the record `seq`.
    pub(crate) fn may_predate(self, seq: u64) -> bool {
        u64::from(self.block) * Self::RECORDS_PER_BLOCK < seq
    }

    /// That many of the bits that its digits begin with.
    pub(crate) fn leading_bits(self, bits: u32) -> u32 {
        (self.random >> (4 * Self::RANDOM_DIGITS as u32 - bits)) as u32
    }

    /// What tells it from all others, with the bits that differ most at the bottom.
    pub(crate) fn bits(self) -> u64 {
        u64::from(self.block) << (4 * Self::RANDOM_DIGITS) | self.random
    }
}

/// The beginning of a reference, as a person typed it: some hex digits, with or without `ef_` or
/// its like before them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RefPrefix {
    kind: Option<RefKind>,
    digits: String,
}

impl RefKind {
    const ALL: [Self; 3] = [Self::Intervention, Self::Effect, Self::Call];

    fn letters(self) -> &'static str {
        match self {
            Self::Intervention => "iv",
            Self::Effect => "ef",
            Self::Call => "tc",
        }
    }
}

impl RefPrefix {
    /// Whether `reference` begins so.
    pub fn begins(&self, reference: Ref) -> bool {
        self.kind.is_none_or(|kind| kind == reference.kind)
            && reference.to_string()["ef_".len()..].starts_with(&self.digits)
    }

    /// What [`Ref::leading_bits`] can be for one that does.
    pub(crate) fn leading_bits(&self, bits: u32) -> RangeInclusive<u32> {
        let filled_with = |digit| {
            let digits =
                self.digits.chars().chain(std::iter::repeat(digit)).take(Ref::RANDOM_DIGITS);
            let random = u64::from_str_radix(&String::from_iter(digits), 16).expect("they are hex");
            Ref { kind: RefKind::Effect, block: 0, random }.leading_bits(bits)
        };
        filled_with('0')..=filled_with('f')
    }
}

impl FromStr for RefPrefix {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let digits_of = |kind: RefKind| text.strip_prefix(kind.letters())?.strip_prefix('_');
        let marked = RefKind::ALL.into_iter().find_map(|kind| Some((Some(kind), digits_of(kind)?)));
        let (kind, digits) = marked.unwrap_or((None, text));
        let is_hex = digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        if digits.is_empty() || !is_hex {
            return Err(malformed());
        }
        Ok(Self { kind, digits: digits.into() })
    }
}

fn malformed() -> Refusal {
    Refusal::new(Code::ReferenceUnknown, "a reference is iv_, ef_ or tc_, and then hex digits")
}

impl fmt::Display for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{:012x}{:x}", self.kind.letters(), self.random, self.block)
    }
}

impl FromStr for Ref {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let parse = || {
            let (kind, digits) = match text.split_once('_')? {
                ("iv", digits) => (RefKind::Intervention, digits),
                ("ef", digits) => (RefKind::Effect, digits),
                ("tc", digits) => (RefKind::Call, digits),
                _ => return None,
            };
            let (random, block) = digits.split_at_checked(Self::RANDOM_DIGITS)?;
            let plain = digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
                && (block == "0" || !block.starts_with('0'));
            let block = u32::from_str_radix(block, 16).ok().filter(|_| plain)?;
            Some(Self { kind, block, random: u64::from_str_radix(random, 16).ok()? })
        };
        parse().ok_or_else(malformed)
    }
}

spelled!(Ref);

macro_rules! of_one_sort {
    ($($(#[$doc:meta])* $type:ident($kind:ident, $what:literal);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(Ref);

        impl $type {
            /// A new reference, for a ledger that has reached `seq`.
            pub fn mint(seq: u64, entropy: u64) -> Self {
                Self(Ref::mint(RefKind::$kind, seq, entropy))
            }
        }

        impl From<$type> for Ref {
            fn from($type(reference): $type) -> Self {
                reference
            }
        }

        impl TryFrom<Ref> for $type {
            type Error = Refusal;

            fn try_from(reference: Ref) -> Result<Self, Refusal> {
                if reference.kind == RefKind::$kind {
                    return Ok(Self(reference));
                }
                Err(Refusal::new(Code::ReferenceUnknown, format!("{reference} is not {}", $what)))
            }
        }

        impl PartialEq<Ref> for $type {
            fn eq(&self, other: &Ref) -> bool {
                self.0 == *other
            }
        }

        impl PartialEq<$type> for Ref {
            fn eq(&self, other: &$type) -> bool {
                *self == other.0
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $type {
            type Err = Refusal;

            fn from_str(text: &str) -> Result<Self, Refusal> {
                text.parse::<Ref>()?.try_into()
            }
        }

        spelled!($type);
    )*};
}

of_one_sort! {
    /// Names a person's act: `iv_…`.
    InterventionRef(Intervention, "an intervention");
    /// Names an agent's request, and the effect that may follow it: `ef_…`.
    EffectRef(Effect, "an agent's request");
    /// Names a tool call that an agent attests: `tc_…`.
    CallRef(Call, "a tool call");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_of_one_sort_is_not_read_as_the_other() {
        let effect = EffectRef::mint(5000, 0xabc);
        let text = effect.to_string();
        assert_eq!(text, "ef_000000000abc4");
        assert_eq!(text.parse::<EffectRef>(), Ok(effect));
        assert_eq!(text.parse::<Ref>(), Ok(effect.into()));
        assert_eq!(text.parse::<InterventionRef>().unwrap_err().code, Code::ReferenceUnknown);
    }
}
