//! The request in hand, and how far the person has come with it.

use stepin::offer::{Offer, RepeatGrant};
use stepin::{Claim, Digest, Holds, RequestInfo};

use crate::cli::screens::pager::Pager;

pub struct Current {
    pub request: RequestInfo,
    /// Absent until the daemon has given them.
    pub details: Option<Details>,
    pub step: ReviewStep,
}

pub struct Details {
    pub pager: Pager,
    pub claim: Claim,
    /// A grant for its repeats, if one can allow it.
    pub grant: Option<RepeatGrant>,
    pub(super) hash: Digest,
    pub(super) end_was_shown: bool,
}

pub enum ReviewStep {
    Reading,
    /// With the reason so far.
    Denying(String),
    Granting(Box<Offer>, Pager),
    /// About to approve a host, and keep it in the settings.
    Keeping(Holds),
}

impl Current {
    /// The text that a `y` would be about.
    pub fn pager(&mut self) -> Option<&mut Pager> {
        match &mut self.step {
            ReviewStep::Granting(_, pager) => Some(pager),
            _ => Some(&mut self.details.as_mut()?.pager),
        }
    }
}
