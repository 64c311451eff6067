//! An export appears whole, or not at all.
