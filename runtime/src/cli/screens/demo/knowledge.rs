//! What is now known of an act, and what is not.
//!
//! It is told from the caller's answer and the ledger alone. Which fault was armed is never looked
//! at, since a real caller would not know.

use stepin::records::{Body, InterventionOutcome, Observation};
use stepin::words::outcome_note;
use stepin::{Answer, Happened, Outcome, Refusal, Size, escape};

use super::stage::Resized;

pub struct Knowledge {
    pub known: String,
    /// `None` if nothing is in doubt.
    pub not_known: Option<String>,
}

impl Knowledge {
    pub fn of(Resized { size, answer, story, .. }: &Resized) -> Self {
        let bodies = || story.iter().flat_map(|story| &story.records).map(|record| &*record.body);
        let outcome = bodies().find_map(|body| {
            let Body::InterventionOutcome(outcome) = body else { return None };
            Some(outcome)
        });
        let mut knowledge = match (answer, outcome) {
            (Err(refusal), _) => unsent(refusal, story.is_some()),
            (Ok(_), Some(outcome)) => recorded(*size, outcome),
            (Ok(answer), None) => alone(*size, answer),
        };
        for body in bodies() {
            let Body::InterventionObservation(seen) = body else { continue };
            knowledge.known += &format!(" A later look saw {}.", Size::new(seen.rows, seen.cols));
            let doubt = match seen.observation {
                Observation::RequestedGeometryObserved => {
                    " The size matches, but a look cannot tell what set it."
                }
                Observation::NotConverged => " The size differs, but a look shows only one moment.",
            };
            if let Some(text) = &mut knowledge.not_known {
                *text += doubt;
            }
        }
        knowledge
    }

    /// The two halves, each with its label.
    pub fn halves(&self) -> [(&'static str, &str); 2] {
        [
            ("Known", &self.known),
            ("Not known", self.not_known.as_deref().unwrap_or("Nothing is in doubt.")),
        ]
    }
}

fn unsent(refusal: &Refusal, attempted: bool) -> Knowledge {
    let ledger =
        if attempted { "The ledger holds a lone attempt" } else { "The ledger shows no attempt" };
    let not_known = match (attempted, refusal.happened) {
        (true, _) => Some("To a reader of the ledger, whether it ran.".into()),
        (false, Happened::Unknown) => {
            Some("Whether its attempt will yet turn up in the ledger.".into())
        }
        (false, Happened::Nothing) => None,
    };
    Knowledge {
        known: format!(
            "Nothing was sent: {} ({}). {ledger}.",
            escape(&refusal.message),
            refusal.code
        ),
        not_known,
    }
}

fn recorded(size: Size, outcome: &InterventionOutcome) -> Knowledge {
    let (word, by, why) = (outcome.outcome, outcome.attested_by, outcome_note(outcome));
    let known = match word {
        Outcome::Applied => format!(
            "{word}: the {by} saw the kernel accept {size}. \
             The attempt and its outcome are both on disk."
        ),
        Outcome::Refused => {
            format!("{word} by the {by} as {why}. It did not happen, and the ledger says so.")
        }
        Outcome::Indeterminate => format!("{word}: {size} was asked for, and then {why}."),
    };
    let not_known = (word == Outcome::Indeterminate)
        .then(|| "Whether this request ran. It is never sent again.".into());
    Knowledge { known, not_known }
}

fn alone(size: Size, answer: &Answer) -> Knowledge {
    let why = match answer {
        Answer::Unrecorded { measured, cause } => {
            format!("{} was measured, but could not be recorded ({})", measured.outcome, cause.code)
        }
        _ => "The act ended before it had an outcome".into(),
    };
    let doubt = "To a reader of the ledger, whether it ran. \
                 Nothing will ever fill that in, or send it again.";
    Knowledge {
        known: format!("{why}. The ledger holds a lone attempt at {size}."),
        not_known: Some(doubt.into()),
    }
}
