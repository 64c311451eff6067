//! Output, for people or as JSON, and the wording that several commands share.

pub mod agent_record;
pub mod changes;
pub mod diff;
pub mod effect;
pub mod output;
pub mod request;
pub mod slow;
