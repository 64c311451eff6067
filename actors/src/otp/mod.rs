//! The parts of OTP that ractor leaves out: a supervisor that restarts, a call that says what
//! became of a message when no reply came, and tasks whose failure is their actor's.

mod call;
mod census;
mod supervisor;
mod task;
mod work;

pub use self::call::{Address, Call, Failure, Reply, not_applied};
pub use self::census::{Census, Participant, ParticipantStatus};
pub use self::supervisor::{ChildSpec, Order, RestartLimit, Supervisor};
pub use self::task::{LinkedTask, task_child};
pub use self::work::{Work, stopped};
