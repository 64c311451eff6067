//! Offers a person a grant for repeats of a request that they have read.
//!
//! ```no_run
//! # use stepin::offer::RepeatGrant;
//! # async fn offer(world: stepin::World, request: stepin::EffectRef) -> Result<(), stepin::Refusal> {
//! let person = world.person();
//! if let Some(grant) = RepeatGrant::of(&person.show(request).await?, &world.home())? {
//!     let offer = grant.offer(person.authority().await?);
//!     println!("{}", offer.text());
//!     // Only once the person has read that, and said yes:
//!     offer.accept(&person).await?;
//! }
//! # Ok(())
//! # }
//! ```

use std::time::Duration;

use crate::records::Mode;
use crate::requests::{ChangeMode, MakeGrant, RevokeGrants};
use crate::words::{counted, roughly};
use crate::{
    Authority, Calls, Class, GrantInfo, Granting, Home, Name, Person, Refusal, Shown, escape,
};

const BUDGET: u64 = 20;
const TIME: Duration = Duration::from_secs(30 * 60);

/// The narrowest grant that allows one request, now and again.
#[derive(Clone, Debug)]
pub struct RepeatGrant {
    actor: Name,
    class: Class,
    granting: Granting,
}

impl RepeatGrant {
    /// The grant for this request, unless only a person can allow it: it is contested, may have
    /// run already, names a protected path, is too long, or could do something else next time.
    pub fn of(shown: &Shown, home: &Home) -> Result<Option<Self>, Refusal> {
        let request = &shown.request;
        if request.may_have_run || request.contested {
            return Ok(None);
        }
        let granting = Granting::new([&request.actor], BUDGET, TIME).only(&shown.payload()?, home);
        Ok(granting.map(|granting| Self {
            actor: request.actor.clone(),
            class: request.class,
            granting: granting.for_asker_of(request.reference),
        }))
    }

    /// The offer of it under `authority`, which should have been read just now.
    pub fn offer(self, authority: Authority) -> Offer {
        Offer { grant: self, authority }
    }
}

/// A grant, and the change of mode that it needs, as a person is shown them.
#[derive(Clone, Debug)]
pub struct Offer {
    grant: RepeatGrant,
    /// As the person was shown it. If it has changed since, the mode is not raised.
    authority: Authority,
}

impl Offer {
    /// Whether accepting also sets the mode to policy, without which no grant allows anything.
    pub fn raises_the_mode(&self) -> bool {
        self.authority.mode == Mode::HumanGated
    }

    /// All that accepting would hand over. It is safe for a terminal.
    pub fn text(&self) -> String {
        let RepeatGrant { actor, class, granting } = &self.grant;
        let reach = match class {
            Class::Command => "this command, with no other words or directory:",
            Class::Outside => {
                "this command, outside its boundary, with no other words or directory:"
            }
            Class::FileChange => "any change to this one file:",
            Class::Http => "this request, with the same method, URL, headers and body:",
            Class::Email | Class::Network | Class::Other => "this call, with the same input:",
        };
        let scopes: String =
            granting.scopes().map(|scope| format!("        {}\n", escape(&scope))).collect();
        let mut text = format!(
            "This grant would allow the request, now and again, without asking you.\n\n\
             agent   {actor}\nclass   {class}\nscope   {reach}\n{scopes}\
             budget  {BUDGET} requests\ntime    {}\n",
            roughly(TIME.as_secs())
        );
        if self.raises_the_mode() {
            text += "\nThe mode is human-gated, in which grants allow nothing.\n\
                     Saying yes also sets the mode to policy, for every agent.\n";
            let now = jiff::Timestamp::now();
            let grants = self.authority.grants.values();
            let dormant = grants.filter(|grant| grant.is_live(now) && !grant.terms.shadow).count();
            if dormant > 0 {
                let dormant = counted(dormant as u64, "earlier grant");
                text += &format!("That puts {dormant} in force too: see `stepin grants`.\n");
            }
        }
        text
    }

    /// Makes the grant, and raises the mode if that was offered. If the mode cannot be raised, the
    /// grant is revoked, and the refusal says whether that worked.
    pub async fn accept(&self, person: &impl Calls<Person>) -> Result<Vec<GrantInfo>, Refusal> {
        let made = person.call(MakeGrant { granting: self.grant.granting.clone() }).await?;
        if self.raises_the_mode()
            && let Err(refusal) =
                person.call(ChangeMode { mode: Mode::Policy, epoch: self.authority.epoch }).await
        {
            // Left alone, the grant would come into force with some later change of the mode.
            let which = made.into_iter().map(|info| info.grant.terms.grant_ref.into()).collect();
            return Err(refusal.after(match person.call(RevokeGrants { which }).await {
                Ok(_) => "the grant was made and then revoked",
                Err(_) => "the grant was made and may stand (see `stepin grants`)",
            }));
        }
        Ok(made)
    }
}
