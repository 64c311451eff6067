//! An effect's id says which payload it has: `e1:again-2` and `e1:retry-3` have that of `e1`.

/// A new id for the payload of `id`, which makes a request of its own.
pub fn again(id: &str, number: u64) -> String {
    format!("{}:again-{number}", subject(id))
}

/// The same, but an agent's own effect takes up a request that waits with that payload.
pub fn retry(id: &str, number: u64) -> String {
    format!("{}:retry-{number}", subject(id))
}

pub fn is_retry(id: &str) -> bool {
    id.contains(":retry-")
}

/// The part that the payload is made from.
pub fn subject(id: &str) -> &str {
    id.split_once(':').map_or(id, |(subject, _)| subject)
}
