//! What callers are shown: the ledger's records, joined with what the participants know now.

mod inboxes;
mod news;
mod performed;
mod requests;
mod roster;
mod shown;
mod stories;
mod worker_info;

pub use self::inboxes::Inboxes;
pub use self::news::{News, NewsSubject};
pub(crate) use self::performed::SavedOutput;
pub use self::performed::{MAX_SAVED_OUTPUT, Performed};
pub use self::requests::Requests;
pub use self::roster::{Boundary, Located, Roster};
pub(crate) use self::shown::MAX_WORDS;
pub use self::shown::{Claim, EffectState, RequestInfo, Shown, ShownCall};
pub use self::stories::Stories;
pub use self::worker_info::{Aim, WorkerInfo, WorkerState};
