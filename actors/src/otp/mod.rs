//! The parts of OTP that ractor leaves out: a supervisor that restarts, and a call that says what
//! became of a message when no reply came.

mod call;
mod census;
mod supervisor;

pub use self::call::{Address, Call, Failure, Reply};
pub use self::census::{Census, Participant, ParticipantStatus};
pub use self::supervisor::{ChildSpec, Order, RestartLimit, Supervisor};
