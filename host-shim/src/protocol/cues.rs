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
pub struct CuesShown(u64);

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
        Self(shown.map(|(nth, _)| 1 << nth).sum())
    }

    /// Whether the `nth` cue shows.
    pub fn has(self, nth: usize) -> bool {
        nth < u64::BITS as usize && self.0 >> nth & 1 == 1
    }
}
