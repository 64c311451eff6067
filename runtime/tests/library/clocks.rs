//! Expiry, under a clock that is set or a machine that sleeps.
