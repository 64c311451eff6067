//! Reads JSON strictly, into the one `Value` that stands for its canonical form.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::escape::excerpt;
use super::glyph::Style;
use super::{MAX_PAYLOAD_DEPTH, PayloadError};
use crate::text::without_bom;

const MAX_INTEGER: u64 = 1 << 53;

pub(super) fn parse(bytes: &[u8]) -> Result<Value, PayloadError> {
    let bytes = without_bom(bytes);
    let pass = |builds| {
        let mut source = serde_json::Deserializer::from_slice(bytes);
        read(builds, |strict| {
            let value = strict.deserialize(&mut source)?;
            source.end().map(|()| value)
        })
    };
    // A value can be forty times the size of its text, so what is refused is never built.
    pass(false).and_then(|_| pass(true))
}

pub(super) fn normalize(value: Value) -> Result<Value, PayloadError> {
    read(true, |strict| strict.deserialize(value))
}

fn read(
    builds: bool,
    run: impl FnOnce(Strict) -> serde_json::Result<Value>,
) -> Result<Value, PayloadError> {
    let refusal = Cell::new(None);
    let strict = Strict { depth: 0, builds, refusal: &refusal };
    run(strict).map_err(|error| match (refusal.take(), error.to_string()) {
        (Some(refusal), _) => refusal,
        // A number that overflows even a double never reaches the visitor.
        (None, why) if why.starts_with("number out of range") => PayloadError::IntegerTooLarge,
        (None, why) => PayloadError::NotJson(why),
    })
}

#[derive(Clone, Copy)]
struct Strict<'a> {
    depth: usize,
    /// Whether arrays and objects keep what is in them. If not, keys are checked for duplicates.
    builds: bool,
    /// Serde's errors carry only words, so the typed reason travels beside them.
    refusal: &'a Cell<Option<PayloadError>>,
}

impl Strict<'_> {
    fn refuse<T, E: de::Error>(self, refusal: PayloadError) -> Result<T, E> {
        self.refusal.set(Some(refusal));
        Err(E::custom("refused"))
    }

    fn deeper<E: de::Error>(mut self) -> Result<Self, E> {
        if self.depth == MAX_PAYLOAD_DEPTH {
            return self.refuse(PayloadError::TooDeep);
        }
        self.depth += 1;
        Ok(self)
    }
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Value, D::Error> {
        source.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value, E> {
        self.visit_i64(number.try_into().unwrap_or(i64::MAX))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Value, E> {
        if number.unsigned_abs() > MAX_INTEGER {
            return self.refuse(PayloadError::IntegerTooLarge);
        }
        Ok(number.into())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Value, E> {
        // Integers that overflow 64 bits arrive here. 2^53 itself may be 2^53 + 1, rounded.
        if number.abs() >= MAX_INTEGER as f64 {
            self.refuse(PayloadError::IntegerTooLarge)
        } else if number.fract() == 0.0 {
            Ok((number as i64).into())
        } else {
            Ok(number.into())
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let mut items = Vec::new();
        while let Some(item) = source.next_element_seed(inner)? {
            items.extend(self.builds.then_some(item));
        }
        items.shrink_to_fit();
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let (mut members, mut keys) = (Vec::new(), HashSet::new());
        while let Some(key) = source.next_key::<String>()? {
            let value = source.next_value_seed(inner)?;
            if self.builds {
                members.push((key, value));
            } else if let Some(key) = keys.replace(key) {
                return self.refuse(PayloadError::DuplicateKey(excerpt(&key, Style::Exact)));
            }
        }
        members.sort_by_cached_key(|(key, _)| key.encode_utf16().collect::<Vec<_>>());
        Ok(Value::Object(members.into_iter().collect()))
    }
}
