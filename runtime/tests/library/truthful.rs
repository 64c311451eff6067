//! A refusal says that nothing was done only when that is known.
