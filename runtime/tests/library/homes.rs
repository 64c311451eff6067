//! A home that changes under a live world.
