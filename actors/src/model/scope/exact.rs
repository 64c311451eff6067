//! Scopes of one request alone.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A person must be able to read it, and every request is compared with it.
const MAX_BYTES: usize = 16 << 10;

/// What a request does, as JSON: its payload, without what only describes or limits it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exact(String);

impl Exact {
    /// Of those members of a payload that `matter`, unless they are too long.
    pub(crate) fn of(payload: &Value, matter: impl Fn(&str) -> bool) -> Option<Self> {
        let members = || payload.as_object().into_iter().flatten().filter(|(key, _)| matter(key));
        (members().map(|(_, value)| weight(value)).sum::<usize>() <= MAX_BYTES).then(|| {
            Self(Value::from_iter(members().map(|(key, it)| (key, it.clone()))).to_string())
        })
    }

    /// Of any change to the file that is really at this path.
    pub(super) fn of_file(file: &std::path::Path) -> Option<Self> {
        Some(Self(json!({ "file": file.to_str()? }).to_string()))
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exactly {}", self.0)
    }
}

/// About how many bytes it has, found without writing it out.
fn weight(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(weight).sum(),
        Value::Object(members) => members.iter().map(|(key, it)| key.len() + weight(it)).sum(),
        _ => 0,
    }
}
