//! Handing authority over, and taking it away.

mod docket;
mod grants;
mod latches;

pub use self::grants::{GrantInfo, Granting};
pub(super) use self::latches::Listeners;
pub use self::latches::{Listening, Swept};
use super::Context;
use crate::model::state::Authority;

impl Context {
    /// Who may decide, now.
    pub fn authority(&self) -> Authority {
        self.ledger.state(|state| state.authority.clone())
    }
}
