//! Checks a signature without the product's code.

use ed25519_dalek::{Signature, VerifyingKey};

/// Whether the key has signed the message. It and the signature are in hex.
pub fn is_signed(key: &str, message: &str, signature: &str) -> Option<()> {
    let key = VerifyingKey::from_bytes(&const_hex::decode_to_array(key).ok()?).ok()?;
    let signature = Signature::from_slice(&const_hex::decode(signature).ok()?).ok()?;
    key.verify_strict(message.as_bytes(), &signature).ok()
}
