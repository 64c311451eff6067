//! A new worker under an old name.
