//! The tree, the bracket, and each thing that a caller can do with them.
//!
//! Those are methods of [`Context`], in a folder for each domain of [`crate::model`].

mod attention;
mod authority;
mod bracket;
mod connection;
mod context;
mod custody;
mod deadlines;
mod effects;
mod exchange;
mod expiry;
mod flights;
mod interventions;
mod news;
mod probe;
mod status;
mod stories;
mod tree;
mod workers;

pub use self::attention::{Notice, Refused};
pub use self::authority::{GrantInfo, Granting, Listening, Swept};
pub use self::connection::Connection;
pub use self::context::Context;
pub use self::custody::Forgotten;
pub use self::deadlines::{Deadlines, Validity};
pub use self::effects::{
    Account, Claim, EffectAnswer, EffectState, Exec, Findings, Http, Job, MAX_SAVED_OUTPUT,
    Performed, Progress, Proposal, RequestInfo, Shown,
};
pub(crate) use self::flights::Flight;
pub use self::interventions::{Aim, Deed, MAX_TEXT};
pub use self::news::News;
pub use self::probe::{HostLink, Killed, Passage, Point, Probe};
pub use self::status::Status;
pub use self::tree::{Settings, Tree};
pub use self::workers::{Run, WorkerInfo, WorkerState};
