//! The laws of the records about the world itself.

use super::breach::{Breach, require};
use crate::model::State;
use crate::model::records::WorldRecord;

pub(super) fn check(record: WorldRecord<'_>, state: &State) -> Result<(), Breach> {
    match record {
        WorldRecord::Created(_) | WorldRecord::ClockChanged(_) => Ok(()),
        WorldRecord::Upgraded(upgraded) => {
            require(upgraded.format > state.format(), "an upgrade does not raise the format")
        }
        WorldRecord::Repaired(repair) => {
            let Some(world) = &state.world else { return Ok(()) };
            require(
                repair.world_generation > world.world_generation,
                "a repair does not raise the generation",
            )?;
            // A ledger that lost even its first record was given a new one.
            require(
                repair.follows.seq == state.seq || (repair.follows.seq, state.seq) == (0, 1),
                "a repair does not follow the record that it names",
            )
        }
    }
}
