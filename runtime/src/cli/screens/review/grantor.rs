//! Accepting an offer, as calls to the daemon.

use futures_util::FutureExt;
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use stepin::offer::{Grantor, Offer};
use stepin::records::Mode;
use stepin::server::PersonCall;
use stepin::{GrantInfo, Granting, Refusal};

use crate::cli::client::session::Session;

/// Blocks until the daemon has answered, and says what was done.
pub fn accept(offer: &Offer, session: &mut Session) -> Result<String, Refusal> {
    let grantor = DaemonGrantor(Mutex::new(session));
    offer.accept(&grantor).now_or_never().expect("a session's calls block, and never yield")?;
    let mode = if offer.raises_the_mode() { ", and the mode is policy" } else { "" };
    Ok(format!("Granted{mode}. `stepin revoke` takes it back."))
}

struct DaemonGrantor<'a>(Mutex<&'a mut Session>);

impl Grantor for DaemonGrantor<'_> {
    async fn make_grant(&self, granting: Granting) -> Result<Vec<GrantInfo>, Refusal> {
        self.0.lock().call(PersonCall::Grant(granting))
    }

    async fn raise_to_policy(&self, epoch: u64) -> Result<(), Refusal> {
        self.0.lock().call(PersonCall::SetMode { mode: Mode::Policy, epoch })
    }

    async fn revoke_grant(&self, info: &GrantInfo) -> Result<(), Refusal> {
        let revoke = PersonCall::Revoke(vec![info.grant.terms.grant_ref.clone().into()]);
        self.0.lock().call::<IgnoredAny>(revoke).map(drop)
    }
}
