//! A home that changes under a live daemon, or is no home.
