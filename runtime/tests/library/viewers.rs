//! An embedder's viewers.
