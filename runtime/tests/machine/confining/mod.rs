//! Confinement: what a worker cannot do, what it can, and how it crosses its boundary.

pub mod can;
pub mod cannot;
pub mod embedded;
pub mod git;
pub mod network;
pub mod outside;
pub mod protected;
mod reach;
pub mod terms;

pub const PROGRAMS: &[crate::harness::Program] = &[embedded::EMBEDDER, reach::REACH];
