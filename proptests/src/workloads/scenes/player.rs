//! Makes a scene's calls, some of them first on a failing disk.

use anyhow::Result;

use crate::accounts::call::{Heard, Intent};
use crate::checkers::Breaches;
use crate::faults::traps::Blow;
use crate::rig::{Rig, arm};
use crate::tally::Tally;

pub struct Player {
    pub rig: Rig,
    /// The blow, and whether it meets the even calls or the odd.
    pub strike: Option<(Blow, usize)>,
    pub calls: usize,
    pub breaches: Breaches,
    pub tally: Tally,
}

impl Player {
    /// Makes a call, whose answer begins as `expected` unless the play is struck.
    pub async fn ask(&mut self, request: &Intent, expected: &str) -> Result<()> {
        let heard = self.call(request).await?;
        self.expect(request, &heard, expected);
        Ok(())
    }

    /// Makes a call. If a blow has it refused, it is made again on a sound disk.
    pub async fn call(&mut self, request: &Intent) -> Result<Heard> {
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

    pub fn expect(&mut self, request: &Intent, heard: &Heard, expected: &str) {
        self.breaches.require(self.strike.is_some() || heard.brief().starts_with(expected), || {
            format!("{request:?} heard \"{}\", and not \"{expected}\"", heard.brief())
        });
    }
}
