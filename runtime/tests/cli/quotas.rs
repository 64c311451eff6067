//! The bound on what one agent can store.
