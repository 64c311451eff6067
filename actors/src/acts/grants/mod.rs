//! Grants: making them, and finding those that reach a request.

mod coverage;
mod granting;
mod links;
mod making;
mod protected;

pub(super) use self::coverage::{candidates, covering};
pub use self::granting::Granting;
pub use self::making::{GrantInfo, Grants};
