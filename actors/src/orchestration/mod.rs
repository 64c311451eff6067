//! The tree, the bracket, and each thing that a caller can do with them.

mod bracket;
mod connection;
mod context;
mod custody;
mod deadlines;
mod deciding;
mod effects;
mod flights;
mod granting;
mod intervene;
mod latches;
mod look;
mod news;
mod probe;
mod run;
mod tree;
mod workers;

pub use self::connection::Connection;
pub use self::context::{Context, Notice, Refused};
pub use self::custody::Forgotten;
pub use self::deadlines::{Deadlines, Validity};
pub use self::deciding::{EffectState, Findings, RequestInfo, Shown};
pub use self::effects::{
    Account, Claim, EffectAnswer, Exec, Http, Job, MAX_SAVED_OUTPUT, Performed, Progress, Proposal,
};
pub(crate) use self::flights::Flight;
pub use self::granting::{GrantInfo, Granting};
pub use self::intervene::{Aim, Deed, MAX_TEXT};
pub use self::latches::{Listening, Swept};
pub use self::look::{Status, WorkerInfo, WorkerState};
pub use self::news::News;
pub use self::probe::{HostLink, Killed, Passage, Point, Probe};
pub use self::run::Run;
pub use self::tree::{Settings, Tree};
