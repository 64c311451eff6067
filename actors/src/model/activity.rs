//! What an agent's program is doing, by its hooks and by what its terminal shows. It is never
//! recorded.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Cue, CuesShown};

/// What an agent's program is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activity {
    /// It is not ready for a prompt yet.
    Starting,
    /// It is thinking, or running a tool.
    Working,
    /// It cannot go on without a person.
    Waiting,
    /// It is ready for a prompt.
    Idle,
}

/// What an agent's program waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    /// An answer before it starts, such as the choice of a theme.
    Setup,
    /// A sign-in.
    SignIn,
    /// Word that its directory is trusted.
    Trust,
    /// An answer at its own permission prompt.
    Permission,
    /// An answer to the agent's question.
    Question,
    /// A look at an error that has ended its turn.
    Error,
    /// A decision in stepin.
    Approval,
    /// It is gated, and its model service is held because no hook has checked in.
    Hook,
}

display_as_stored!(Activity, Need);

/// An [`Activity`], with what it waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each is the activity of its name")]
pub enum Doing {
    Starting,
    Working,
    Waiting(Need),
    Idle,
}

impl Doing {
    /// Its two parts.
    pub fn split(self) -> (Activity, Option<Need>) {
        match self {
            Self::Starting => (Activity::Starting, None),
            Self::Working => (Activity::Working, None),
            Self::Waiting(need) => (Activity::Waiting, Some(need)),
            Self::Idle => (Activity::Idle, None),
        }
    }

    /// Whether typed text goes into a prompt, and not to a menu that reads single keys.
    pub(crate) fn takes_a_prompt(self) -> bool {
        matches!(self, Self::Working | Self::Idle | Self::Waiting(Need::Error))
    }
}

/// Something in a program's terminal that tells what its hooks do not.
///
/// One that means waiting for an answer holds for as long as it shows, and its going is the answer.
/// Any other, such as that of an error, counts at the moment that it appears.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sign {
    /// What shows.
    pub cue: Cue,
    /// When it counts. At other times the same text may be the agent's own.
    pub during: Period,
    /// What the program is doing then.
    pub means: Doing,
}

/// A part of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Period {
    /// Before the first prompt.
    Opening,
    /// From a prompt to the end of its turn.
    Turn,
    /// At any time.
    Always,
}

/// Adds up what one run's hooks say and its terminal shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gauge {
    signs: Vec<Sign>,
    shown: CuesShown,
    /// Without the signs that hold while they show. `None` while no agent's program is known to run.
    base: Option<Doing>,
    is_past_opening: bool,
    /// How many prompts there have been.
    pub turns: u64,
    /// What it is doing, and since when.
    pub reading: Option<(Doing, Timestamp)>,
}

impl Gauge {
    pub fn new(signs: Vec<Sign>, first: Option<Doing>, now: Timestamp) -> Self {
        let mut gauge = Self { signs, ..Self::default() };
        gauge.hear(first, now);
        gauge
    }

    /// Takes a hook's word.
    pub fn hear(&mut self, doing: Option<Doing>, at: Timestamp) {
        self.base = doing;
        // The next program in this terminal has an opening of its own.
        self.is_past_opening &= doing.is_some();
        self.read(at);
    }

    pub fn hear_prompt(&mut self, at: Timestamp) {
        (self.turns, self.is_past_opening) = (self.turns + 1, true);
        self.hear(Some(Doing::Working), at);
    }

    /// Takes the cues that show now. Says whether they have ended a turn, which no hook did.
    pub fn see(&mut self, shown: CuesShown, now: Timestamp) -> bool {
        let (was_in_turn, waited) = (self.is_in_turn(), self.wait().is_some());
        let before = std::mem::replace(&mut self.shown, shown);
        if waited && self.wait().is_none() && was_in_turn {
            self.base = Some(Doing::Working);
        }
        let new = self.counting().find(|(nth, it)| shown.has_anew(*nth, before) && !is_wait(*it));
        self.base = new.map(|(_, doing)| doing).or(self.base);
        self.read(now);
        was_in_turn && !self.is_in_turn()
    }

    fn is_in_turn(&self) -> bool {
        use Need::{Permission, Question};
        matches!(self.base, Some(Doing::Working | Doing::Waiting(Permission | Question)))
    }

    /// The signs that show and count now, each by its number and meaning.
    fn counting(&self) -> impl Iterator<Item = (usize, Doing)> {
        let counts = |(nth, sign): &(usize, &Sign)| {
            self.shown.has(*nth)
                && match sign.during {
                    Period::Opening => !self.is_past_opening,
                    Period::Turn => self.is_in_turn(),
                    Period::Always => true,
                }
        };
        self.signs.iter().enumerate().filter(counts).map(|(nth, sign)| (nth, sign.means))
    }

    fn wait(&self) -> Option<Doing> {
        self.counting().map(|(_, doing)| doing).find(|doing| is_wait(*doing))
    }

    fn read(&mut self, now: Timestamp) {
        let doing = self.wait().or(self.base);
        if self.reading.map(|(before, _)| before) != doing {
            self.reading = doing.map(|doing| (doing, now));
        }
    }
}

fn is_wait(doing: Doing) -> bool {
    matches!(doing, Doing::Waiting(need) if need != Need::Error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_counts_only_in_its_period_and_its_going_is_the_answer() {
        use {Doing::*, Need::*};
        let signs = [
            ("trust this", Period::Opening, Waiting(Trust)),
            ("proceed?", Period::Turn, Waiting(Permission)),
            ("ready", Period::Always, Idle),
        ];
        let signs = signs.map(|(text, during, means)| Sign {
            cue: Cue::Screen(vec![text.into()]),
            during,
            means,
        });
        let (now, cues) = (Timestamp::UNIX_EPOCH, signs.clone().map(|sign| sign.cue));
        let mut gauge = Gauge::new(signs.into(), Some(Starting), now);
        let show = |gauge: &mut Gauge, screen| {
            let has_ended_a_turn = gauge.see(CuesShown::among(&cues, "", screen), now);
            (gauge.reading.unwrap().0, has_ended_a_turn)
        };
        assert_eq!(show(&mut gauge, "Do you trust\n this folder?"), (Waiting(Trust), false));
        assert_eq!(show(&mut gauge, ""), (Starting, false));
        assert_eq!(show(&mut gauge, "ready, proceed?"), (Idle, false));
        show(&mut gauge, "ready");
        gauge.hear_prompt(now);
        assert_eq!(show(&mut gauge, "ready, and trust this"), (Working, false));
        gauge.hear(Some(Waiting(Permission)), now);
        assert_eq!(show(&mut gauge, "proceed?"), (Waiting(Permission), false));
        assert_eq!(show(&mut gauge, ""), (Working, false));
        assert_eq!(show(&mut gauge, "ready"), (Idle, true));
    }
}
