//! Workers' checkouts.

mod work;

pub use self::work::Work;
