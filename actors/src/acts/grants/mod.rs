//! Grants: making them, and finding those that reach a request.

mod coverage;
mod granting;
mod making;

pub(super) use self::coverage::{candidates, covering};
pub use self::granting::Granting;
pub use self::making::{GrantInfo, Grants};
