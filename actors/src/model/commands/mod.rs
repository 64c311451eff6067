//! Every [`Command`](super::Command): a decision that turns the state into records, or refuses.

mod admit;
mod answer;
mod calls;
mod catch_up;
mod decide;
mod effect_status;
mod enrol;
mod freeze;
mod grants;
mod request_effect;
mod retention;
mod runs;
mod settle_effect;
mod settle_intervention;
mod vote;

pub use self::admit::{Admit, Asker};
pub use self::answer::Answer;
pub(crate) use self::calls::{
    AbandonCalls, AcknowledgeCalls, EndCalls, Ending, RecordCall, RecordGap,
};
pub use self::calls::{MAX_OPEN_CALLS, Withdraw};
pub use self::catch_up::CatchUp;
pub use self::decide::{Approve, Deny};
pub use self::enrol::{Enrol, SetMode};
pub(crate) use self::freeze::FreezeForChange;
pub use self::freeze::{Freeze, Green, Red, Thaw};
pub use self::grants::{MAX_GRANTS, MakeGrants, Revoke, Terms};
pub use self::request_effect::{Draft, Go, MAX_PENDING, RequestEffect, Standing, Stored};
pub use self::retention::{Forget, IfNeeded};
pub(crate) use self::runs::{NoteConversation, name_in_use};
pub use self::runs::{RecordRun, RemoveRun, StartRun};
pub(crate) use self::settle_effect::SettleEffect;
pub use self::settle_effect::{MAX_EVIDENCE, Reconcile, ReportOutcome, Reported};
pub use self::settle_intervention::Acknowledge;
pub(crate) use self::settle_intervention::{Observe, SettleIntervention};
pub use self::vote::Vote;
