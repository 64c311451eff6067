//! Commands that are interrupted, or whose output cannot be written.
