//! What a confined worker may do, and the rules by which the kernel holds it to that.
//!
//! The policy is a [`Confinement`](crate::protocol::Confinement). Landlock enforces it, and a
//! seccomp filter refuses the one harmful call that Landlock lets through.

mod filter;
mod protections;
mod ruleset;

pub use self::protections::Protections;
pub(crate) use self::ruleset::restrictions;
