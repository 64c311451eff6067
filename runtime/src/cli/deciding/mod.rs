//! Looking at requests, deciding them, and reconciling effects whose outcome is unknown.

mod decide;
mod pending;
mod reconcile;
mod show;

pub use self::decide::{Approve, Deny};
pub use self::pending::{pending, print_requests, warnings};
pub use self::reconcile::Reconcile;
pub use self::show::{Show, print_shown};
