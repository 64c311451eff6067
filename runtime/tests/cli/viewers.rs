//! A viewer that is stopped, stalled or of an odd size.
