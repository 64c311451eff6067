//! Names that stepin mints, and that say nothing of what they name.

use std::fmt;
use std::str::FromStr;

use super::spelling::spelled;
use super::{Name, Refusal};

macro_rules! opaque {
    ($($(#[$doc:meta])* $type:ident($prefix:literal);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(Name);

        impl $type {
            #[doc = concat!("`", $prefix, "_`, and `bits` as 16 hex digits.")]
            pub fn mint(bits: u64) -> Self {
                Self(Name::opaque($prefix, bits))
            }

            /// The text.
            pub fn as_str(&self) -> &str {
                self.0.as_str()
            }
        }

        impl From<$type> for Name {
            fn from($type(name): $type) -> Self {
                name
            }
        }

        impl AsRef<str> for $type {
            fn as_ref(&self) -> &str {
                self.as_str()
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        /// Any name is taken, since the stored format promises no more of its form.
        impl FromStr for $type {
            type Err = Refusal;

            fn from_str(text: &str) -> Result<Self, Refusal> {
                Name::new(text).map(Self)
            }
        }

        spelled!($type);
    )*};
}

opaque! {
    /// Names an agent. Each `run` mints one, and `restart` keeps it.
    WorkerRef("wk");
    /// Names a grant.
    GrantRef("gr");
    /// Names a world for good.
    WorldRef("wd");
    /// Names one generation of a world. A repair begins another.
    Incarnation("wi");
    /// Names a working directory without telling its path.
    LocusRef("lc");
    /// Names one start of the machine.
    BootId("bt");
}
