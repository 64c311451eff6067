//! The laws that can be read from records alone. Each group of records has its own file.

mod auditor;
mod authority;
mod breach;
mod calls;
mod effects;
mod interventions;
mod spent;
#[cfg(test)]
mod tests;
mod world;

pub use self::auditor::Audit;
pub use self::breach::Breach;
