//! Small files as people and programs save them.

use serde::Serialize;

/// `bytes` without the byte order mark that some editors put first.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// `value` as JSON, and a newline.
pub fn json_line(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec(value).expect("stored types serialise");
    bytes.push(b'\n');
    bytes
}
