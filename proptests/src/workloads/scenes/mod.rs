//! Scenes that make every sort of call, and reuse names, ids and payloads while the clock moves.
//!
//! Each is played as it is written, and then with each of its calls first made on a failing disk.

mod player;
mod plays;

use anyhow::Result;
use futures_util::StreamExt;

use self::player::Player;
use self::plays::{STRUCK, Scene};
use super::at_once;
use crate::checkers::Violation;
use crate::faults::disk::SimulatedDisk;
use crate::faults::traps::Blow;
use crate::rig::Rig;
use crate::tally::Tally;

const BLOWS: [Blow; 5] =
    [Blow::RootFails, Blow::SyncFails, Blow::WriteTorn, Blow::WriteFails, Blow::DiskFull];

/// Plays each scene unharmed, and under the first `blows` sorts of failure.
pub async fn run(blows: usize) -> Tally {
    // A blow can spend what the next call needs, so one play strikes only every other call.
    let strikes = BLOWS.into_iter().take(blows).flat_map(|blow| [Some((blow, 0)), Some((blow, 1))]);
    let plays = [None].into_iter().chain(strikes).flat_map(|strike| STRUCK.map(|it| (it, strike)));
    let plays = [(Scene::Waiters, None)].into_iter().chain(plays);
    let mut results = at_once(
        plays.map(|(scene, strike)| async move { (scene, strike, play(scene, strike).await) }),
    );
    let mut tally = Tally::default();
    while let Some((scene, strike, played)) = results.next().await {
        let found = played.map(|(counted, violations)| {
            counted.counts.into_iter().for_each(|(name, count)| tally.add(name, count));
            violations
        });
        tally.judge(&format!("the scene {scene:?}, struck by {strike:?}"), found);
    }
    tally
}

async fn play(scene: Scene, strike: Option<(Blow, usize)>) -> Result<(Tally, Vec<Violation>)> {
    let mut rig = Rig::new(Some(SimulatedDisk::new(0)))?;
    rig.start().await?;
    let (breaches, tally) = Default::default();
    let mut player = Player { rig, strike, calls: 0, breaches, tally };
    scene.play(&mut player).await?;
    let Player { mut rig, breaches, mut tally, .. } = player;
    let (evidence, mut violations) = rig.judge().await?;
    tally.add_up(&evidence);
    violations.extend(breaches.under("scene"));
    Ok((tally, violations))
}
