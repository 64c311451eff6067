//! What a payload may be at most, and why some JSON is none.

/// The most bytes in a payload, both as sent and in canonical form.
pub const MAX_PAYLOAD_BYTES: usize = 8 << 20;
/// The most arrays and objects that may enclose one another.
pub const MAX_PAYLOAD_DEPTH: usize = 64;

/// Why some JSON is not a payload. The messages are safe to print.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PayloadError {
    /// Over [`MAX_PAYLOAD_BYTES`].
    #[error("the payload is over {} MiB", MAX_PAYLOAD_BYTES >> 20)]
    TooLarge,
    /// Over [`MAX_PAYLOAD_DEPTH`].
    #[error("the payload is nested over {MAX_PAYLOAD_DEPTH} deep")]
    TooDeep,
    /// An object has this key twice. It is held escaped, and cut if long.
    #[error("the payload has the duplicate key \"{0}\"")]
    DuplicateKey(String),
    /// A number, however written, is past the range in which doubles hold every integer.
    #[error("the payload has an integer past 2^53; send it as a string")]
    IntegerTooLarge,
    /// The parser's complaint, with its line and column.
    #[error("the payload is not JSON: {0}")]
    NotJson(String),
}
