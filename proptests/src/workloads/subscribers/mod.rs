//! Subscribers of each sort stay open while workers and requests come and go, and every actor dies.

mod changes;
mod duties;
mod kills;
mod rounds;
mod watched;

pub use self::rounds::run;
