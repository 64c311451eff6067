//! Calls to the daemon, over a `session`, which explain a long wait in `waiting`.
//!
//! When the daemon does not answer, an unrecorded stop or freeze goes `direct` to the `hosts`.

pub mod async_session;
pub mod connecting;
pub mod direct;
pub mod effect;
pub mod hosts;
pub mod references;
pub mod runs;
pub mod session;
pub mod waiting;
