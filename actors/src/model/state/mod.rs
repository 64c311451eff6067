//! What the records add up to. Each part has an `apply`, which folds in one record, and live
//! appends and replay share that fold.

mod authority;
mod calls;
mod effect;
mod effects;
mod fold;
mod grant;
mod interventions;
mod quorum;
mod signing;
mod unknown_acts;
mod workers;

pub use self::authority::{Authority, Sentinel};
pub use self::calls::{Calls, OpenCall};
pub use self::effect::{Effect, Stage};
pub use self::effects::Effects;
pub use self::fold::{State, WorldState};
pub use self::grant::Grant;
pub use self::interventions::{Interventions, OpenIntervention};
pub use self::signing::{SigningContext, Statement};
pub use self::workers::{AgentId, Phase, Worker, Workers, last_generation, unknown_worker};
