//! The reference that a person means by its beginning.

use std::fmt::Display;
use std::str::FromStr;

use stepin::requests::FindReferences;
use stepin::words::listed;
use stepin::{Code, Query, Ref, RefPrefix, Refusal};

use super::session::Session;

const MAX_LISTED: usize = 10;

/// The reference of the sort `R` that `text` is, or is the beginning of.
pub fn resolve<R>(text: &str, session: &mut Session) -> Result<R, Refusal>
where
    R: FromStr<Err = Refusal> + TryFrom<Ref> + Display,
{
    if text.parse::<Ref>().is_ok() {
        return text.parse();
    }
    text.parse::<RefPrefix>()?;
    let found = session.call(FindReferences { prefix: text.into() })?;
    if found.len() >= Query::WINDOW {
        return Err(ambiguous(text, &found));
    }
    only_one(text, found.into_iter().flat_map(R::try_from).collect())
}

/// The one among the `candidates` that begin with `text`.
pub fn only_one<R: Display>(text: &str, candidates: Vec<R>) -> Result<R, Refusal> {
    match <[R; 1]>::try_from(candidates) {
        Ok([only]) => Ok(only),
        Err(none) if none.is_empty() => {
            let message = format!("no reference of the right sort begins with {text}");
            Err(Refusal::new(Code::ReferenceUnknown, message))
        }
        Err(several) => Err(ambiguous(text, &several)),
    }
}

fn ambiguous(text: &str, candidates: &[impl Display]) -> Refusal {
    let more = if candidates.len() > MAX_LISTED { " and more" } else { "" };
    let some = listed(candidates.iter().take(MAX_LISTED));
    Refusal::new(
        Code::ReferenceUnknown,
        format!("several references begin with {text}: {some}{more}"),
    )
}
