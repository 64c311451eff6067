//! Texts that a host looks out for in an agent's terminal.

use serde::{Deserialize, Serialize};

/// Something that a terminal may show. White space does not count, so a line may be wrapped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cue {
    /// The title holds this.
    Title(String),
    /// The screen holds each of these.
    Screen(Vec<String>),
}

/// Which of a start's cues show. It has room for the first 64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CuesShown {
    now: u64,
    /// A bit turns over each time that its cue leaves the title, so that a short absence is not lost.
    absences: u64,
}

impl CuesShown {
    /// Those of `cues` that show in this title or on this screen.
    pub fn among(cues: &[Cue], title: &str, screen: &str) -> Self {
        let packed = |text: &str| text.split_whitespace().collect::<String>();
        let (title, screen) = (packed(title), packed(screen));
        let shows = |cue: &Cue| match cue {
            Cue::Title(text) => title.contains(&packed(text)),
            Cue::Screen(texts) => texts.iter().all(|text| screen.contains(&packed(text))),
        };
        let shown = (0..u64::BITS).zip(cues).filter(|(_, cue)| shows(cue));
        Self { now: shown.map(|(nth, _)| 1 << nth).sum(), absences: 0 }
    }

    /// These, after a look that has found those.
    #[must_use]
    pub fn then(self, found: Self) -> Self {
        Self { now: found.now, ..self }
    }

    /// These, without those of `cues` that a new title has ended.
    #[must_use]
    pub fn retitled(self, cues: &[Cue], title: &str) -> Self {
        let of_title = (0..u64::BITS).zip(cues).filter(|(_, cue)| matches!(cue, Cue::Title(_)));
        let of_title: u64 = of_title.map(|(nth, _)| 1 << nth).sum();
        let gone = self.now & of_title & !Self::among(cues, title, "").now;
        Self { now: self.now & !gone, absences: self.absences ^ gone }
    }

    /// Whether the `nth` cue shows.
    pub fn has(self, nth: usize) -> bool {
        nth < u64::BITS as usize && self.now >> nth & 1 == 1
    }

    /// Whether it shows, and has not all the while since `before`.
    pub fn has_anew(self, nth: usize, before: Self) -> bool {
        self.has(nth) && (!before.has(nth) || (self.absences ^ before.absences) >> nth & 1 == 1)
    }
}
