//! What an HTTP response proves.
