//! Looking at requests, deciding them, and reconciling effects whose outcome is unknown.

mod decide;
mod pending;
mod reconcile;
mod show;

pub use self::decide::{ApproveArgs, DenyArgs};
pub use self::pending::{pending, print_requests};
pub use self::reconcile::ReconcileArgs;
pub use self::show::{ShowArgs, print_shown};
