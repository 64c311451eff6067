//! Scenes that make every sort of call, and reuse names, ids and payloads while the clock moves.
//!
//! Each is played as it is written, and then with each of its calls first made on a failing disk.

mod plays;

use anyhow::Result;
use futures_util::StreamExt;

use self::plays::{STRUCK, Scene};
use super::at_once;
use crate::accounts::call::{Heard, Request};
use crate::checkers::{Findings, Violation};
use crate::faults::disk::SimulatedDisk;
use crate::faults::traps::{Blow, arm};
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
    let (findings, tally) = Default::default();
    let mut stage = Stage { rig, strike, calls: 0, findings, tally };
    scene.play(&mut stage).await?;
    let Stage { mut rig, findings, mut tally, .. } = stage;
    let (evidence, mut violations) = rig.judge().await?;
    tally.add_up(&evidence);
    violations.extend(findings.under("scene"));
    Ok((tally, violations))
}

struct Stage {
    rig: Rig,
    /// The blow, and whether it meets the even calls or the odd.
    strike: Option<(Blow, usize)>,
    calls: usize,
    findings: Findings,
    tally: Tally,
}

impl Stage {
    /// Makes a call, whose answer begins as `expected` unless the play is struck.
    async fn ask(&mut self, request: &Request, expected: &str) -> Result<()> {
        let heard = self.call(request).await?;
        self.expect(request, &heard, expected);
        Ok(())
    }

    /// Makes a call. If a blow has it refused, it is made again on a sound disk.
    async fn call(&mut self, request: &Request) -> Result<Heard> {
        let mut heard = None;
        self.calls += 1;
        if let Some((blow, _)) = self.strike.filter(|(_, parity)| self.calls % 2 == *parity) {
            let armed = arm(&self.rig, blow);
            heard = Some(self.rig.ask(request.clone()).await?).filter(|it| it.code().is_none());
            armed.release();
            self.tally.add("faults", armed.has_fired().into());
            self.rig.recover().await?;
        }
        let heard = match heard {
            Some(heard) => heard,
            None => self.rig.ask(request.clone()).await?,
        };
        if matches!(heard, Heard::Started { .. }) {
            self.rig.settle().await?;
        } else if matches!(heard, Heard::Swept(_)) {
            self.rig.recover().await?;
        }
        Ok(heard)
    }

    fn expect(&mut self, request: &Request, heard: &Heard, expected: &str) {
        self.findings.require(self.strike.is_some() || heard.brief().starts_with(expected), || {
            format!("{request:?} heard \"{}\", and not \"{expected}\"", heard.brief())
        });
    }
}
